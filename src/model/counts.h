/* The counts model: (owner, event) -> value, time enabled, time running. Both engines fill it. */
#pragma once

#include "base/vec.h"
#include "event/event.h"
#include "model/prog_cost.h"
#include "target/container.h"
#include "target/topology.h"

/* What a counter gives, or the difference between two such readings. */
struct reading {
	u64 value;
	u64 enabled; /* ns for which it was meant to count */
	u64 running; /* ns for which it did: less under multiplexing */
};

enum count_state {
	COUNT_ABSENT, /* the event does not apply to this owner, and gets no line */
	COUNT_MEASURED,
	COUNT_NOT_SUPPORTED, /* the machine cannot count the event */
	COUNT_NOT_COUNTED,   /* it could, but not for this owner */
	COUNT_BELOW_NOISE,   /* from counts_state() only: measured in a BPF program, and too small to tell */
};

struct count {
	enum count_state state;
	bool disabled; /* by --control, for all the time that the count covers */
	struct reading raw;
	u64 scaled;    /* the sum of the readings, each scaled up to its time enabled */
	double spread; /* over repeated runs, the standard error of the mean as a share of the mean */
};

/* Whose counts a row holds. Any of the parts can be combined; with none, it is the whole target. */
struct owner {
	struct cpu_place place; /* under -A and the topology views */
	int place_cpus;		/* how many counted CPUs it has */
	int tid;		/* under --per-thread, with `comm` */
	char *comm;
	char *cgroup;		     /* as perf prints it: no leading slash, and "/" for the root */
	struct container *container; /* NULL unless the cgroup is a container's, or lies inside one */
	u32 prog_id;		     /* under -b, with `prog` */
	char *prog;
	const char *prog_type; /* a constant */
};

/* Whether a cgroup gets the CPU that it asks for. A negative figure was not measured. */
struct starvation {
	s64 waiting_ns;	   /* runnable but not running, summed over its tasks */
	s64 throttled_ns;  /* held back by the limit, summed over CPUs */
	s64 pressure_ns;   /* wall time in which some task waited for a CPU */
	double limit_cpus; /* 0 if it has no limit */
};

#define STARVATION_UNMEASURED ((struct starvation){ -1, -1, -1, -1 })

struct counts_row {
	struct owner owner; /* the row owns its strings and its container */
	struct starvation starvation;
	struct prog_cost *cost; /* of a BPF program, else NULL */
	u64 order;		/* as added, unless the engine changes it */
	bool hidden;		/* has nothing to show this time */
	bool gone;		/* the engine has let go of it: it is printed once more, then dropped */
	struct count values[];	/* one for each event */
};

struct counts {
	const struct event_list *events;
	VEC(struct counts_row *) rows; /* in the order to print */
	u64 elapsed_ns;		       /* the wall time that the values cover */
	double elapsed_spread;
	u64 user_ns, system_ns; /* of a launched command, once it has ended */
};

/* For an owner that owns its strings. Copies both; `container` may be NULL. */
void owner_set_cgroup(struct owner *owner, const char *path, const struct container *container);

/* Adds a row with absent counts, which keeps its address until it is dropped. Copies `owner`. */
struct counts_row *counts_add_row(struct counts *counts, const struct owner *owner);
/* Adds a copy of a row that has the same events. */
void counts_copy_row(struct counts *counts, const struct counts_row *row);
/* Starts the next interval: zeroes the values, and drops the rows that are gone. */
void counts_reset(struct counts *counts);
/* Throws away the counts of the events that were not `enabled`, and the time too if none was. */
void counts_mask(struct counts *counts, const bool *enabled);
/* Puts the rows in order: by `order`, then by place. */
void counts_sort(struct counts *counts);
/* Adds up rows that are by CPU into `out`, which is empty, by their places. `places` is by CPU. */
void counts_regroup(const struct counts *by_cpu, const struct cpu_place *places, struct counts *out);
void counts_free(struct counts *counts);

/* Adds the reading of one more counter, scaled by itself. A count that was absent is now measured. */
void count_add(struct count *count, struct reading reading);
/* Adds a further stretch of time, and scales the whole: a stretch may have had no turn on the PMU at all. */
void count_extend(struct count *count, struct reading reading);
/* Takes away a part of what was counted, down to 0: the two were not read at the same instant. */
void count_subtract(struct count *count, const struct count *part);
/*
 * The state to print. A counter that never ran was not counted, except that a cgroup or a BPF program which
 * never ran has counted exactly 0.
 */
enum count_state counts_state(const struct counts_row *row, size_t event);
