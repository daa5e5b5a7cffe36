#include "live/watch.h"

#include <malloc.h>

#include "base/clock.h"
#include "base/locked.h"
#include "base/log.h"
#include "live/own_cost.h"
#include "live/watch_counts.h"
#include "live/watch_samples.h"

#define TRIM_PERIOD (20 * NS_PER_SECOND)

enum {
	OWN_MAPPING_BYTES = 128 << 10
};

const char *const watch_part_names[WATCH_PARTS] = { "cgroups", "programs", "samples" };

struct part {
	pthread_mutex_t lock;
	bool tried;
	struct error *failure;
	struct error *unwanted;
	struct watch_counts counts; /* but for WATCH_SAMPLES */
};

struct watch {
	const struct watch_plan *plan;
	struct run *run;
	struct part parts[WATCH_PARTS];
	struct watch_samples *samples; /* or NULL */
};

static bool counts_now(const struct part *part)
{
	return part->counts.counter;
}

static void fail(struct part *part, struct error *err)
{
	if (!err)
		return;
	part->failure = err;
	watch_counts_stop(&part->counts);
}

static void open_part(struct watch *watch, enum watch_part kind)
{
	struct part *part = &watch->parts[kind];

	part->tried = true;
	fail(part, kind == WATCH_SAMPLES
			   ? watch_samples_open(watch->plan, watch->run, &watch->samples)
			   : watch_counts_open(&part->counts, kind, watch->plan, watch->run->target));
}

static void start_counting(struct part *part)
{
	if (counts_now(part))
		fail(part, watch_counts_start(&part->counts));
}

static struct error *check_any_works(struct watch *watch)
{
	const struct error *last = NULL;

	for (enum watch_part kind = 0; kind < WATCH_PARTS; kind++) {
		const struct error *failure = watch_failure(watch, kind);

		if (!failure)
			return NULL;
		last = watch->parts[kind].tried ? failure : last;
	}
	return error_copy(last);
}

static struct error *give_memory_back(void *context)
{
	malloc_trim(0);
	return NULL;
}

struct error *watch_open(const struct watch_plan *plan, struct run *run, struct watch **out)
{
	/* The programs come last, so that they include tally's own. */
	static const enum watch_part order[] = { WATCH_SAMPLES, WATCH_CGROUPS, WATCH_PROGRAMS };
	AUTO(watch_close) struct watch *watch = NEW(struct watch);

	/* Left alone, glibc raises this to the largest block freed so far, and then keeps such blocks. */
	mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
	*watch = (struct watch){ .plan = plan, .run = run };
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		struct part *part = &watch->parts[order[i]];

		part->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
		part->unwanted = error_new(ENOENT, "the %s were not asked for", watch_part_names[order[i]]);
		if (plan->wanted[order[i]])
			open_part(watch, order[i]);
	}
	TRY(check_any_works(watch));
	loop_timer(&run->loop, NS_PER_SECOND, TRIM_PERIOD, give_memory_back, NULL);
	*out = MOVE(watch);
	return NULL;
}

struct error *watch_start(struct watch *watch)
{
	start_counting(&watch->parts[WATCH_CGROUPS]);
	start_counting(&watch->parts[WATCH_PROGRAMS]);
	if (watch->samples)
		watch_samples_start(watch->samples);
	return check_any_works(watch);
}

void watch_add(struct watch *watch, enum watch_part kind)
{
	struct part *part = &watch->parts[kind];
	LOCKED(&part->lock);

	if (part->tried)
		return;
	open_part(watch, kind);
	start_counting(part);
}

void watch_close(struct watch *watch)
{
	if (!watch)
		return;
	for (struct part *part = watch->parts; part < watch->parts + WATCH_PARTS; part++) {
		watch_counts_close(&part->counts);
		error_free(part->failure);
		error_free(part->unwanted);
	}
	watch_samples_close(watch->samples);
	free(watch);
}

const struct error *watch_failure(struct watch *watch, enum watch_part kind)
{
	struct part *part = &watch->parts[kind];
	LOCKED(&part->lock);

	if (kind == WATCH_SAMPLES && watch->samples)
		return watch_samples_failure(watch->samples);
	return part->tried ? part->failure : part->unwanted;
}

const struct event_list *watch_events(const struct watch *watch, enum watch_part kind)
{
	if (kind == WATCH_SAMPLES)
		return watch->samples ? watch_samples_events(watch->samples) : NULL;
	return watch->parts[kind].counts.request.events;
}

bool watch_read(struct watch *watch, enum watch_part kind, struct counts *out)
{
	struct part *part = &watch->parts[kind];
	LOCKED(&part->lock);

	counts_free(out);
	*out = (struct counts){ .events = part->counts.request.events };
	if (!counts_now(part))
		return false;
	fail(part, watch_counts_read(&part->counts, out));
	if (part->failure) {
		log_note("counting %s has stopped: %s", watch_part_names[kind], part->failure->message);
		counts_free(out);
	}
	return !part->failure;
}

struct watch_window *watch_window_open(struct watch *watch)
{
	return watch_failure(watch, WATCH_SAMPLES) ? NULL : watch_samples_open_window(watch->samples);
}

static s64 own_programs_ns(struct watch *watch)
{
	struct part *part = &watch->parts[WATCH_PROGRAMS];
	LOCKED(&part->lock);

	return watch->plan->wanted[WATCH_PROGRAMS] && counts_now(part) ? (s64)part->counts.own_programs_ns
								       : -1;
}

static struct counter_losses counting_losses(struct watch *watch)
{
	struct part *part = &watch->parts[WATCH_CGROUPS];
	LOCKED(&part->lock);

	return part->counts.losses;
}

struct watch_cost watch_cost(struct watch *watch)
{
	struct own_holdings holdings = own_holdings();
	struct watch_cost cost = { .cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID),
				   .bpf_ns = own_programs_ns(watch),
				   .resident_bytes = holdings.resident_bytes,
				   .map_bytes = holdings.map_bytes,
				   .descriptors = holdings.descriptors,
				   .counting = counting_losses(watch) };

	if (watch->samples)
		watch_samples_count(watch->samples, &cost);
	return cost;
}
