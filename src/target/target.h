/* What a live run watches: a launched command, running tasks or CPUs, perhaps narrowed to cgroups. */
#pragma once

#include "base/cpuset.h"
#include "base/map.h"
#include "base/vec.h"
#include "target/launch.h"

/* As typed. Each item of a list may hold several, between commas. */
struct target_options {
	bool all_cpus;	   /* -a */
	const char *cpus;  /* -C */
	strvec pids;	   /* -p */
	strvec tids;	   /* -t */
	bool no_inherit;   /* -i */
	strvec cgroups;	   /* -G */
	strvec containers; /* --container */
};

enum target_kind {
	TARGET_COMMAND, /* the launched command */
	TARGET_TASKS,	/* -p or -t; a command only times the run */
	TARGET_CPUS,	/* -a, -C, any choice of cgroups, or nothing at all; a command only times the run */
};

struct thread {
	pid_t pid, tid;
};
typedef VEC(struct thread) thread_list;
typedef VEC(pid_t) id_list;

struct target {
	enum target_kind kind;
	struct cpuset cpus; /* the chosen CPUs, online or not: all possible ones without -C */
	bool has_cpu_list;  /* -C was given */
	id_list pids;
	id_list tids;
	struct map start_times; /* by id, to tell a task from a later one with its id */
	bool inherit;
	strvec cgroups;	       /* one item a name; as in perf, an empty name means no cgroup */
	strvec containers;     /* one item a selector */
	struct launch *launch; /* borrowed; NULL without a command */
};

/* Whether the ids in /proc are ours. target_resolve() checks it for all targets but CPUs. */
MUST_CHECK struct error *target_check_proc(void);
/* Checks the options against each other and the machine. The run sets `launch` afterwards. */
MUST_CHECK struct error *target_resolve(const struct target_options *options, bool has_command,
					struct target *out);
/* The chosen CPUs that are online now. */
MUST_CHECK struct error *target_online_cpus(const struct target *target, struct cpuset *out);
/*
 * Appends the threads that it has now, each once: of the command, of -p and -t, or for TARGET_CPUS all that
 * /proc shows.
 */
void target_threads(const struct target *target, thread_list *out);
/* For TARGET_TASKS: whether any thread of theirs is left. Zombies do not count. */
bool target_alive(const struct target *target);
void target_free(struct target *target);
void target_options_free(struct target_options *options);

/* The caller frees it. NULL if the thread is gone. */
char *thread_comm(pid_t tid);
