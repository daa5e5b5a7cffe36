#include "live/watch_names.h"

#include "base/clock.h"
#include "event/sampling.h"
#include "model/merge.h"

/* At 19 Hz, and with no window that is cut, stacks and dead tasks' labels would pile up for long. */
#define NAMES_LIFETIME (60 * NS_PER_SECOND)

enum {
	NAMES_BYTES = 3 << 20,
	WINDOW_BYTES = 8 << 20,
	WINDOW_BYTES_A_HERTZ = 24 << 10, /* a minute in which no two stacks are alike */
	MOST_WINDOW_BYTES_A_CPU = 32 << 20,
};

struct event_books {
	u64 most_lost[LOSS_REASON_COUNT]; /* an estimate can shrink, but what has been handed out stands */
	struct profile_event handed_out;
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
	names->books = NEW_ARRAY(struct event_books, blank->events.count);
}

void watch_names_close(struct watch_names *names)
{
	builder_free(names->builder);
	profile_free(names->named);
	profile_free(names->blank);
	free(names->books);
	vec_free(&names->windows);
}

static void note_losses(struct watch_names *names)
{
	struct event_books *books = names->books;

	vec_for_each(event, &names->named->events) {
		for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
			books->most_lost[reason] = MAX(books->most_lost[reason], event->lost[reason]);
		books++;
	}
}

/* The builder's books run from the start. This leaves the part that no window has had. */
static void leave_new_books(struct profile *profile, struct event_books *books)
{
	vec_for_each(event, &profile->events) {
		struct profile_event before = MOVE_LEAVING(books->handed_out, *event);

		memcpy(books->handed_out.lost, books->most_lost, sizeof(books->most_lost));
		for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
			event->lost[reason] = books->most_lost[reason] - before.lost[reason];
		event->samples -= before.samples;
		event->period -= before.period;
		event->unfinished -= before.unfinished;
		event->due = event->due ? profile_event_whole(event) : 0;
		books++;
	}
}

static bool is_untouched(const struct profile *window)
{
	vec_for_each(event, &window->events)
		if (profile_event_whole(event))
			return false;
	return !window->rows.count && !window->branches.count;
}

void watch_names_hand_out(struct watch_names *names)
{
	builder_settle(names->builder, false);
	note_losses(names);
	AUTO(profile_free) struct profile *named = MOVE_LEAVING(names->named, watch_names_new_profile(names));

	builder_move(names->builder, names->named);
	names->renewed_at = clock_now();
	leave_new_books(named, names->books);
	vec_for_each(window, &names->windows) {
		/* The last to need it can have it, which spares `top` a copy of every address. */
		if (window == &vec_last(&names->windows) && is_untouched(*window) &&
		    profile_bytes(named) < names->window_limit / 2)
			*named = MOVE_LEAVING(**window, *named);
		else
			profile_merge_within(*window, named, names->window_limit);
	}
}

void watch_names_add(struct watch_names *names, batch_list *batches)
{
	builder_add(names->builder, batches);
	note_losses(names);
	if (profile_bytes(names->named) >= NAMES_BYTES || clock_now() - names->renewed_at >= NAMES_LIFETIME)
		watch_names_hand_out(names);
}

struct profile_event watch_names_totals(const struct watch_names *names)
{
	struct profile_event sum = { 0 };
	const struct event_books *books = names->books;

	vec_for_each(event, &names->named->events) {
		sum.samples += event->samples;
		sum.unfinished += event->unfinished;
		for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
			sum.lost[reason] += books->most_lost[reason];
		books++;
	}
	return sum;
}
