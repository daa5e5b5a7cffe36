#include "sym/machine_code.h"

#include <libgen.h>

#include "base/file.h"
#include "base/text.h"
#include "sym/dso_private.h"

struct code_finder {
	struct code_search search;
	struct dsos *dsos;
	struct dsos *running; /* this machine's kernel, whatever the options say */
	struct dsos *copied;  /* that of the recording's kcore */
};

struct code_finder *code_finder_new(const struct code_search *search)
{
	struct code_finder *finder = NEW(struct code_finder);

	finder->search = *search;
	finder->dsos = dsos_new(&search->files);
	return finder;
}

void code_finder_free(struct code_finder *finder)
{
	dsos_free(finder->dsos);
	dsos_free(finder->running);
	dsos_free(finder->copied);
	free(finder);
}

/* Naming a BPF function there also puts it in the cache. */
static struct dso *running_kernel(struct code_finder *finder)
{
	finder->running = finder->running ?: dsos_new(&(struct dsos_options){ .fill_cache = true });
	return dsos_kernel(finder->running);
}

static bool use_file(struct code_finder *finder, const char *path, const struct build_id *id,
		     struct machine_code *out)
{
	AUTO(dso_release) struct dso *dso = dsos_find(finder->dsos, path, id);

	out->file = dso_fetch_elf(dso);
	if (out->file) {
		out->names = dso_hold(dso);
		out->lines = dso_hold(dso);
	}
	return out->file;
}

static void find_file(struct code_finder *finder, const char *path, const struct build_id *id,
		      struct machine_code *out)
{
	if (!id->size && !finder->search.trust_paths && !finder->search.files.symfs)
		out->missing =
			mem_string("the recording has no build-id for it; if the file here is the one that "
				   "ran, say so with --symfs /");
	else if (!use_file(finder, path, id, out))
		out->missing =
			mem_string("the file is gone, has changed or cannot be read; put the one that ran "
				   "under --symfs, or set DEBUGINFOD_URLS");
}

static void find_generated(struct code_finder *finder, const char *path, const struct build_id *id,
			   struct machine_code *out)
{
	out->is_unplaced = true;
	if (!use_file(finder, path, id, out))
		out->missing =
			mem_string("its code is not in the build-id cache; annotate as the user and on the "
				   "machine that recorded it");
}

/* Takes `file` over. */
static void use_open_file(struct code_finder *finder, const char *name, struct elf_file *file,
			  struct machine_code *out)
{
	out->file = file;
	out->names = dsos_get(finder->dsos, 0, DSO_FILE, name, &file->id, 0);
	dso_set_file(out->names, file, NULL);
}

static bool use_recorded_program(struct code_finder *finder, const char *name, u64 address,
				 struct machine_code *out)
{
	AUTO_VEC bpf_functions functions = bpf_code_recorded(&finder->search.bpf, address, name);
	AUTO_STRBUF struct strbuf image = { 0 };

	vec_for_each(function, &functions) {
		if (!image.length && address - function->address < function->size) {
			code_elf_write(&function->code, &image);
			out->shift = CODE_ELF_START - function->address;
		}
		code_free(&function->code);
	}
	struct elf_file *file = image.length ? elf_file_from_memory(image.text, image.length) : NULL;

	if (!file)
		return false;
	use_open_file(finder, name, file, out);
	out->lines = dso_hold(out->names);
	out->is_unplaced = true;
	return true;
}

/* A stream may have only the name and address of a BPF function. The name holds a hash of the program. */
static void find_program(struct code_finder *finder, const char *name, u64 address, struct machine_code *out)
{
	if (use_recorded_program(finder, name, address, out))
		return;
	AUTO(dso_release) struct dso *kernel = running_kernel(finder);
	AUTO_INTERN struct intern strings = { 0 };
	struct place place = { .offset = address };

	dso_name(kernel, &place, 1, &strings);
	if (!place.object_id.size || !kernel_code_is_named(kernel, place.start, name)) {
		out->missing =
			mem_string("the recording has no code for this BPF program, which is no longer "
				   "loaded or needs root to be read; record without --stream and -N");
		return;
	}
	out->shift = place.object_offset - address;
	find_generated(finder, name, &place.object_id, out);
}

/* Takes `kernel` over. */
static bool use_kcore(const char *path, struct dso *kernel, struct machine_code *out)
{
	AUTO(dso_release) struct dso *names = kernel;
	AUTO(elf_file_release) struct elf_file *file = elf_file_open(file_open_regular(path));
	u64 end;

	if (file)
		kernel_bounds(names, &out->text_start, &end);
	if (!file || !out->text_start)
		return false;
	out->file = MOVE(file);
	out->names = MOVE(names);
	return true;
}

static bool use_copied_kcore(struct code_finder *finder, struct machine_code *out)
{
	const char *kallsyms = finder->search.kcore_kallsyms;

	if (!kallsyms)
		return false;
	AUTO_FREE char *folder = mem_string(kallsyms);
	AUTO_FREE char *path = mem_format("%s/kcore", dirname(folder));

	finder->copied = finder->copied ?: dsos_new(&(struct dsos_options){ .kallsyms = kallsyms });
	return use_kcore(path, dsos_kernel(finder->copied), out);
}

