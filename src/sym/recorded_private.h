/* The insides of sym/recorded.h, for sym/ alone. */
#pragma once

#include <pthread.h>

#include "sym/kallsyms.h"
#include "sym/recorded.h"

struct recorded_module {
	u64 start, end;
	char *name; /* "[ext4]" */
	char *path;
};

/* All zero is an empty one. */
struct recorded {
	struct intern paths;
	VEC(struct build_id) ids; /* by the number of the path */
	struct map inode_counts;  /* by the hash of a path: how many were mapped there */
	struct map verdicts;	  /* by the hash of a path and an inode that was mapped there */
	struct build_id kernel_id;
	bool is_vmlinux; /* perf had the kernel's file, and then calls it by that */
	char *release;
	u64 written; /* when the recording last was, by this boot's CLOCK_MONOTONIC; 0 if unknown */

	u64 start, end; /* of the kernel; `end` is 0 if it was not mapped */
	char *anchor_name;
	u64 anchor;
	VEC(struct recorded_module) modules;

	bool is_read,
		is_running; /* whether its symbols were looked for, and are those of the running kernel */
	pthread_t reader;   /* while there is one, it has these, and the kernel's identity must not change */
	bool has_reader, stop;
	bool is_stand_in; /* `table` is a copy of the running kernel's, and right only for its own code */
	struct kallsyms table;
	u64 shift;		  /* added to a recorded address, gives the table's */
	struct map module_starts; /* in the table, by the hash of the name */
};

void recorded_free(struct recorded *recorded);
void recorded_wait(struct recorded *recorded);
struct dso *recorded_open(struct dsos *dsos, const struct dso_mapping *mapping);
/* For what is left once generated code has been named. */
void recorded_name_kernel(struct dsos *dsos, struct inquiry *inquiry);
/* Whether the recording is of the running kernel. */
bool recorded_runs_here(struct dsos *dsos);
