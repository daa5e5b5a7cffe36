#include "records/cgroup_names.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "target/cgroup.h"

/* How long a name outlives its last sample, so that a cgroup that runs now and then is looked up once. */
#define KEEP_TIME (30 * NS_PER_SECOND)

struct cgroup_names {
	struct map by_id;
	bool may_open_tree;
	struct cgroup_tree *tree; /* opened at the first question */
	u64 tree_checked;
};

struct cgroup_names *cgroup_names_new(bool live)
{
	struct cgroup_names *names = NEW(struct cgroup_names);

	names->may_open_tree = live;
	return names;
}

static void name_free(struct cgroup_name *name)
{
	free(name->path);
	free(name->container);
	free(name);
}

void cgroup_names_free(struct cgroup_names *names)
{
	if (!names)
		return;
	map_for_each(entry, &names->by_id)
		name_free(entry->pointer);
	map_free(&names->by_id);
	cgroup_tree_close(names->tree);
	free(names);
}

static struct cgroup_name *use(struct cgroup_names *names, u64 id, u64 time)
{
	struct map_entry *entry = map_insert(&names->by_id, id);
	struct cgroup_name *name = entry->pointer = entry->pointer ?: NEW(struct cgroup_name);

	name->last_used = MAX(name->last_used, time);
	return name;
}

void cgroup_names_add(struct cgroup_names *names, u64 id, const char *path, u64 time)
{
	struct cgroup_name *name = use(names, id, time);

	if (!name->path)
		name->path = mem_string(path);
}

/* The tree is better than a record, whose path ignores cgroup namespaces. It is left as small as it was. */
static void look_up_path(struct cgroup_tree *tree, u64 id, struct cgroup_name *name)
{
	struct cgroup *cgroup = cgroup_tree_find_id(tree, id);

	if (!cgroup)
		return;
	free(name->path);
	name->path = mem_format("/%s", cgroup->parent ? cgroup->path : "");
	while (cgroup->parent && !cgroup->children)
		cgroup_tree_forget(tree, MOVE_LEAVING(cgroup, cgroup->parent));
}

/* By path, since the cgroup may have gone. */
static void look_up_container(struct cgroup_tree *tree, struct cgroup_name *name)
{
	AUTO_FREE char *path = mem_string(name->path);
	struct container *container = NULL;

	name->settled = true;
	for (char *slash; !container && (slash = strrchr(path, '/')) && slash[1]; *slash = '\0') {
		bool settled;

		container = container_index_find(tree->containers, path + 1, &settled);
		name->settled &= settled;
	}
	if (container && (!name->container || name->settled))
		free(MOVE_LEAVING(name->container, container_title(container)));
	container_free(container);
}

const struct cgroup_name *cgroup_names_get(struct cgroup_names *names, u64 id, u64 time)
{
	struct cgroup_name *name = use(names, id, time);

	if (MOVE_LEAVING(names->may_open_tree, false)) {
		AUTO(error_free) struct error *err = cgroup_tree_open(&names->tree);

		if (err)
			log_verbose("cgroups will have no names: %s", err->message);
	}
	if (!names->tree)
		return name;
	if (!name->looked_up)
		look_up_path(names->tree, id, name);
	name->looked_up = name->path != NULL;
	if (name->path && !name->settled)
		look_up_container(names->tree, name);
	return name;
}

/* Without the right to open a cgroup by its id, the tree is scanned, and nothing tells it of removals. */
static void drop_scanned_tree(struct cgroup_names *names, u64 time)
{
	if (!names->tree || time < names->tree_checked + KEEP_TIME)
		return;
	names->tree_checked = time;
	names->may_open_tree = names->tree->root->children;
	if (names->may_open_tree)
		cgroup_tree_close(MOVE(names->tree));
}

void cgroup_names_forget(struct cgroup_names *names, u64 time)
{
	AUTO_VEC VEC(u64) unused = { 0 };

	drop_scanned_tree(names, time);
	map_for_each(entry, &names->by_id)
		if (((struct cgroup_name *)entry->pointer)->last_used + KEEP_TIME < time)
			vec_push(&unused, entry->key);
	vec_for_each(id, &unused) {
		name_free(map_get(&names->by_id, *id));
		map_remove(&names->by_id, *id);
	}
}
