/* Finds the files of a recording. */
#include "base/file.h"
#include "base/text.h"
#include "sym/dso_private.h"
#include "sym/mapped_file.h"
#include "sym/times.h"

/* Whose the table's build-id for a path is. */
enum verdict {
	NOT_JUDGED,
	MAY_BE_ITS_OWN,
	ANOTHERS,
};

void recorded_wait(struct recorded *recorded)
{
	if (MOVE_LEAVING(recorded->has_reader, false))
		pthread_join(recorded->reader, NULL);
}

void recorded_free(struct recorded *recorded)
{
	__atomic_store_n(&recorded->stop, true, __ATOMIC_RELAXED);
	recorded_wait(recorded);
	vec_for_each(module, &recorded->modules) {
		free(module->name);
		free(module->path);
	}
	vec_free(&recorded->modules);
	vec_free(&recorded->ids);
	intern_free(&recorded->paths);
	map_free(&recorded->inode_counts);
	map_free(&recorded->verdicts);
	kallsyms_free(&recorded->table);
	map_free(&recorded->module_starts);
	free(recorded->release);
	free(recorded->anchor_name);
}

static bool is_module(const char *path)
{
	return *path == '[' ? !text_after(path, "[kernel.") : strstr(basename(path), ".ko") != NULL;
}

void recorded_add_id(struct dsos *dsos, const char *path, const struct build_id *id, bool in_kernel)
{
	struct recorded *recorded = &dsos->recorded;

	if (in_kernel && !is_module(path)) {
		recorded_wait(recorded);
		recorded->kernel_id = *id;
		recorded->is_vmlinux = strstr(path, "vmlinux");
		return;
	}
	u32 number = intern_string(&recorded->paths, path);

	if (number == recorded->ids.count)
		(void)vec_extend(&recorded->ids, 1);
	recorded->ids.items[number] = *id;
}

void recorded_set_release(struct dsos *dsos, const char *release)
{
	recorded_wait(&dsos->recorded);
	free(MOVE_LEAVING(dsos->recorded.release, *release ? mem_string(release) : NULL));
}

void recorded_set_written(struct dsos *dsos, struct timespec time)
{
	dsos->recorded.written = MAX(time_from_wall_time(time), 1);
}

static u64 key_of_path(const char *path)
{
	return hash_bytes(path, strlen(path));
}

/* The device is left out, since each container has its own for the files of one image. */
void recorded_add_inode(struct dsos *dsos, const char *path, u64 inode)
{
	struct recorded *recorded = &dsos->recorded;
	const u64 key = key_of_path(path);

	if (map_find(&recorded->verdicts, key + inode))
		return;
	map_insert(&recorded->verdicts, key + inode);
	map_insert(&recorded->inode_counts, key)->number++;
}

static struct build_id listed_id(const struct recorded *recorded, const char *path)
{
	u32 number = intern_find(&recorded->paths, path, strlen(path));

	return number == INTERN_ABSENT ? (struct build_id){ 0 } : recorded->ids.items[number];
}

/* Its process ids and times mean nothing here. */
static struct dso_mapping without_process(const struct dsos *dsos, struct dso_mapping mapping)
{
	mapping.pid = 0;
	mapping.root = NULL;
	mapping.time = dsos->recorded.written;
	return mapping;
}

/* Either the very inode is found and has another id, or the listed file is here and is another that ran. */
static enum verdict judge(struct dsos *dsos, const struct dso_mapping *mapping, const struct build_id *listed)
{
	const struct dso_mapping by_inode = without_process(dsos, *mapping);
	AUTO(dso_release) struct dso *own = dsos_open_here(dsos, &by_inode);

	if (own->id.size)
		return build_id_equal(&own->id, listed) ? MAY_BE_ITS_OWN : ANOTHERS;
	AUTO(elf_file_release)
	struct elf_file *other = elf_file_open(file_open_in_root(dsos->symfs_fd, mapping->path));

	return other && build_id_equal(&other->id, listed) && other->status.st_ino != mapping->inode &&
			       map_find(&dsos->recorded.verdicts,
					key_of_path(mapping->path) + other->status.st_ino)
		       ? ANOTHERS
		       : MAY_BE_ITS_OWN;
}

/* perf lists one file for a path, though each container may have its own there. */
bool recorded_id_is_anothers(struct dsos *dsos, const struct dso_mapping *mapping)
{
	struct recorded *recorded = &dsos->recorded;
	const struct build_id listed = listed_id(recorded, mapping->path);
	const u64 key = key_of_path(mapping->path);

	if (!listed.size || !mapping->inode || dsos->options.symfs)
		return false;
	recorded_add_inode(dsos, mapping->path, mapping->inode);
	if (map_insert(&recorded->inode_counts, key)->number < 2)
		return false;
	struct map_entry *verdict = map_find(&recorded->verdicts, key + mapping->inode);

	if (verdict->number == NOT_JUDGED)
		verdict->number = judge(dsos, mapping, &listed);
	return verdict->number == ANOTHERS;
}

struct dso *recorded_open(struct dsos *dsos, const struct dso_mapping *mapping)
{
	struct dso_mapping here = without_process(dsos, *mapping);

	if (!here.build_id.size && !recorded_id_is_anothers(dsos, mapping))
		here.build_id = listed_id(&dsos->recorded, mapping->path);
	/* Without a build-id, only the inode shows that the file at that path is still the one that ran. */
	bool is_identified = text_equal(here.path, VDSO_OBJECT)
				     ? !here.build_id.size && recorded_runs_here(dsos)
				     : !dsos->options.symfs && (here.build_id.size || here.inode);

	return is_identified ? dsos_open_here(dsos, &here) : dsos_find(dsos, here.path, &here.build_id);
}

static struct elf_file *open_file(struct dsos *dsos, struct dso_mapping mapping, bool *is_here)
{
	AUTO_FREE char *path = mapped_file_path(mapping.path);
	AUTO(root_release) struct root *root = NULL;

	mapping.path = path;
	mapping.time = dsos->recorded.written;
	/* An old recording has only paths. */
	int fd = dsos->options.symfs || (!mapping.inode && !mapping.build_id.size)
			 ? file_open_in_root(dsos->symfs_fd, path)
			 : mapped_file_open(&dsos->roots, &mapping, &root);

	*is_here = root_is_own(root) && !dsos->options.symfs;
	return elf_file_open(fd);
}

struct build_id recorded_file_id(struct dsos *dsos, const struct dso_mapping *mapping, bool *is_here)
{
	AUTO(elf_file_release) struct elf_file *file = open_file(dsos, *mapping, is_here);

	return file && build_id_is_real(&file->id) ? file->id : (struct build_id){ 0 };
}

void recorded_keep(struct dsos *dsos, struct dso_mapping found_by, const char *path,
		   const struct build_id *id)
{
	found_by.path = path;
	found_by.build_id = *id;
	AUTO(elf_file_release) struct elf_file *file = open_file(dsos, found_by, &(bool){ false });

	if (file && build_id_equal(&file->id, id))
		cache_store(&dsos->cache, id, "elf", file);
}
