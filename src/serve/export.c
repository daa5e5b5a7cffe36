#include "serve/export.h"

#include "model/merge.h"

static bool has_addresses(const struct profile *profile, u32 file)
{
	const struct profile_file *described = &profile->files.items[file];

	return !described->path || described->cpumode != CPUMODE_USER || profile_file_is_jit(profile, file);
}

/* Addresses become distances from the lowest one of their file, plus 1 since a start of 0 is unknown. */
static void hide_addresses(struct profile *profile)
{
	AUTO_FREE u64 *lowest = NEW_ARRAY(u64, profile->files.count);
	AUTO_FREE u64 *shifts = NEW_ARRAY(u64, profile->functions.count);

	vec_for_each(frame, &profile->frames) {
		u64 start = profile->functions.items[frame->function].start ?: frame->offset;

		if (start)
			lowest[frame->file] = MIN(lowest[frame->file] ?: start, start);
	}
	vec_for_each(frame, &profile->frames)
		if (frame->offset && has_addresses(profile, frame->file))
			frame->offset -= shifts[frame->function] = lowest[frame->file] - 1;
	vec_for_each(function, &profile->functions)
		if (function->start)
			function->start -= shifts[function - profile->functions.items];
}

struct profile *export_profile(struct profile *whole, const struct filter *filter)
{
	struct profile *part = profile_new();

	filter_rows_by_labels(filter, whole);
	profile_merge(part, whole);
	for (u32 event = 0; event < part->events.count; event++) {
		part->events.items[event].left_out = profile_left_out(whole, event);
		part->events.items[event].due = whole->events.items[event].due;
	}
	hide_addresses(part);
	return part;
}
