#include "base/file.h"
#include "base/text.h"
#include "cli/input_options.h"
#include "cli/output.h"
#include "cmd/commands.h"
#include "out/build_id_text.h"
#include "records/kernel_records.h"
#include "store/build_id_list.h"
#include "sym/kernel.h"

struct list_settings {
	const char *input;
	bool force, with_hits, kernel, kernel_maps;
};

#define OPTION_SETTINGS struct list_settings
static const struct option options[] = {
	OPT_STRING('i', "input", input, "FILE", "a recording or an ELF file, or - for standard input"),
	OPT_FLAG('H', "with-hits", with_hits, "only the files that samples lie in"),
	OPT_FLAG('k', "kernel", kernel, "the running kernel's build-id"),
	OPT_FLAG('m', "kernel-maps", kernel_maps,
		 "those of the kernel and its modules, with their addresses"),
	OPT_FORCE(force),
	OPT_VERBOSITY,
	OPT_END,
};

static struct error *print_id(struct build_id id, const char *owner)
{
	if (!id.size || build_id_stand_in_size(&id))
		return error_new(ENODATA, "%s has no build-id", owner);
	puts(build_id_format(&id).text);
	return NULL;
}

static void print_kernel_map(void *context, const struct record *record)
{
	const struct record_mmap *mmap = &record->mmap;

	if (record->type != PERF_RECORD_MMAP)
		return;
	bool is_kernel = text_after(mmap->path, KERNEL_OBJECT);
	const struct build_id id = is_kernel ? kernel_running_id() : kernel_module_id(mmap->path);

	printf("%s %16llx %16llx %s\n", build_id_format(&id).text, mmap->start, mmap->start + mmap->length,
	       is_kernel ? KERNEL_OBJECT : mmap->path);
	*(bool *)context = true;
}

static struct error *print_kernel_maps(void)
{
	AUTO(dsos_free) struct dsos *dsos = dsos_new(&(struct dsos_options){ 0 });
	AUTO(dso_release) struct dso *kernel = dsos_kernel(dsos);
	bool has_printed = false;

	kernel_records_make(kernel, false, print_kernel_map, &has_printed);
	return has_printed ? NULL
			   : error_remedy(error_new(EPERM, "the kernel hides its addresses"),
					  "Run as root, with kernel.kptr_restrict below 2.");
}

static struct error *print_recording(const char *path, const struct list_settings *settings)
{
	AUTO_VALUE(stored_free) struct stored stored = { 0 };
	AUTO_VALUE(build_id_list_free) build_id_list list = { 0 };

	TRY(load_stored(path, settings->force, &stored));
	TRY(build_id_list_read(&stored, settings->with_hits, &list));
	vec_for_each(entry, &list)
		build_id_print(&entry->id, 2 * BUILD_ID_LIMIT, entry->path, stdout);
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct list_settings settings = { 0 };

	TRY(options_parse(&buildid_list_command, call, &settings));
	if (call->finished)
		return NULL;
	if (settings.kernel)
		return print_id(kernel_running_id(), "the running kernel");
	TRY(output_open(call, NULL, NULL));
	if (settings.kernel_maps)
		return print_kernel_maps();
	const char *path = settings.input ?: load_default_path();
	AUTO(elf_file_release)
	struct elf_file *file = text_equal(path, "-") ? NULL : elf_file_open(file_open_regular(path));

	return file ? print_id(file->id, path) : print_recording(path, &settings);
}

const struct command buildid_list_command = {
	.name = "buildid-list",
	.summary = "list the build-ids in a recording",
	.options = options,
	.run = run,
};
