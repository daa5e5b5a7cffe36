/* Finds the files of a recording. */
#include "base/text.h"
#include "sym/dso_private.h"

void recorded_free(struct recorded *recorded)
{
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
