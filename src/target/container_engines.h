/*
 * Docker, containerd, CRI-O and Podman: their cgroups end in the container's id, which leads to their files.
 */
#pragma once

#include "target/container.h"
#include "target/host_files.h"

/*
 * The container `id`, whose cgroup is `path`, or NULL if no engine knows it. `cache` is a JSON object that
 * the caller keeps between calls.
 */
struct container *container_engines_find(const struct host_files *host, json_t *cache, const char *path,
					 const char *id);
