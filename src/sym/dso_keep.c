/* Copies to the build-id cache the files that will be out of reach later. */
#include "base/file.h"
#include "sym/dso_private.h"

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

/* It changes to our own copy where it can, since holding a container's file keeps its mounts busy. */
void dso_keep_within_reach(struct dso *dso, const struct elf_file *file)
{
	struct dsos *dsos = dso->dsos;
	AUTO(root_release) struct root *root = dso_root(dso);

	if (!root)
		return;
	const struct debug_search search = dso_debug_search(dso, file, ".symtab");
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

void dso_keep(struct dso *dso)
{
	AUTO(elf_file_release) struct elf_file *file = dso_elf(dso);

	if (!file)
		return;
	if (dso->dsos->options.fill_cache)
		cache_store(&dso->dsos->cache, &dso->id, "elf", file);
	dso_keep_within_reach(dso, file);
}
