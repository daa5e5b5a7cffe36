/*
 * Names a cgroup after its container, from the files that runtimes keep on this machine. No daemon is asked.
 */
#pragma once

#include "base/error.h"

enum {
	CONTAINER_ID_LENGTH = 64,
	CONTAINER_SHORT_ID_LENGTH = 12,
};

struct container {
	char *name;	     /* the runtime's name for it, else its short id */
	char *id;	     /* the runtime's whole id */
	char *runtime;	     /* "docker", "containerd", "cri-o", "podman" or "runc"; NULL if unknown */
	char *pod;	     /* under Kubernetes, else NULL */
	char *pod_namespace; /* likewise */
	size_t path_length;  /* of its own cgroup's path, with which the paths of those inside it start */
};

/* Copies its arguments. With no `name`, it gets its short id. */
struct container *container_new(const char *runtime, const char *id, const char *name);
/* Both accept NULL. */
struct container *container_copy(const struct container *container);
void container_free(struct container *container);
/* For people: "NAMESPACE/POD/NAME" under Kubernetes, else the name. The caller frees it. */
char *container_title(const struct container *container);
/*
 * A cgroup's title for people: its container's title and its path below the container, else its systemd
 * unit and its path below that, else its path. `container` encloses it, or is NULL. The caller frees it.
 */
char *cgroup_title(const char *path, const struct container *container);
/* Whether `--container selector` means this one: by name, title, whole id or a prefix of its id. */
bool container_matches(const struct container *container, const char *selector);
/* The same for one that is known by its title and the path of a cgroup in it, as in a recording. */
bool container_title_matches(const char *title, const char *path, const char *selector);
/* The error for a selector that matches no container. */
MUST_CHECK struct error *container_not_found(const char *selector);
/* Whether it is an id as engines make them: 64 hexadecimal digits. */
bool container_id_is_hex(const char *id);
/* The id that ends one name of a cgroup's path, or NULL. The caller frees it. */
char *container_id_in_name(const char *name);

/* What has been read of the runtimes' files. */
struct container_index;

struct container_index *container_index_new(void);
void container_index_free(struct container_index *index);
/*
 * The container whose own cgroup is `path`, or NULL. The caller frees it. A runtime writes its files a moment
 * after it makes the cgroup, so *settled is false if asking again soon could give a better answer.
 */
struct container *container_index_find(struct container_index *index, const char *path, bool *settled);
