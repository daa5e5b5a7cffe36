#include "out/script_frames.h"

enum {
	NAMES_KEPT = 1 << 18
};

static void start_over(struct script_frames *frames)
{
	batch_free(MOVE_LEAVING(frames->batch, batch_new()));
	profile_free(MOVE_LEAVING(frames->namer.profile, profile_new()));
	frames->numbers.count = 0;
}

void script_frames_init(struct script_frames *frames, const struct script_style *style)
{
	bool lines = style->inlines || script_fields_named(&style->fields) & FIELD_SRCLINE;

	*frames = (struct script_frames){ .lookup = { .files.symfs = style->replay.symfs,
						      .named = true,
						      .lines = lines,
						      .inlines = style->inlines } };
	start_over(frames);
}

void script_frames_free(struct script_frames *frames)
{
	batch_free(frames->batch);
	vec_free(&frames->numbers);
	namer_free(&frames->namer);
	profile_free(frames->namer.profile);
}

/* Lines are looked up for the frames that rows use. */
static void look_up_lines(struct script_frames *frames, const u32 *numbers, size_t count)
{
	struct profile *profile = frames->namer.profile;

	profile->rows.count = 0;
	for (size_t i = 0; i < count; i++)
		vec_push(&profile->rows,
			 (struct profile_row){ .stack = profile_stack_push(profile, 0, numbers[i]) });
	profile_lookup(profile, &frames->lookup);
}

void script_frames_name(struct script_frames *frames)
{
	size_t named = frames->numbers.count, added = frames->batch->frames.count - named;
	const u32 *first_added = vec_extend(&frames->numbers, added);

	namer_name_from(&frames->namer, frames->batch, named, frames->numbers.items);
	namer_retry(&frames->namer, true);
	if (frames->lookup.lines && added)
		look_up_lines(frames, first_added, added);
}

void script_frames_trim(struct script_frames *frames)
{
	if (frames->numbers.count + frames->namer.profile->label_sets.keys.count > NAMES_KEPT)
		start_over(frames);
}
