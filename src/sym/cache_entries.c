#include "sym/cache_entries.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "sym/cache_private.h"
#include "sym/kernel.h"

static char *link_path(const struct build_id *id)
{
	const struct build_id_text hex = build_id_format(id);

	return mem_format(".build-id/%.2s/%s", hex.text, hex.text + 2);
}

/* A link leads to "../../FOLDER/ID". Gives that folder, for the caller to free; NULL for anything else. */
static char *linked_folder(int top, const struct build_id *id)
{
	AUTO_FREE char *link = link_path(id), *end = mem_format("/%s", build_id_format(id).text);
	char target[PATH_MAX] = { 0 };
	const char *rest =
		readlinkat(top, link, target, sizeof(target) - 1) > 0 ? text_after(target, "../../") : NULL;

	rest = rest ? rest + strspn(rest, "/") : "";
	if (!text_ends_with(rest, end) || text_after(rest, "../") || strstr(rest, "/../"))
		return NULL;
	return mem_string_n(rest, strlen(rest) - strlen(end));
}

static void list_links(int top, const char *start, cache_entries *out)
{
	AUTO_STRVEC strvec rests = { 0 };

	file_list(&rests, "/proc/self/fd/%d/.build-id/%s", top, start);
	vec_for_each(rest, &rests) {
		AUTO_FREE char *hex = mem_format("%s%s", start, *rest);
		const struct build_id id = build_id_parse(hex);
		AUTO_FREE char *folder = id.size ? linked_folder(top, &id) : NULL;

		if (folder)
			vec_push(out, (struct cache_entry){
					      id, mem_format(*folder == '[' ? "%s" : "/%s", folder) });
	}
}

void cache_entries_list(cache_entries *out)
{
	AUTO_CLOSE int top = cache_open_top();
	AUTO_STRVEC strvec starts = { 0 };

	if (top >= 0)
		file_list(&starts, "/proc/self/fd/%d/.build-id", top);
	vec_for_each(start, &starts)
		list_links(top, *start, out);
}

void cache_entries_free(cache_entries *entries)
{
	vec_for_each(entry, entries)
		free(entry->path);
	vec_free(entries);
}

bool cache_entry_is_current(const struct cache_entry *entry)
{
	if (*entry->path != '/') {
		const struct build_id running = kernel_running_id();

		return text_equal(entry->path, OWN_FOLDER) || build_id_equal(&entry->id, &running);
	}
	AUTO(elf_file_release) struct elf_file *file = elf_file_open(file_open_regular(entry->path));

	return file && build_id_equal(&file->id, &entry->id);
}

bool cache_entry_exists(const struct build_id *id)
{
	AUTO_CLOSE int top = cache_open_top();
	AUTO_FREE char *link = link_path(id);

	return top >= 0 && !faccessat(top, link, F_OK, 0);
}

static struct error *cannot_change(void)
{
	int cause = errno;
	AUTO_FREE char *path = cache_path();

	return error_remedy(error_system(cause, "cannot change the build-id cache, %s", path ?: "~/.debug"),
			    "It must be your own folder. `tally config buildid.dir=FOLDER` names another.");
}

static int make_folders(int top, const char *path)
{
	AUTO_STRVEC strvec names = { 0 };
	int folder = fcntl(top, F_DUPFD_CLOEXEC, 0);

	strvec_split(&names, path, "/");
	for (size_t i = 0; folder >= 0 && i < names.count; i++) {
		AUTO_CLOSE int parent = folder;

		folder = file_own_folder(parent, names.items[i], O_NOFOLLOW);
	}
	return folder;
}

static bool put_file(int folder, const char *role, const struct elf_file *file, bool may_link)
{
	AUTO_FREE char *source = mem_format("/proc/self/fd/%d", file->fd);
	AUTO(elf_file_release) struct elf_file *present = elf_file_open(file_open_in_root(folder, role));

	if (present && build_id_equal(&present->id, &file->id))
		return true;
	return (may_link && !linkat(AT_FDCWD, source, folder, role, AT_SYMLINK_FOLLOW)) ||
	       cache_copy(folder, role, cache_source_of(file));
}

struct error *cache_entry_add(const char *path, const struct elf_file *file, const struct elf_file *debug,
			      bool may_link)
{
	const struct build_id_text hex = build_id_format(&file->id);
	AUTO_FREE char *target = mem_format("../..%s/%s", path, hex.text);
	AUTO_CLOSE int top = cache_make_top();

	if (top < 0)
		return cannot_change();
	AUTO_FREE char *earlier = linked_folder(top, &file->id);
	bool is_linked = earlier && !text_equal(earlier, OWN_FOLDER) && cache_entry_exists(&file->id);
	/* One entry serves every path of a file. */
	AUTO_FREE char *place = mem_format("%s/%s", is_linked ? earlier : path, hex.text);
	AUTO_CLOSE int folder = make_folders(top, place);
	AUTO_CLOSE int links = folder < 0 ? -1 : cache_link_folder(top, hex.text);

	if (links < 0 || !put_file(folder, "elf", file, may_link) ||
	    (debug && !put_file(folder, "debug", debug, may_link)))
		return cannot_change();
	if (is_linked)
		return NULL;
	unlinkat(links, hex.text + 2, 0);
	return symlinkat(target, links, hex.text + 2) ? cannot_change() : NULL;
}

static bool remove_from(int top, const char *folder, const char *hex)
{
	AUTO_CLOSE int parent = file_direct_folder(top, folder);

	return (parent >= 0 && cache_remove_folder(parent, hex)) || errno == ENOENT;
}

struct error *cache_entry_remove(const struct build_id *id)
{
	const struct build_id_text hex = build_id_format(id);
	AUTO_CLOSE int top = cache_make_top();
	AUTO_CLOSE int links = top < 0 ? -1 : cache_link_folder(top, hex.text);

	if (links < 0)
		return cannot_change();
	AUTO_FREE char *folder = linked_folder(top, id);

	if ((folder && !remove_from(top, folder, hex.text)) || !remove_from(top, OWN_FOLDER, hex.text) ||
	    (unlinkat(links, hex.text + 2, 0) && errno != ENOENT))
		return cannot_change();
	log_verbose("%s is not in the cache any more", hex.text);
	return NULL;
}

struct error *cache_entries_purge(const char *path)
{
	const char *folder = path + strspn(path, "/");
	AUTO_CLOSE int top = cache_open_top();
	AUTO_CLOSE int versions = top < 0 ? -1 : file_direct_folder(top, folder);
	AUTO_STRVEC strvec names = { 0 };

	cache_list_folder(versions, &names);
	vec_for_each(name, &names) {
		const struct build_id id = build_id_parse(*name);

		if (id.size < 2)
			continue;
		TRY(cache_entry_remove(&id));
		/* Its link may have led to another path. */
		if (!remove_from(top, folder, *name))
			return cannot_change();
	}
	return NULL;
}

struct error *cache_entries_purge_all(void)
{
	AUTO_VALUE(cache_entries_free) cache_entries entries = { 0 };

	cache_entries_list(&entries);
	vec_for_each(entry, &entries)
		TRY(cache_entry_remove(&entry->id));
	/* What is no ELF file has no link. */
	return cache_entries_purge(OWN_FOLDER);
}
