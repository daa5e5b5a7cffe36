/*
 * Which cgroups get rows: those that -G, --for-each-cgroup or --container picks, each with all below it, or
 * under a bare --per-cgroup every cgroup for its own tasks. A selection outlives its cgroup, so one that is
 * made again at the same path, or a container that is restarted, keeps its rows.
 */
#pragma once

#include "collect/count_rows.h"
#include "target/cgroup_cpu.h"
#include "target/cgroup_pattern.h"

struct selection {
	struct row_group group; /* it owns the owner's path and container */
	enum {
		SELECTED_BY_NAME,
		SELECTED_BY_MATCH, /* by a pattern or a bare --per-cgroup; dropped once its cgroup has gone */
		SELECTED_BY_CONTAINER,
		SELECTED_MACHINE, /* events that -G gives no cgroup */
	} kind;
	const char *container_selector;
	VEC(struct cgroup *) members; /* removed ones too, until they are forgotten; the newest is last */
	struct selection *same_path;  /* -G can name a cgroup twice */
	struct cgroup_cpu cpu_before; /* at the last read */
	u64 waiting_ns;
	u64 names_seen;	 /* 1 + `names_found` when its rows were last named, or 0 */
	u64 visit;	 /* for the user, so that nested members count once */
	bool has_events; /* for the perf engine */
	bool ran;	 /* since the last read */
};

typedef VEC(struct selection *) selection_list;

/* What a cgroup's `user` points at, once there is anything to say. */
struct cgroup_use {
	selection_list selections; /* that it is a member of */
	bool drained;		   /* it has been removed, and all that it did has been charged */
};

struct cgroup_use *cgroup_use(struct cgroup *cgroup);

struct selections {
	struct count_rows *rows;
	struct cgroup_tree *tree;
	selection_list all;
	bool own_tasks_only;   /* a bare --per-cgroup */
	bool waiting_measured; /* the engine fills in `waiting_ns` */
	bool names_tended;     /* the engine keeps asking for the names of young cgroups */
	u64 names_found;       /* how often that has given one */
	bool started, reported;

	struct cgroup_pattern pattern;
	void *by_path; /* a tsearch() tree */
	struct cgroup_cpu_reader *cpu_reader;
};

/* Whether the request is for cgroups at all. */
bool selections_wanted(const struct counter_request *request);
/* Finds the hierarchy. `selections` is all zero. */
MUST_CHECK struct error *selections_open(struct selections *selections, struct count_rows *rows);
/* Whether the request gave each by its path. Only what is above and below those is then scanned. */
bool selections_are_named(const struct selections *selections);
/* Scans the hierarchy and selects from it. A name or a container that is not there is an error. */
MUST_CHECK struct error *selections_choose(struct selections *selections);
/* For an engine that hears of no changes: scans again, and considers what is new. */
MUST_CHECK struct error *selections_rescan(struct selections *selections);
/* Considers a cgroup that is new, or whose container has just been named. */
void selections_offer(struct selections *selections, struct cgroup *cgroup);
/* Takes a removed cgroup out of its selections and out of the tree. */
void selections_forget(struct selections *selections, struct cgroup *cgroup);
/* Starts the throttling and pressure figures from now. */
void selections_start(struct selections *selections);
/*
 * Completes the rows at the end of a read: names, idle cgroups, starvation. Under intervals, a match whose
 * cgroup has had its last charge is printed for the last time.
 */
void selections_report(struct selections *selections);
void selections_close(struct selections *selections);
