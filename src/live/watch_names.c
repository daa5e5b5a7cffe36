#include "live/watch_names.h"

#include "base/clock.h"
#include "event/sampling.h"
#include "model/branches.h"
#include "model/merge.h"
#include "model/rewrite.h"

/* Stacks and the labels of dead tasks pile up beside the names. At 19 Hz they take long to reach a size
 * limit. */
#define NAMES_LIFETIME (60 * NS_PER_SECOND)

enum {
	NAMES_BYTES = 3 << 20,
	WINDOW_BYTES = 8 << 20,
	WINDOW_BYTES_A_HERTZ = 24 << 10, /* a minute in which no two stacks are alike */
	MOST_WINDOW_BYTES_A_CPU = 32 << 20,
};

struct event_losses {
	u64 highest[LOSS_REASON_COUNT], handed_out[LOSS_REASON_COUNT];
};

struct profile *watch_names_new_profile(const struct watch_names *names)
{
	struct profile *profile = profile_new();

	profile_merge(profile, names->blank);
	return profile;
}

static u64 rate_of_a_cpu(const struct profile *profile)
{
	u64 rate = 0;

	vec_for_each(event, &profile->events)
		rate += attr_sample_rate(&event->attr) ?: SAMPLING_DEFAULT_FREQUENCY;
	return rate;
}

void watch_names_open(struct watch_names *names, struct profile *blank, struct dsos *dsos)
{
	u64 cpus = sysconf(_SC_NPROCESSORS_ONLN);

	names->blank = blank;
	names->named = watch_names_new_profile(names);
	names->renewed_at = clock_now();
	names->builder = builder_new(names->named, dsos);
	names->rate = cpus * rate_of_a_cpu(blank);
	names->window_limit =
		WINDOW_BYTES + MIN(names->rate * WINDOW_BYTES_A_HERTZ, cpus * MOST_WINDOW_BYTES_A_CPU);
	names->losses = NEW_ARRAY(struct event_losses, blank->events.count);
}

void watch_names_close(struct watch_names *names)
{
	builder_free(names->builder);
	profile_free(names->named);
	profile_free(names->blank);
	free(names->losses);
	vec_free(&names->windows);
}

static void note_losses(struct watch_names *names)
{
	struct event_losses *losses = names->losses;

	vec_for_each(event, &names->named->events) {
		for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
			losses->highest[reason] = MAX(losses->highest[reason], event->lost[reason]);
		losses++;
	}
}

/* The builder sets them to the sums since the start again with its next batch. */
static void leave_new_losses(struct watch_names *names)
{
	struct event_losses *losses = names->losses;

	vec_for_each(event, &names->named->events) {
		for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
			event->lost[reason] = losses->highest[reason] - losses->handed_out[reason];
		memcpy(losses->handed_out, losses->highest, sizeof(losses->highest));
		losses++;
	}
}

static bool drop_row(const struct profile *profile, struct profile_row *row, void *context)
{
	return false;
}

static bool drop_branch(struct profile_branch *branch, void *context)
{
	return false;
}

void watch_names_hand_out(struct watch_names *names)
{
	builder_settle(names->builder, false);
	note_losses(names);
	leave_new_losses(names);
	vec_for_each(window, &names->windows)
		profile_merge_within(*window, names->named, names->window_limit);
	rewrite_rows(names->named, drop_row, NULL);
	branches_keep(names->named, drop_branch, NULL);
}

void watch_names_add(struct watch_names *names, batch_list *batches)
{
	builder_add(names->builder, batches);
	note_losses(names);
	if (profile_bytes(names->named) < NAMES_BYTES && clock_now() - names->renewed_at < NAMES_LIFETIME)
		return;
	names->renewed_at = clock_now();
	watch_names_hand_out(names);
	AUTO(profile_free) struct profile *full = MOVE_LEAVING(names->named, watch_names_new_profile(names));

	builder_move(names->builder, names->named);
}

struct profile_event watch_names_totals(const struct watch_names *names)
{
	struct profile_event sum = { 0 };
	const struct event_losses *losses = names->losses;

	vec_for_each(event, &names->named->events) {
		sum.samples += event->samples;
		sum.unfinished += event->unfinished;
		for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
			sum.lost[reason] += losses->highest[reason];
		losses++;
	}
	return sum;
}
