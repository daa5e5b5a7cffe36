/* What the records tell of one machine: its tasks, its cgroups and the code that its kernel generates. */
#pragma once

#include "records/cgroup_names.h"
#include "records/tasks.h"
#include "sym/unwind.h"

/* For one thread at a time. */
struct machine {
	bool live;
	struct dsos *dsos;
	struct tasks *tasks;
	struct cgroup_names *cgroups;
	struct unwinder *unwinder;
	enum unwind_arch arch;
	struct dso *kernel;
	u32 kernel_generation; /* rises whenever kernel code goes, since other code may take its place */
	bool sees_all_tasks;   /* else id 0 is not only idle, but any task outside the PID namespace */
	u64 forgotten;	       /* the latest time given to machine_forget() */
};

/* If `live`, the records are those of the machine that we run on. `dsos` is borrowed. */
struct machine *machine_new(struct dsos *dsos, bool live);
void machine_free(struct machine *machine);
DEFINE_AUTO(struct machine, machine_free)

/* Takes every record but the samples, in order of time. */
void machine_follow(struct machine *machine, const struct record *record);
/* No sample from before `time` is still to come. */
void machine_forget(struct machine *machine, u64 time);

/* The name that the thread had at `time`, or as in perf ":TID". */
void machine_comm(struct machine *machine, s32 pid, s32 tid, u64 time, char out[static COMM_SIZE]);
/* unwinder_walk() in the process as it was at `time`. It sets the request's locator. */
enum unwind_result machine_unwind(struct machine *machine, s32 pid, u64 time, struct unwind_request *request,
				  struct unwind_stack *out);
