/* The argument of --for-each-cgroup: names, or as in perf regular expressions if any item looks like one. */
#pragma once

#include <regex.h>

#include "base/error.h"
#include "base/vec.h"

struct cgroup_pattern {
	strvec items; /* as typed, each once; an empty one, which means the root, has become "/" or "^$" */
	regex_t *compiled; /* one for each item, or NULL if the items are plain names */
};

MUST_CHECK struct error *cgroup_pattern_parse(const char *text, struct cgroup_pattern *out);
/* Plain names, whatever they look like. */
struct cgroup_pattern cgroup_pattern_of_paths(const char *text);
/*
 * For regular expressions, which as in perf are basic ones and not anchored: whether one matches `path`,
 * which is written as in struct cgroup.
 */
bool cgroup_pattern_matches(const struct cgroup_pattern *pattern, const char *path);
void cgroup_pattern_free(struct cgroup_pattern *pattern);
