/* What the cpu controller knows of a cgroup being held back: its limit, throttling and pressure. */
#pragma once

#include "target/cgroup.h"

/* Running totals. A negative figure is not available. */
struct cgroup_cpu {
	double limit_cpus; /* the tightest of its own and its ancestors'; 0 if there is none */
	s64 throttled_ns;  /* of whichever cgroup set that limit at each read */
	s64 pressure_ns;   /* "some" in cpu.pressure */
};

/* Knows where the cpu controller is mounted: on hybrid and v1 hosts, in a hierarchy of its own. */
struct cgroup_cpu_reader;

struct cgroup_cpu_reader *cgroup_cpu_reader_new(const struct cgroup_tree *tree);
void cgroup_cpu_reader_free(struct cgroup_cpu_reader *reader);
/* Holds no descriptor between calls. All is negative for a cgroup that has gone. */
struct cgroup_cpu cgroup_cpu_read(struct cgroup_cpu_reader *reader, struct cgroup *cgroup);
