#include "sym/cache_files.h"

#include "base/file.h"
#include "base/log.h"
#include "sym/cache_entries.h"
#include "sym/debug_file.h"
#include "sym/debuginfod.h"

struct found {
	int root_fd;
	char *path; /* as the cache knows it */
	struct elf_file *file;
};

#define AUTO_FOUND(name) AUTO_VALUE(found_free) struct found name = { .root_fd = -1 }

static void found_free(struct found *found)
{
	close_fd(&found->root_fd);
	free(found->path);
	elf_file_release(found->file);
}

/* Takes ".." out by the letter, for a path that cannot be resolved here. The caller frees it. */
static char *without_dots(const char *folder, const char *path)
{
	AUTO_STRVEC strvec names = { 0 };
	AUTO_STRBUF struct strbuf out = { 0 };

	strvec_split(&names, *path == '/' ? "" : folder, "/");
	strvec_split(&names, path, "/");
	vec_for_each(name, &names) {
		if (!strcmp(*name, "..") && out.length)
			strbuf_truncate(&out, strrchr(out.text, '/') - out.text);
		else if (strcmp(*name, ".") != 0 && strcmp(*name, "..") != 0)
			strbuf_format(&out, "/%s", *name);
	}
	return mem_string(strbuf_text(&out));
}

/* The caller frees it. */
static char *full_path(const struct cache_origin *origin, const char *path)
{
	AUTO_FREE char *folder = origin->pid ? NULL : getcwd(NULL, 0);

	return (origin->pid ? NULL : realpath(path, NULL)) ?: without_dots(folder ?: "", path);
}

static struct error *find(const struct cache_origin *origin, const char *path, struct found *out)
{
	AUTO_FREE char *root = origin->pid ? mem_format("/proc/%d/root", origin->pid) : mem_string("/");

	out->path = full_path(origin, path);
	out->root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (out->root_fd < 0)
		return error_system(errno, "cannot reach the files of process %d", origin->pid);
	int fd = origin->pid ? file_open_in_root(out->root_fd, path) : file_open_regular(path);

	if (fd < 0 && errno != EINVAL)
		return error_system(errno, "cannot read %s", path);
	out->file = elf_file_open(fd);
	if (!out->file)
		return error_new(ENOEXEC, "%s is not an ELF file", path);
	if (out->file->id.size < 2 || build_id_stand_in_size(&out->file->id))
		return error_remedy(error_new(ENODATA, "%s has no build-id", path),
				    "Link it with -Wl,--build-id.");
	return NULL;
}

static struct error *add(const struct cache_origin *origin, const struct found *found)
{
	const struct build_id *id = &found->file->id;
	const struct debug_search search = { id, found->file, found->path, ".symtab" };
	AUTO(elf_file_release) struct elf_file *debug = debug_file_under(found->root_fd, &search);

	if (!debug && origin->asks_servers)
		debug = debuginfod_fetch(&(struct debuginfod){ 0 }, id, DEBUGINFOD_DEBUG_FILE, found->path);
	log_verbose("adding %s %s%s", build_id_format(id).text, found->path,
		    debug ? ", with its debug file" : "");
	/* Through a hard link, a container could go on changing what is in the cache. */
	return cache_entry_add(found->path, found->file, debug, !origin->pid);
}

struct error *cache_file_add(const struct cache_origin *origin, const char *path)
{
	AUTO_FOUND(found);

	TRY(find(origin, path, &found));
	return add(origin, &found);
}

struct error *cache_file_update(const struct cache_origin *origin, const char *path)
{
	AUTO_FOUND(found);

	TRY(find(origin, path, &found));
	TRY(cache_entry_remove(&found.file->id));
	return add(origin, &found);
}

struct error *cache_file_remove(const struct cache_origin *origin, const char *path)
{
	AUTO_FOUND(found);

	TRY(find(origin, path, &found));
	return cache_entry_remove(&found.file->id);
}

struct error *cache_file_purge(const struct cache_origin *origin, const char *path)
{
	AUTO_FREE char *full = *path == '[' ? mem_string(path) : full_path(origin, path);

	return cache_entries_purge(full);
}
