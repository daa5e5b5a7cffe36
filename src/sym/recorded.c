/* Finds the files of a recording. */
#include "base/file.h"
#include "base/text.h"
#include "sym/dso_private.h"
#include "sym/mapped_file.h"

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

struct dso *recorded_open(struct dsos *dsos, const struct dso_mapping *mapping)
{
	const struct recorded *recorded = &dsos->recorded;
	u32 number = intern_find(&recorded->paths, mapping->path, strlen(mapping->path));
	/* Its process ids and times mean nothing here. */
	struct dso_mapping here = *mapping;

	here.pid = 0;
	here.root = NULL;
	here.time = 0;
	if (!here.build_id.size && number != INTERN_ABSENT)
		here.build_id = recorded->ids.items[number];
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

	return file && !build_id_stand_in_size(&file->id) ? file->id : (struct build_id){ 0 };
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
