/* A dso's file: finding it, sharing it among the processes that map it, and keeping few enough open. */
#include <sys/auxv.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/locked.h"
#include "base/log.h"
#include "base/text.h"
#include "sym/dso_private.h"
#include "sym/mapped_file.h"
#include "sym/times.h"

enum {
	SPARE_DESCRIPTORS = 32,
	LEAST_OPEN = 16,
};

static u64 key_of_id(const struct build_id *id, u32 variant)
{
	return hash_bytes(id->bytes, sizeof(id->bytes)) + variant;
}

static u64 alias_of(const struct dso_mapping *mapping)
{
	const u64 numbers[] = { mapping->device, mapping->inode };

	return hash_bytes(mapping->path, strlen(mapping->path)) ^
	       (mapping->build_id.size ? key_of_id(&mapping->build_id, 0)
				       : hash_bytes(numbers, sizeof(numbers)));
}

struct elf_file *dso_take_file(struct dso *dso)
{
	struct dsos *dsos = dso->dsos;

	/* Once the file is closed, its inode number may go to another. */
	for (size_t i = 0; i < ARRAY_SIZE(dso->aliases); i++) {
		if (map_get(&dsos->by_alias, dso->aliases[i]) == dso)
			map_remove(&dsos->by_alias, dso->aliases[i]);
		dso->aliases[i] = 0;
	}
	for (size_t i = 0; dso->file && i < dsos->open.count; i++)
		if (dsos->open.items[i] == dso)
			dsos->open.items[i] = dsos->open.items[--dsos->open.count];
	return MOVE(dso->file);
}

/* The least recently used; but a deleted file goes last, as it may never be opened again. */
static struct dso *least_needed(const struct dsos *dsos)
{
	for (;;) {
		struct dso *least = dsos->open.items[0];
		struct stat status;

		vec_for_each(other, &dsos->open)
			if ((COMPARE((*other)->is_deleted, least->is_deleted)
				     ?: COMPARE((*other)->last_use, least->last_use)) < 0)
				least = *other;
		if (least->is_deleted || fstat(least->file->fd, &status) || status.st_nlink)
			return least;
		least->is_deleted = true;
	}
}

/* Events may have taken most descriptors. The lowest free is given out, so a high one means few are left. */
static void fit_open_limit(struct dsos *dsos, const struct elf_file *newest)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)newest->fd + SPARE_DESCRIPTORS >= limit.rlim_cur)
		dsos->options.open_limit =
			MIN(dsos->options.open_limit, MAX(dsos->open.count, (size_t)LEAST_OPEN));
}

static void set_supplier(struct dso *dso, pid_t pid)
{
	__atomic_store_n(&dso->supplier, pid, __ATOMIC_RELAXED);
}

pid_t dso_supplier(const struct dso *dso)
{
	return __atomic_load_n(&dso->supplier, __ATOMIC_RELAXED);
}

void dso_set_file(struct dso *dso, struct elf_file *file, struct root *root)
{
	struct dsos *dsos = dso->dsos;
	struct elf_file *closed = NULL;

	pthread_mutex_lock(&dsos->lock);
	struct elf_file *old_file = dso_take_file(dso);
	struct root *old_root = dso->root;

	if (file)
		fit_open_limit(dsos, file);
	if (file && dsos->open.count >= dsos->options.open_limit)
		closed = dso_take_file(least_needed(dsos));
	if (file)
		vec_push(&dsos->open, dso);
	dso->file = elf_file_hold(file);
	dso->root = root_hold(root);
	if (!root)
		set_supplier(dso, 0);
	dso->last_use = ++dsos->uses;
	dso->is_deleted = false;
	dso->is_lost = !file;
	pthread_mutex_unlock(&dsos->lock);
	elf_file_release(closed);
	elf_file_release(old_file);
	root_release(old_root);
}

struct root *dso_root(struct dso *dso)
{
	LOCKED(&dso->dsos->lock);
	return root_hold(dso->root);
}

/* The file, if it is open and has not been written to since. */
static struct elf_file *held_file(struct dso *dso, bool *is_lost)
{
	pthread_mutex_lock(&dso->dsos->lock);
	AUTO(elf_file_release) struct elf_file *file = elf_file_hold(dso->file);

