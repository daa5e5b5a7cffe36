#include "model/recent.h"

#include "model/merge.h"

enum {
	LEAST_BYTES_TO_COMPACT = 1 << 20
};

static void free_samples(struct profile *profile)
{
	vec_free(&profile->rows);
	vec_free(&profile->branches);
	vec_free(&profile->events);
	id_table_free(&profile->row_ids);
	id_table_free(&profile->branch_ids);
	profile->start_time = profile->duration = 0;
}

/* `to` must have none of its own. */
static void lend_samples(struct profile *to, const struct profile *from)
{
	to->rows = from->rows;
	to->branches = from->branches;
	to->events = from->events;
	to->start_time = from->start_time;
	to->duration = from->duration;
}

/* Gives the profile's samples, in the numbers of `names`. */
static struct profile take_in(struct profile *names, const struct profile *profile)
{
	const struct profile none = { 0 };
	struct profile part = { 0 };

	free_samples(names);
	profile_merge(names, profile);
	lend_samples(&part, names);
	lend_samples(names, &none);
	return part;
}

/* Leaves behind the names and stacks that only dropped parts used. */
static void compact(struct recent *recent)
{
	AUTO(profile_free) struct profile *old = MOVE_LEAVING(recent->names, profile_new());

	profile_shrink(old);
	vec_for_each(part, &recent->parts) {
		lend_samples(old, part);
		*part = take_in(recent->names, old);
		free_samples(old);
	}
	recent->live_bytes = profile_bytes(recent->names);
}

void recent_add(struct recent *recent, const struct profile *profile, size_t kept)
{
	struct profile *oldest = recent->parts.items;
	bool drops = recent->parts.count > kept;

	while (recent->parts.count > kept) {
		free_samples(oldest);
		memmove(oldest, oldest + 1, --recent->parts.count * sizeof(*oldest));
	}
	recent->names = recent->names ?: profile_new();
	free_samples(recent->names);
	if (!drops)
		recent->live_bytes = profile_bytes(recent->names);
	else if (profile_bytes(recent->names) > MAX(recent->live_bytes * 3 / 2, LEAST_BYTES_TO_COMPACT))
		compact(recent);
	vec_push(&recent->parts, take_in(recent->names, profile));
}

static void add_books(struct profile_event *sum, const struct profile_event *part)
{
	sum->has_stacks |= part->has_stacks;
	sum->due += part->due;
	sum->samples += part->samples;
	sum->period += part->period;
	sum->unfinished += part->unfinished;
	for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
		sum->lost[reason] += part->lost[reason];
}

struct profile *recent_sum(struct recent *recent)
{
	struct profile *sum = recent->names;

	free_samples(sum);
	sum->start_time = recent->parts.items[0].start_time;
	vec_for_each(part, &recent->parts) {
		sum->duration += part->duration;
		vec_for_each(row, &part->rows)
			vec_push(&sum->rows, *row);
		vec_for_each(branch, &part->branches)
			vec_push(&sum->branches, *branch);
		for (size_t event = 0; event < part->events.count; event++) {
			if (event < sum->events.count)
				add_books(&sum->events.items[event], &part->events.items[event]);
			else
				vec_push(&sum->events, part->events.items[event]);
		}
	}
	return sum;
}

void recent_free(struct recent *recent)
{
	vec_for_each(part, &recent->parts)
		free_samples(part);
	vec_free(&recent->parts);
	profile_free(MOVE(recent->names));
}
