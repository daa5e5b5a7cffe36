/*
 * Tells containers from other cgroups: by an id in the name, or else by the paths that runc has written down.
 */
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "target/container_engines.h"

/* However many cgroups are asked about, runc's folders are listed no more often than this. */
#define RUNC_LISTING_PERIOD (20 * NS_PER_MS)

struct container_index {
	struct host_files host;
	json_t *engine_cache;
	json_t *runc_cache;
	json_t *runc_containers; /* cgroup path -> { runtime, id } */
	u64 next_listing_ns;
};

struct container_index *container_index_new(void)
{
	struct container_index *index = NEW(struct container_index);

	index->host = host_files_open();
	index->engine_cache = json_object();
	index->runc_containers = json_object();
	return index;
}

void container_index_free(struct container_index *index)
{
	if (!index)
		return;
	close_fd(&index->host.root_fd);
	json_decref(index->engine_cache);
	json_decref(index->runc_cache);
	json_decref(index->runc_containers);
	free(index);
}

/* runc gives a folder for each v1 controller, and under the key "" that of v2. */
static json_t *cgroup_of_runc_state(json_t *state)
{
	const json_t *folders = json_object_get(state, "cgroup_paths");
	const char *v1 = json_text(folders, "perf_event"), *folder = v1 ?: json_text(folders, "");
	const char *path = folder ? text_after(folder, "/sys/fs/cgroup/") : NULL;

	/* Beside v1, each hierarchy is mounted one level further down. */
	if (path && (v1 || json_object_size(folders) > 1))
		path = strchr(path, '/');
	return path ? json_string(path + (*path == '/')) : NULL;
}

static void add_runc_root(struct container_index *index, const char *root, const char *runtime,
			  json_t *old_cache)
{
	AUTO_STRVEC strvec ids = { 0 };

	file_list(&ids, "%s%s", index->host.root, root);
	vec_for_each(id, &ids) {
		/* An engine made it, and only the engine has its name. */
		if (container_id_is_hex(*id))
			continue;
		AUTO_FREE char *file = mem_format("%s/%s/state.json", root, *id);
		const char *path = json_string_value(host_files_digest(
			&index->host, file, cgroup_of_runc_state, old_cache, index->runc_cache));

		if (path)
			json_object_set_new(index->runc_containers, path,
					    json_pack("{ssss}", "runtime", runtime, "id", *id));
	}
}

static void list_runc_if_due(struct container_index *index)
{
	if (clock_now() < index->next_listing_ns)
		return;
	AUTO_JSON json_t *old_cache = MOVE_LEAVING(index->runc_cache, json_object());
	AUTO_STRVEC strvec namespaces = { 0 };

	json_object_clear(index->runc_containers);
	add_runc_root(index, "/run/runc", "runc", old_cache);
	/* `ctr run` takes any word as an id. */
	file_list(&namespaces, "%s/run/containerd/runc", index->host.root);
	vec_for_each(space, &namespaces) {
		AUTO_FREE char *root = mem_format("/run/containerd/runc/%s", *space);

		add_runc_root(index, root, "containerd", old_cache);
	}
	index->next_listing_ns = clock_now() + RUNC_LISTING_PERIOD;
}

static struct container *find_runc(struct container_index *index, const char *path)
{
	list_runc_if_due(index);
	const json_t *found = json_object_get(index->runc_containers, path);
	const char *id = json_text(found, "id");

	return id ? container_new(json_text(found, "runtime"), id, id) : NULL;
}

/*
 * The id in a name such as ID, docker-ID.scope or pod.slice:cri-containerd:ID, or NULL. The caller frees it.
 */
char *container_id_in_name(const char *name)
{
	size_t length = strlen(name) - (text_ends_with(name, ".scope") ? strlen(".scope") : 0);

	/* conmon watches over a container from a cgroup that is named after it. */
	if (length < CONTAINER_ID_LENGTH || strstr(name, "conmon-"))
		return NULL;
	const char *start = name + length - CONTAINER_ID_LENGTH;
	AUTO_FREE char *id = mem_string_n(start, CONTAINER_ID_LENGTH);

	return container_id_is_hex(id) && (start == name || strchr("-:", start[-1])) ? MOVE(id) : NULL;
}

struct container *container_index_find(struct container_index *index, const char *path, bool *settled)
{
	const char *slash = strrchr(path, '/');
	AUTO_FREE char *id = container_id_in_name(slash ? slash + 1 : path);
	struct container *container = id ? container_engines_find(&index->host, index->engine_cache, path, id)
					 : find_runc(index, path);

	*settled = container != NULL;
	if (!container && id)
		container = container_new(NULL, id, NULL);
	if (container)
		container->path_length = strlen(path);
	return container;
}
