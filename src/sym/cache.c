#include <sys/sendfile.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/log.h"
#include "sym/cache_private.h"

/* The least that an entry counts for, which bounds their number too. */
enum {
	ENTRY_FLOOR = 128 << 10
};

struct entry {
	char *name;
	u64 size;
	time_t used;
};

char *cache_path(void)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (chosen)
		return mem_string(chosen);
	return home && home[0] ? mem_format("%s/.debug", home) : NULL;
}

int cache_open_top(void)
{
	AUTO_FREE char *path = cache_path();

	return open(path ?: "", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static struct elf_file *open_checked(int folder, const char *path, const struct build_id *id)
{
	AUTO(elf_file_release) struct elf_file *file = elf_file_open(file_open_in_root(folder, path));

	/* A copy has its own inode and mtime, so it cannot show a stand-in again. */
	return file && (build_id_stand_in_size(id) || build_id_equal(&file->id, id)) ? MOVE(file) : NULL;
}

struct elf_file *cache_open(const struct build_id *id, const char *role)
{
	const struct build_id_text hex = build_id_format(id);
	AUTO_CLOSE int folder = id->size ? cache_open_top() : -1;

	if (folder < 0)
		return NULL;
	AUTO_FREE char *own = mem_format(OWN_FOLDER "/%s/%s", hex.text, role);
	AUTO_FREE char *linked = mem_format(".build-id/%.2s/%s/%s", hex.text, hex.text + 2, role);

	return open_checked(folder, own, id) ?: open_checked(folder, linked, id);
}

char *cache_kallsyms_path(const struct build_id *id)
{
	AUTO_FREE char *path = cache_path();

	return path ? mem_format("%s/[kernel.kallsyms]/%s/kallsyms", path, build_id_format(id).text) : NULL;
}

int cache_open_other(const struct build_id *id, const char *role)
{
	AUTO_FREE char *own = mem_format(OWN_FOLDER "/%s/%s", build_id_format(id).text, role);
	AUTO_CLOSE int folder = cache_open_top();

	return folder < 0 ? -1 : file_open_in_root(folder, own);
}

int cache_make_top(void)
{
	AUTO_FREE char *path = cache_path();

	return file_own_folder(AT_FDCWD, path ?: "", 0);
}

int cache_link_folder(int top, const char *hex)
{
	AUTO_CLOSE int links = file_own_folder(top, ".build-id", O_NOFOLLOW);
	const char name[] = { hex[0], hex[1], '\0' };

	return links < 0 ? -1 : file_own_folder(links, name, O_NOFOLLOW);
}

/* A link of perf's that still leads somewhere is left alone. */
static void remove_dangling_link(int folder, const char *hex)
{
	if (faccessat(folder, hex + 2, F_OK, 0) && errno == ENOENT)
		unlinkat(folder, hex + 2, 0);
}

static bool link_entry(int top, const char *hex)
{
	AUTO_CLOSE int folder = cache_link_folder(top, hex);
	AUTO_FREE char *target = mem_format("../../" OWN_FOLDER "/%s", hex);

	if (folder < 0)
		return false;
	remove_dangling_link(folder, hex);
	return !symlinkat(target, folder, hex + 2) || errno == EEXIST;
}

bool cache_list_folder(int fd, strvec *names)
{
	return fd >= 0 && file_list(names, "/proc/self/fd/%d", fd);
}

static struct entry measure_entry(int own, char *name)
{
	AUTO_CLOSE int folder = openat(own, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_STRVEC strvec files = { 0 };
	struct entry entry = { .name = name };
	struct stat status;

	cache_list_folder(folder, &files);
	vec_for_each(file, &files) {
		if (fstatat(folder, *file, &status, AT_SYMLINK_NOFOLLOW))
			continue;
		entry.size += MAX(status.st_size, ENTRY_FLOOR);
		entry.used = MAX(entry.used, status.st_atime);
	}
	return entry;
}

bool cache_remove_folder(int parent, const char *name)
{
	AUTO_CLOSE int folder = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_STRVEC strvec files = { 0 };

	cache_list_folder(folder, &files);
	vec_for_each(file, &files)
		unlinkat(folder, *file, 0);
	return !unlinkat(parent, name, AT_REMOVEDIR);
}

static void remove_entry(int top, int own, const char *hex)
{
	AUTO_CLOSE int links = cache_link_folder(top, hex);

	cache_remove_folder(own, hex);
	remove_dangling_link(links, hex);
}

static int compare_use(const void *a, const void *b)
{
	return COMPARE(((const struct entry *)a)->used, ((const struct entry *)b)->used);
}

/* Once over the limit, it goes down to three quarters, so that the folder is seldom listed. */
static void make_room(struct cache *cache, int top, int own, u64 size)
{
	AUTO_STRVEC strvec names = { 0 };
	AUTO_VEC VEC(struct entry) entries = { 0 };

	cache->used += size;
	if (cache->is_measured && cache->used <= cache->limit)
		return;
	cache->is_measured = true;
	cache->used = size;
	cache_list_folder(own, &names);
	vec_for_each(name, &names) {
		if (build_id_parse(*name).size < 2)
			continue;
		vec_push(&entries, measure_entry(own, *name));
		cache->used += vec_last(&entries).size;
	}
	if (cache->used <= cache->limit)
		return;
	vec_sort(&entries, compare_use);
	vec_for_each(entry, &entries) {
		if (cache->used <= cache->limit / 4 * 3)
			break;
		remove_entry(top, own, entry->name);
		cache->used -= entry->size;
	}
}

bool cache_copy(int folder, const char *role, struct cache_source source)
{
	AUTO_VALUE(draft_discard) struct draft draft = { .fd = -1 };
	off_t done = 0, size = source.size;

	if (!draft_open(&draft, folder, "."))
		return false;
	/* As in perf, the copy of a program can be run; but only by its owner. */
	if (source.file && source.file->status.st_mode & S_IXUSR)
		fchmod(draft.fd, S_IRWXU);
	while (done < size && sendfile(draft.fd, source.fd, &done, size - done) > 0)
		continue;
	return done == size && (!source.file || elf_file_is_unchanged(source.file)) && draft_finish(&draft) &&
	       draft_rename(&draft, role);
}

static bool store(struct cache *cache, const char *hex, const char *role, struct cache_source source)
{
	AUTO_CLOSE int top = cache_make_top();
	AUTO_CLOSE int own = top < 0 ? -1 : file_own_folder(top, OWN_FOLDER, O_NOFOLLOW);

	if (own < 0)
		return false;
	errno = EFBIG;
	if ((u64)source.size > cache->limit / 2)
		return false;
	make_room(cache, top, own, MAX(source.size, ENTRY_FLOOR));
	AUTO_CLOSE int folder = file_own_folder(own, hex, O_NOFOLLOW);

	return folder >= 0 && cache_copy(folder, role, source) && (!source.file || link_entry(top, hex));
}

void cache_store(struct cache *cache, const struct build_id *id, const char *role,
		 const struct elf_file *file)
{
	AUTO(elf_file_release) struct elf_file *present = cache_open(id, role);
	const struct build_id_text hex = build_id_format(id);

	if (present && present->status.st_size >= file->status.st_size) {
		/* Entries leave in order of atime, which reading alone may not move. */
		futimens(present->fd,
			 (struct timespec[]){ { .tv_nsec = UTIME_NOW }, { .tv_nsec = UTIME_OMIT } });
	} else if (id->size >= 2 && !store(cache, hex.text, role, cache_source_of(file))) {
		log_verbose("cannot keep %s in ~/.debug: %s", hex.text, strerror(errno));
	}
}

bool cache_store_other(struct cache *cache, const struct build_id *id, const char *role, int fd)
{
	struct stat status;

	return !fstat(fd, &status) && store(cache, build_id_format(id).text, role,
					    (struct cache_source){ fd, status.st_size, NULL });
}
