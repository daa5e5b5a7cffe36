/* Names places in an ELF file from each source in turn, the cheapest first, and caches what will be lost. */
#include "base/file.h"
#include "sym/debug_file.h"
#include "sym/dso_private.h"
#include "sym/go_table.h"
#include "sym/plt.h"
#include "sym/symtab.h"

static struct debug_search search_for(const struct dso *dso, const struct elf_file *file, const char *section)
{
	return (struct debug_search){ .id = dso->id.size || !file ? &dso->id : &file->id,
				      .file = file,
				      .path = dso->path,
				      .section = section };
}

static struct elf_file *local_debug_file(struct dso *dso, const struct debug_search *search)
{
	AUTO(root_release) struct root *root = dso_root(dso);
	struct elf_file *debug = root_is_own(root) ? NULL : debug_file_under(root->fd, search);

	return debug ?: debug_file_under(dso->dsos->symfs_fd, search) ?: debug_file_cached(search);
}

static struct elf_file *remote_debug_file(struct dso *dso, const struct debug_search *search)
{
	struct elf_file *debug =
		dso->asked_for_debug_file
			? NULL
			: debuginfod_fetch(&dso->dsos->servers, search->id, DEBUGINFOD_DEBUG_FILE, dso->path);

	dso->asked_for_debug_file = !debug;
	return debug;
}

struct elf_file *dso_debug_file(struct dso *dso, const struct elf_file *file, const char *section)
{
	const struct debug_search search = search_for(dso, file, section);

	return local_debug_file(dso, &search) ?: remote_debug_file(dso, &search);
}

struct naming {
	struct elf_file *file;
	struct eh_frame *frames;
	struct inquiry *inquiry;
};

static bool name_from_table(const struct naming *naming, const struct elf_file *holder, u32 type,
			    bool is_whole)
{
	struct symtab table;

	if (!holder || !symtab_find(holder, type, &table))
		return false;
	table.is_whole = is_whole;
	table.shift = debug_file_shift(holder, naming->file);
	symtab_name(&table, naming->frames, naming->inquiry);
	return true;
}

/* Takes `debug` over. Tells whether nothing more need be looked for. */
static bool name_from_debug_file(const struct naming *naming, struct elf_file *debug, bool is_whole)
{
	bool has_table = name_from_table(naming, debug, SHT_SYMTAB, is_whole);

	elf_file_release(debug);
	return (has_table && is_whole) || !naming->inquiry->questions.count;
}

static void name_from_symbols(struct dso *dso, const struct naming *naming)
{
	const struct debug_search search = search_for(dso, naming->file, ".symtab");

	plt_name(naming->file, naming->inquiry);
	name_from_table(naming, naming->file, SHT_SYMTAB, true);
	name_from_table(naming, naming->file, SHT_DYNSYM, false);
	go_table_name(naming->file, naming->inquiry);
	if (!naming->inquiry->questions.count || effort_has_run_out(naming->inquiry->effort) ||
	    name_from_debug_file(naming, local_debug_file(dso, &search), true) ||
	    name_from_debug_file(naming, debug_file_unpack(naming->file, naming->inquiry->effort), false))
		return;
	if (!elf_file_section(naming->file, ".debug_info"))
		name_from_debug_file(naming, remote_debug_file(dso, &search), true);
}

static void bound_unnamed(const struct naming *naming)
{
	struct fde fde = { 0 };

	vec_for_each(question, &naming->inquiry->questions) {
		if (question->address >= fde.end && !eh_frame_find(naming->frames, question->address, &fde))
			return;
		if (question->address >= fde.start)
			question_answer(question, NULL, fde.start, fde.end - fde.start);
	}
}

static void name_places(struct dso *dso, struct elf_file *file, struct place *places, size_t count,
			struct intern *strings, struct effort *effort)
{
	AUTO(eh_frame_close) struct eh_frame *frames = eh_frame_open(file, effort);
	AUTO_INQUIRY struct inquiry inquiry = { .strings = strings, .effort = effort };
	const struct naming naming = { .file = file, .frames = frames, .inquiry = &inquiry };
	u64 address;

	for (size_t i = 0; i < count; i++)
		if (elf_file_address_of(file, places[i].offset, &address))
			vec_push(&inquiry.questions, (struct question){ address, &places[i] });
	inquiry_sort(&inquiry);
	name_from_symbols(dso, &naming);
	if (frames)
		bound_unnamed(&naming);
	/* Some of what was read may belong to the file's new contents. */
	for (size_t i = 0, end = elf_file_is_unchanged(file) ? 0 : count; i < end; i++)
		question_answer(&(struct question){ .place = &places[i] }, NULL, 0, 0);
}

static bool is_as_good(const struct dso *dso, const struct elf_file *copy, const struct elf_file *file)
{
	return copy && copy->status.st_size >= file->status.st_size && elf_file_variant(copy) == dso->variant;
}

/* The same file where a later `report` would look, or NULL. */
static struct elf_file *copy_at_own_path(const struct dso *dso, const struct elf_file *file)
{
	AUTO(elf_file_release)
	struct elf_file *copy = elf_file_open(file_open_in_root(dso->dsos->symfs_fd, dso->path));

	return is_as_good(dso, copy, file) && build_id_equal(&copy->id, &dso->id) ? MOVE(copy) : NULL;
}

/* Then it changes to our own copy where it can, since holding a container's file keeps its mounts busy. */
static void keep_within_reach(struct dso *dso, const struct elf_file *file)
{
	struct dsos *dsos = dso->dsos;
	AUTO(root_release) struct root *root = dso_root(dso);

	if (!root)
		return;
	const struct debug_search search = search_for(dso, file, ".symtab");
	AUTO(elf_file_release) struct elf_file *copy = copy_at_own_path(dso, file);
	AUTO(elf_file_release)
	struct elf_file *debug = root_is_own(root) ? NULL : debug_file_under(root->fd, &search);

	if ((copy && root_is_own(root)) || (!dsos->options.fill_cache && (debug || !copy)))
		return;
	if (debug && debug->status.st_ino != file->status.st_ino)
		cache_store(&dsos->cache, &dso->id, "debug", debug);
	if (!copy) {
		cache_store(&dsos->cache, &dso->id, "elf", file);
		copy = cache_open(&dso->id, "elf");
	}
	AUTO(elf_file_release) struct elf_file *cached_debug = debug ? debug_file_cached(&search) : NULL;

	if (is_as_good(dso, copy, file) && (!debug || cached_debug))
		dso_set_file(dso, copy, NULL);
}

void file_name(struct dso *dso, struct place *places, size_t count, struct intern *strings,
	       struct effort *effort)
{
	AUTO(elf_file_release) struct elf_file *file = dso_fetch_elf(dso);

	if (!file)
		return;
	name_places(dso, file, places, count, strings, effort);
	keep_within_reach(dso, file);
}

void dso_keep(struct dso *dso)
{
	AUTO(elf_file_release) struct elf_file *file = dso_elf(dso);

	if (!file)
		return;
	if (dso->dsos->options.fill_cache)
		cache_store(&dso->dsos->cache, &dso->id, "elf", file);
	keep_within_reach(dso, file);
}
