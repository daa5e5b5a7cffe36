#include "target/container_engines.h"

#include "base/file.h"
#include "base/text.h"

struct search {
	const struct host_files *host;
	json_t *cache;
	const char *id;
	char *user_id; /* for a cgroup in a user's slice, where rootless engines put theirs; else NULL */
	char *home;
};

/* The keys under which an engine keeps what Kubernetes told it. */
struct pod_keys {
	const char *container, *pod, *pod_namespace;
};

static const struct pod_keys kubelet_keys = { "io.kubernetes.container.name", "io.kubernetes.pod.name",
					      "io.kubernetes.pod.namespace" };
static const struct pod_keys containerd_keys = { "io.kubernetes.cri.container-name",
						 "io.kubernetes.cri.sandbox-name",
						 "io.kubernetes.cri.sandbox-namespace" };

/* Podman and CRI-O share a storage library, whose folders are named after its driver. */
static const char *const storage_drivers[] = { "overlay", "vfs", "btrfs", "zfs" };

static struct container *in_pod(const char *runtime, const char *id, const json_t *labels,
				const struct pod_keys *keys)
{
	const char *pod = json_text(labels, keys->pod),
		   *pod_namespace = json_text(labels, keys->pod_namespace);

	if (!pod || !pod_namespace)
		return NULL;
	/* containerd gives a pod's sandbox no name. The others call it POD. */
	struct container *container = container_new(runtime, id, json_text(labels, keys->container) ?: "POD");

	container->pod = mem_string(pod);
	container->pod_namespace = mem_string(pod_namespace);
	return container;
}

static struct container *docker_in(const struct search *search, const char *data_root)
{
	AUTO_JSON json_t *config =
		host_files_json(search->host, "%s/containers/%s/config.v2.json", data_root, search->id);
	const json_t *labels = json_object_get(json_object_get(config, "Config"), "Labels");
	const char *name = json_text(config, "Name");

	if (!name)
		return NULL;
	return in_pod("docker", search->id, labels, &kubelet_keys)
		       ?: container_new("docker", search->id, name + (*name == '/'));
}

static json_t *docker_data_root(json_t *settings)
{
	return json_incref(json_object_get(settings, "data-root"));
}

static struct container *find_docker(const struct search *search)
{
	if (search->home) {
		AUTO_FREE char *data_root = mem_format("%s/.local/share/docker", search->home);

		return docker_in(search, data_root);
	}
	const char *moved = json_string_value(host_files_digest(
		search->host, "/etc/docker/daemon.json", docker_data_root, search->cache, search->cache));

	return docker_in(search, moved ?: "/var/lib/docker")
		       ?: docker_in(search, "/var/snap/docker/common/var-lib-docker");
}

static struct container *containerd_in(const struct search *search, const char *state)
{
	AUTO_FREE char *tasks = mem_format("%s/io.containerd.runtime.v2.task", state);
	AUTO_STRVEC strvec namespaces = { 0 };

	file_list(&namespaces, "%s%s", search->host->root, tasks);
	vec_for_each(space, &namespaces) {
		/* These are Docker's, and nameless here. */
		if (text_equal(*space, "moby"))
			continue;
		AUTO_JSON json_t *spec =
			host_files_json(search->host, "%s/%s/%s/config.json", tasks, *space, search->id);
		const json_t *annotations = json_object_get(spec, "annotations");

		if (spec)
			return in_pod("containerd", search->id, annotations, &containerd_keys)
				       ?: container_new("containerd", search->id,
							json_text(annotations, "nerdctl/name"));
	}
	return NULL;
}

static struct container *find_containerd(const struct search *search)
{
	static const char *const states[] = { "/run/containerd", "/run/k3s/containerd", "/run/k0s/containerd",
					      "/var/snap/microk8s/common/run/containerd" };
	struct container *container = NULL;

	for (size_t i = 0; !container && i < ARRAY_SIZE(states); i++)
		container = containerd_in(search, states[i]);
	return container;
}