static bool use_vmlinux(struct code_finder *finder, struct machine_code *out)
{
	AUTO(elf_file_release) struct elf_file *file = out->lines ? dso_vmlinux(out->lines, ".text") : NULL;

	if (!file)
		return false;
	out->text_start = elf_file_section(file, ".text")->sh_addr;
	use_open_file(finder, "vmlinux", MOVE(file), out);
	return true;
}

static bool is_running_kernel(const struct profile *profile)
{
	const struct build_id running = kernel_running_id();

	vec_for_each(file, &profile->files) {
		const struct build_id id = build_id_parse(profile_text(profile, file->build_id));

		if (id.size && text_after(profile_text(profile, file->path), "[kernel."))
			return build_id_equal(&id, &running);
	}
	return false;
}

/* Memory comes before a vmlinux that was not asked for, since the kernel patches its code as it runs. */
static void find_kernel(struct code_finder *finder, const struct profile *profile, const char *path,
			const struct build_id *id, struct machine_code *out)
{
	bool is_module = !text_after(path, "[kernel."), is_running = is_running_kernel(profile);
	const char *given = is_module ? NULL : finder->search.files.vmlinux;

	out->is_kernel = true;
	if (given || (!is_module && id->size && !finder->search.ignore_vmlinux))
		out->lines = dsos_find(finder->dsos, KERNEL_OBJECT, id);
	if (given) {
		if (!use_vmlinux(finder, out))
			out->missing = mem_format(
				"%s is not the vmlinux of the recorded kernel, whose build-id is %s", given,
				id->size ? build_id_format(id).text : "unknown");
		return;
	}
	if (use_copied_kcore(finder, out) ||
	    ((is_running || is_module) && use_kcore("/proc/kcore", running_kernel(finder), out)) ||
	    use_vmlinux(finder, out))
		return;
	out->missing =
		mem_format("%s; %s",
			   is_running || is_module ? "/proc/kcore is absent, or needs root"
						   : "the recorded kernel is not known to be the running one",
			   is_module ? "a module's code comes only from the kernel's memory"
				     : "name its vmlinux with -k, or install its debug package");
}

/* A generated function's file may have been made just now, on another kind of machine. */
static u16 machine_of(const struct profile *profile, const struct machine_code *code)
{
	vec_for_each(fact, &profile->header) {
		const char *value = profile_text(profile, fact->value);

		if (code->is_unplaced && text_equal(profile_text(profile, fact->name), "arch"))
			return text_equal(value, "x86_64")    ? EM_X86_64
			       : text_equal(value, "aarch64") ? EM_AARCH64
							      : EM_NONE;
	}
	return code->file->header.e_machine;
}

void machine_code_find(struct code_finder *finder, const struct profile *profile, u32 frame,
		       struct machine_code *out)
{
	const struct profile_frame *place = &profile->frames.items[frame];
	const struct profile_file *file = &profile->files.items[place->file];
	const struct build_id id = build_id_parse(profile_text(profile, file->build_id));
	const char *path = profile_text(profile, file->path);
	bool is_bpf = text_after(path, "bpf_prog_"), is_jit = profile_file_is_jit(profile, place->file);

	*out = (struct machine_code){ 0 };
	if (!*path || (file->cpumode != CPUMODE_USER && file->cpumode != CPUMODE_KERNEL))
		out->missing = mem_string("the recording does not say what code was there");
	else if ((is_bpf || is_jit) && id.size)
		find_generated(finder, path, &id, out);
	else if (is_bpf)
		find_program(finder, path, place->offset, out);
	else if (is_jit)
		out->missing =
			mem_string("a perf map has names but no code; have the runtime write a jitdump, "
				   "and record without -N");
	else if (file->cpumode == CPUMODE_KERNEL)
		find_kernel(finder, profile, path, &id, out);
	else
		find_file(finder, path, &id, out);
	if (out->file)
		out->machine = machine_of(profile, out);
}

void machine_code_free(struct machine_code *code)
{
	free(code->missing);
	elf_file_release(code->file);
	dso_release(code->names);
	dso_release(code->lines);
}

bool machine_code_address(const struct machine_code *code, u64 offset, u64 *address)
{
	if (!code->is_kernel)
		return elf_file_address_of(code->file, offset + code->shift, address);
	*address = machine_code_is_address(offset) ? offset : code->text_start + offset;
	return true;
}

struct place machine_code_place(const struct machine_code *code, u64 address)
{
	struct place place = { .offset = address };

	if (dso_kind(code->names) == DSO_FILE && !elf_file_offset_of(code->file, address, &place.offset))
		place.offset = UINT64_MAX;
	return place;
}

u8 *machine_code_read(const struct machine_code *code, u64 address, size_t size)
{
	u64 first, last;

	if (!elf_file_offset_of(code->file, address, &first) ||
	    !elf_file_offset_of(code->file, address + size - 1, &last) || last - first != size - 1)
		return NULL;
	return elf_file_copy(code->file, first, size);
}