	dso->last_use = ++dso->dsos->uses;
	if (is_lost)
		*is_lost = dso->is_lost;
	pthread_mutex_unlock(&dso->dsos->lock);
	return file && elf_file_is_unchanged(file) ? MOVE(file) : NULL;
}

static struct elf_file *own_vdso(void)
{
	const Elf64_Ehdr *image =
		(const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)

	return image ? elf_file_from_memory(image,
					    image->e_shoff + (size_t)image->e_shnum * image->e_shentsize)
		     : NULL;
}

/* Only its size can vouch for a copy under --symfs of a file without a build-id. */
static bool has_same_id(const struct dso *dso, const struct elf_file *file)
{
	u64 size = build_id_stand_in_size(&file->id);

	return !dso->id.size || build_id_equal(&file->id, &dso->id) ||
	       (dso->dsos->options.symfs && size && size == build_id_stand_in_size(&dso->id));
}

/* Takes `file` over. */
static struct elf_file *if_same(const struct dso *dso, struct elf_file *file, bool check_id)
{
	if (file && (!check_id || has_same_id(dso, file)) &&
	    (!dso->variant || elf_file_variant(file) == dso->variant))
		return file;
	elf_file_release(file);
	return NULL;
}

static struct elf_file *find_file(const struct dso *dso, const struct root *root)
{
	struct elf_file *file = NULL;

	if (text_equal(dso->path, VDSO_OBJECT))
		return dso->id.size ? if_same(dso, own_vdso(), true) ?: cache_open(&dso->id, "vdso") : NULL;
	if (!root_is_own(root))
		file = if_same(dso, elf_file_open(file_open_in_root(root->fd, dso->path)), true);
	file = file ?: if_same(dso, elf_file_open(file_open_in_root(dso->dsos->symfs_fd, dso->path)), true);
	return file ?: if_same(dso, cache_open(&dso->id, "elf"), false);
}

struct elf_file *dso_elf(struct dso *dso)
{
	bool is_lost;
	struct elf_file *file = held_file(dso, &is_lost);

	if (file || is_lost || dso->kind != DSO_FILE)
		return file;
	AUTO(root_release) struct root *root = dso_root(dso);

	file = find_file(dso, root);
	/* Running out of descriptors says nothing about the file. */
	if (file || errno != EMFILE)
		dso_set_file(dso, file, file ? root : NULL);
	return file;
}

/* A process may be gone before its root is taken, and then a later one brings the same build within reach. */
static struct elf_file *open_twin(struct dso *dso)
{
	if (dso->variant || !build_id_is_real(&dso->id))
		return NULL;
	LOCKED(&dso->dsos->lock);
	vec_for_each(other, &dso->dsos->open)
		if (build_id_equal(&(*other)->id, &dso->id))
			return elf_file_hold((*other)->file);
	return NULL;
}

struct elf_file *dso_fetch_elf(struct dso *dso)
{
	struct elf_file *file = dso_elf(dso) ?: open_twin(dso);

	if (file || dso->asked_for_executable || dso->path[0] != '/')
		return file;
	file = debuginfod_fetch(&dso->dsos->servers, &dso->id, DEBUGINFOD_EXECUTABLE, dso->path);
	dso->asked_for_executable = !file;
	if (file)
		dso_set_file(dso, file, NULL);
	else
		log_verbose("no names for %s: it is gone, has changed or cannot be read", dso->path);
	return file;
}

struct dso *dsos_find(struct dsos *dsos, const char *path, const struct build_id *id)
{
	AUTO_FREE char *bare = mapped_file_path(path);

	return dsos_get(dsos, id->size ? key_of_id(id, 0) : hash_bytes(bare, strlen(bare)), DSO_FILE, bare,
			id, 0);
}

/* The dso that an equal mapping led to, if its file is still open. */
static struct dso *find_known(struct dsos *dsos, const struct dso_mapping *mapping)
{
	pthread_mutex_lock(&dsos->lock);
	AUTO(dso_release) struct dso *dso = dso_hold(map_get(&dsos->by_alias, alias_of(mapping)));

	pthread_mutex_unlock(&dsos->lock);
	AUTO(elf_file_release) struct elf_file *file = dso ? held_file(dso, NULL) : NULL;

	if (!file ||
	    (!mapping->build_id.size && mapping->time && file_written_after(&file->status, mapping->time)))
		return NULL;
	return MOVE(dso);
}

