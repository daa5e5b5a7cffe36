/* The counter of `stat -b` and `progs`, as its files share it. */
#pragma once

#include "collect/event_set.h"
#include "collect/prog_hook_cost.h"
#include "collect/prog_probes.h"
#include "collect/prog_sampler.h"
#include "target/prog_select.h"
#include "target/prog_tail_calls.h"

struct prog_watch {
	struct prog prog;
	/* One of these two keeps it loaded, so its last counts can be read after its owner lets go. */
	int fd;
	struct prog_probe *probe;
	bool released; /* and has been read for the last time by the end of the next read */
	bool late;     /* loaded after counting started */
	bool has_run;
	u64 runs_before_probe; /* of a late one, until they are charged */
	u64 since;	       /* when the time that the next read covers began */
	struct prog_statistics latest, charged;
	struct prog_statistics before_turn, in_turns; /* the latter since the last read, with `turns_ns` */
	u64 turns_ns;
	double hook_ns; /* for a run; negative if there is no estimate */
	bool hook_known;
	struct row_group rows;
	VEC(struct row_group *) totals; /* those that it counts towards */
};

struct prog_counter {
	struct counter counter;
	const struct prog_request *asked;
	prog_selection selection;
	VEC(struct row_group) totals; /* by selector; those without a total never get a row */
	VEC(struct prog_watch *) watches;
	u32 last_id; /* the programs up to here have been looked at */
	struct count_rows rows;
	struct event_set trial;	  /* open only to see what the machine can count */
	enum count_state *states; /* by event, from that */
	u64 read_at;		  /* 0 until counting starts */

	struct prog_empty empty;
	u64 calibrated_at; /* 0 if it is due */
	int statistics;	   /* keeps the kernel's statistics on */
	struct prog_overhead statistics_overhead;
	u64 turn_began, turn_ended;
	struct prog_probes *probes;
	struct error *no_probes; /* why there are none */
	struct prog_sampler *sampler;
	u64 sampling_since;
	struct error *no_sampler;
	bool fallback_noted;

	struct prog_tail_calls tail_calls;
	u64 next_tail_scan;
	struct prog_hook_costs hook_costs;
};

/* Where the counts are split by CPU, the place of what cannot be. */
enum {
	PROG_WHOLE_PLACE = 0
};

static inline bool prog_counter_is_split(const struct prog_counter *counter)
{
	return counter->counter.request->place != PLACE_MACHINE;
}

static inline bool prog_counter_takes_turns(const struct prog_counter *counter)
{
	return counter->asked->statistics_percent;
}

/* In prog_watch.c. */

/*
 * Watches the programs that were loaded since the last call. After a failure, the next call goes on from
 * there. Only the first has `matched`, which is by selector; later ones are for the selectors that follow.
 */
MUST_CHECK struct error *prog_counter_discover(struct prog_counter *counter, bool *matched);
/* For tail calls. */
void prog_counter_scan(struct prog_counter *counter);
void prog_counter_scan_if_due(struct prog_counter *counter);
void prog_watch_free(struct prog_watch *watch);
/* Reads the program's statistics, and lets go of it if tally alone keeps it loaded. */
void prog_watch_check(struct prog_counter *counter, struct prog_watch *watch);

/* In prog_turns.c. */

MUST_CHECK struct error *prog_turns_start(struct prog_counter *counter);
void prog_turns_stop(struct prog_counter *counter);

/* In prog_choice.c. */

bool prog_counter_wants_probes(const struct prog_counter *counter);
bool prog_counter_wants_sampler(const struct prog_counter *counter);
bool prog_counter_has_statistics(const struct prog_counter *counter);
/* Whether it calls or is called, so that only sampling can tell its own share of a chain. */
bool prog_watch_is_chained(const struct prog_counter *counter, const struct prog_watch *watch);
/* The best that works. PROG_METHOD_NONE if nothing does, or if the event is not a program's to count. */
enum prog_method prog_watch_method(const struct prog_counter *counter, const struct prog_watch *watch,
				   size_t index);
enum prog_method prog_watch_method_for_runs(const struct prog_counter *counter,
					    const struct prog_watch *watch);

/* In prog_methods.c. */

MUST_CHECK struct error *prog_methods_open(struct prog_counter *counter);
void prog_methods_close(struct prog_counter *counter);
/* `named`: it was asked for by itself, so a forced method must work for it. */
MUST_CHECK struct error *prog_methods_add(struct prog_counter *counter, struct prog_watch *watch, bool named);
MUST_CHECK struct error *prog_methods_use_statistics(struct prog_counter *counter);
MUST_CHECK struct error *prog_methods_sample_if_needed(struct prog_counter *counter);
/* Each of these two does nothing unless it is due. */
void prog_methods_calibrate(struct prog_counter *counter);
void prog_methods_estimate_hooks(struct prog_counter *counter);

/* In prog_charge.c. */

/* Fills the program's rows with the counts from `watch->since` to `now`, and adds them to its totals. */
void prog_watch_charge(struct prog_counter *counter, struct prog_watch *watch, u64 now);
/* Drops what has been measured so far. */
void prog_watch_discard(struct prog_counter *counter, struct prog_watch *watch, u64 now);
/* Makes the counts of a group's rows absent. */
void prog_rows_clear(const struct prog_counter *counter, struct row_group *group);