static struct container *find_crio(const struct search *search)
{
	for (size_t i = 0; i < ARRAY_SIZE(storage_drivers); i++) {
		AUTO_JSON json_t *spec = host_files_json(
			search->host, "/run/containers/storage/%s-containers/%s/userdata/config.json",
			storage_drivers[i], search->id);

		if (spec)
			return in_pod("cri-o", search->id, json_object_get(spec, "annotations"),
				      &kubelet_keys)
				       ?: container_new("cri-o", search->id, NULL);
	}
	return NULL;
}

/* Not "metadata", whose name goes stale on a rename. */
static json_t *names_by_id(json_t *list)
{
	json_t *names = json_object();

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);

		json_object_set(names, json_text(entry, "id"),
				json_array_get(json_object_get(entry, "names"), 0));
	}
	return names;
}

static struct container *podman_in(const struct search *search, const char *storage)
{
	static const char *const lists[] = { "containers.json", "volatile-containers.json" };

	for (size_t driver = 0; storage && driver < ARRAY_SIZE(storage_drivers); driver++) {
		for (size_t list = 0; list < ARRAY_SIZE(lists); list++) {
			AUTO_FREE char *path = mem_format("%s/%s-containers/%s", storage,
							  storage_drivers[driver], lists[list]);
			const json_t *names = host_files_digest(search->host, path, names_by_id,
								search->cache, search->cache);

			if (json_text(names, search->id))
				return container_new("podman", search->id, json_text(names, search->id));
		}
	}
	return NULL;
}

/* The value of `graphroot = "FOLDER"` in a storage.conf, or NULL. The caller frees it. */
static char *configured_storage(const struct search *search, const char *settings_folder)
{
	AUTO_FREE char *path = mem_format("%s/containers/storage.conf", settings_folder);
	AUTO_STRBUF struct strbuf text = { 0 };

	if (!host_files_read(search->host, path, &text))
		return NULL;
	for (char *rest = text.text; rest;) {
		char *line = strsep(&rest, "\n"), *key = text_trim(strsep(&line, "="));

		strsep(&line, "\"'");
		if (line && text_equal(key, "graphroot"))
			return mem_string(strsep(&line, "\"'"));
	}
	return NULL;
}

/* The last place is that of a transient store. */
static struct container *find_podman(const struct search *search)
{
	AUTO_FREE char *configured = configured_storage(search, "/etc");

	return podman_in(search, configured)
		       ?: podman_in(search, "/var/lib/containers/storage") ?: podman_in(search, "/run/containers/storage");
}

static struct container *find_rootless_podman(const struct search *search)
{
	if (!search->home)
		return NULL;
	AUTO_FREE char *settings = mem_format("%s/.config", search->home);
	AUTO_FREE char *configured = configured_storage(search, settings);
	AUTO_FREE char *usual = mem_format("%s/.local/share/containers/storage", search->home);
	AUTO_FREE char *transient = mem_format("/run/user/%s/containers", search->user_id);

	return podman_in(search, configured) ?: podman_in(search, usual) ?: podman_in(search, transient);
}

/* From the host's own file, since getpwuid() would answer for tally's container, and may ask a daemon. */
static char *home_of(const struct host_files *host, const char *user_id)
{
	enum {
		USER_ID = 2,
		HOME = 5
	};
	AUTO_STRBUF struct strbuf text = { 0 };
	const char *fields[HOME + 1];

	if (!user_id || !host_files_read(host, "/etc/passwd", &text))
		return NULL;
	for (char *rest = text.text; rest;) {
		char *line = strsep(&rest, "\n");

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = strsep(&line, ":");
		if (fields[HOME] && text_equal(fields[USER_ID], user_id))
			return mem_string(fields[HOME]);
	}
	return NULL;
}

static char *user_id_in(const char *path)
{
	const char *digits = text_after(path, "user.slice/user-");

	return digits ? mem_string_n(digits, strspn(digits, "0123456789")) : NULL;
}

struct container *container_engines_find(const struct host_files *host, json_t *cache, const char *path,
					 const char *id)
{
	AUTO_FREE char *user_id = user_id_in(path);
	AUTO_FREE char *home = home_of(host, user_id);
	const struct search search = { host, cache, id, user_id, home };
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	if (text_after(name, "libpod-"))
		return find_rootless_podman(&search) ?: find_podman(&search);
	if (text_after(name, "crio-"))
		return find_crio(&search);
	return find_docker(&search) ?: find_containerd(&search);
}