/* An inode number is safe to go by only while that very inode is held. */
static void remember(struct dso *dso, const struct dso_mapping *mapping, const struct elf_file *file)
{
	const bool has_id = mapping->build_id.size;
	const u64 alias = alias_of(mapping);

	LOCKED(&dso->dsos->lock);
	if (dso->file && (!dso->aliases[has_id] || dso->aliases[has_id] == alias) &&
	    (has_id || (dso->file->status.st_dev == file->status.st_dev &&
			dso->file->status.st_ino == file->status.st_ino))) {
		dso->aliases[has_id] = alias;
		map_put(&dso->dsos->by_alias, alias, dso);
	}
}

static struct dso *adopt(struct dsos *dsos, const struct dso_mapping *mapping, struct elf_file *file,
			 struct root *root)
{
	u32 variant = elf_file_variant(file);
	struct dso *dso =
		dsos_get(dsos, key_of_id(&file->id, variant), DSO_FILE, mapping->path, &file->id, variant);
	AUTO(elf_file_release) struct elf_file *held = held_file(dso, NULL);

	if (!held) {
		dso_set_file(dso, file, root);
		set_supplier(dso, mapping->pid);
	}
	remember(dso, mapping, file);
	return dso;
}

void dso_resupply(struct dso *dso, const struct dso_mapping *mapping)
{
	AUTO_FREE char *path = mapped_file_path(mapping->path);
	AUTO(root_release) struct root *root = NULL;
	struct dso_mapping bare = *mapping;

	bare.path = path;
	AUTO(elf_file_release)
	struct elf_file *file =
		if_same(dso, elf_file_open(mapped_file_open(&dso->dsos->roots, &bare, &root)), true);

	/* If that one is out of reach, the old file stays for as long as this process needs it. */
	set_supplier(dso, mapping->pid);
	if (file) {
		dso_set_file(dso, file, root);
		remember(dso, &bare, file);
	}
}

/* With a build-id it may yet be found in the cache or on a server. Without, nothing may stand in for it. */
static struct dso *out_of_reach(struct dsos *dsos, const struct dso_mapping *mapping)
{
	if (mapping->build_id.size)
		return dsos_find(dsos, mapping->path, &mapping->build_id);
	struct dso *dso = dsos_get(dsos, alias_of(mapping), DSO_FILE, mapping->path, &mapping->build_id, 0);

	dso_set_file(dso, NULL, NULL);
	return dso;
}

static struct dso *open_vdso(struct dsos *dsos, const struct dso_mapping *mapping)
{
	const struct dso_mapping bare = { .path = VDSO_OBJECT };
	AUTO(elf_file_release) struct elf_file *file = dso_vdso_is_native(mapping) ? own_vdso() : NULL;

	return file ? adopt(dsos, &bare, file, NULL) : out_of_reach(dsos, &bare);
}

static bool holds_mapped_file(struct dso *dso, const struct dso_mapping *mapping)
{
	AUTO(elf_file_release) struct elf_file *file = held_file(dso, NULL);

	return file && mapped_file_is(mapping, &file->status);
}

struct dso *dsos_open_here(struct dsos *dsos, const struct dso_mapping *mapping)
{
	AUTO_FREE char *path = mapped_file_path(mapping->path);
	struct dso_mapping bare = *mapping;

	bare.path = path;
	if (text_equal(path, VDSO_OBJECT))
		return open_vdso(dsos, &bare);
	if (path[0] != '/')
		return out_of_reach(dsos, &bare);
	AUTO(dso_release) struct dso *known = find_known(dsos, &bare);

	/* A build-id does not vouch for a symbol table, so such a file is looked at again if it can be. */
	if (known && (!bare.build_id.size || !known->variant || holds_mapped_file(known, &bare)))
		return MOVE(known);
	AUTO(root_release) struct root *root = NULL;
	AUTO(elf_file_release)
	struct elf_file *file = elf_file_open(mapped_file_open(&dsos->roots, &bare, &root));

	return file ? adopt(dsos, &bare, file, root) : MOVE(known) ?: out_of_reach(dsos, &bare);
}

struct dso *dsos_open(struct dsos *dsos, const struct dso_mapping *mapping)
{
	return (dsos->options.recorded ? recorded_open : dsos_open_here)(dsos, mapping);
}
