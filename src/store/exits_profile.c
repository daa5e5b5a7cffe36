#include "store/exits_profile.h"

#include <math.h>

#include "base/text.h"

static struct label number_label(struct profile *profile, const char *key, const char *unit, u64 value)
{
	return (struct label){ profile_string(profile, key), profile_string(profile, unit), value };
}

struct profile *exits_to_profile(const struct exits *exits)
{
	struct profile *profile = profile_new();

	for (int kind = 0; kind < EXIT_KINDS; kind++) {
		profile_add_event(profile, exit_kind_names[kind], NULL);
		vec_last(&profile->events).unit = profile_string(profile, NANOSECONDS);
		vec_last(&profile->events).lost[LOSS_TABLE_FULL] = exits->lost[kind];
	}
	vec_for_each(row, &exits->rows) {
		u32 function = profile_function(profile, row->reason, NULL, 0);
		u32 frame = profile_frame(profile, 0, function, 0);
		struct label labels[] = {
			label_number(LABEL_PID, row->pid),
			number_label(profile, "vcpu", "vcpu", row->vcpu),
			number_label(profile, "timed", "count", row->times.timed),
			number_label(profile, "least", NANOSECONDS,
				     row->times.timed ? row->times.least_ns : 0),
			number_label(profile, "most", NANOSECONDS, row->times.most_ns),
			number_label(profile, "deviation", NANOSECONDS,
				     llround(exit_times_deviation(&row->times))),
		};

		profile->frames.items[frame].function = function;
		profile_add(profile, profile_stack(profile, &frame, 1),
			    profile_labels(profile, labels, ARRAY_SIZE(labels)), row->kind, row->times.count,
			    row->times.ns);
	}
	return profile;
}

static u64 number_of(struct profile *profile, const struct profile_row *row, const char *key)
{
	const struct label *label = profile_label(profile, row->labels, profile_string(profile, key));

	return label && label->unit ? label->value : 0;
}

struct error *exits_from_profile(struct profile *profile, struct exits *exits)
{
	for (size_t kind = 0; kind < EXIT_KINDS; kind++) {
		if (profile->events.count != EXIT_KINDS ||
		    !text_equal(profile_text(profile, profile->events.items[kind].name),
				exit_kind_names[kind]))
			return error_remedy(
				error_new(EINVAL, "it is not a recording of `tally kvm stat record`"),
				"`tally report` reads it.");
		exits->lost[kind] = profile_event_lost(&profile->events.items[kind]);
	}
	vec_for_each(stored, &profile->rows) {
		const struct profile_frame *frame =
			&profile->frames.items[profile->stacks.items[stored->stack].frame];
		struct exit_row row = {
			.kind = stored->event,
			.pid = number_of(profile, stored, "pid"),
			.vcpu = number_of(profile, stored, "vcpu"),
			.reason = profile_text(profile, profile->functions.items[frame->function].name),
			.times = { stored->samples, number_of(profile, stored, "timed"), stored->period,
				   number_of(profile, stored, "least"), number_of(profile, stored, "most"),
				   0 },
		};

		exit_times_set_deviation(&row.times, (double)number_of(profile, stored, "deviation"));
		exits_add(exits, &row);
	}
	return NULL;
}
