/*
 * Writes a recording with known contents to standard output, for tests of `report`.
 *
 *   make_profile ROWS   a compiler's, with that many distinct stacks of about 100 frames
 *   make_profile        from lines such as these on standard input:
 *
 *     EVENT SAMPLES PERIOD OUTERMOST;...;LEAF [KEY=VALUE]...
 *     lost EVENT SAMPLES
 *
 * Tabs part the words. A frame is FUNCTION, or FUNCTION@FILE.
 */
#include "store/pprof.h"
#include "tests/unit/made_up_profile.h"
#include "tests/unit/seeded_profile.h"

static u32 parse_frame(struct profile *profile, char *text)
{
	const char *name = strsep(&text, "@");
	u32 frame = made_up_frame(profile, name);

	if (!text)
		return frame;
	struct profile_frame model = profile->frames.items[frame];

	frame = profile_frame(
		profile,
		profile_file(profile, &(struct profile_file){ .path = profile_string(profile, text) }),
		model.offset, 0);
	profile->frames.items[frame].function = model.function;
	return frame;
}

static struct label parse_label(struct profile *profile, char *text)
{
	u32 key = profile_string(profile, strsep(&text, "="));
	u64 number;

	return text_to_u64(text, &number) ? label_number(key, number) : label_text(profile, key, text);
}

static void add_row(struct profile *profile, const strvec *words)
{
	AUTO_VEC VEC(struct label) labels = { 0 };
	AUTO_STRVEC strvec frames = { 0 };
	u32 stack = 0;

	strvec_split(&frames, words->items[3], ";");
	vec_for_each(frame, &frames)
		stack = profile_stack_push(profile, stack, parse_frame(profile, *frame));
	for (size_t i = 4; i < words->count; i++)
		vec_push(&labels, parse_label(profile, words->items[i]));
	profile_add(profile, stack, profile_labels(profile, labels.items, labels.count),
		    made_up_event(profile, words->items[0]), strtoull(words->items[1], NULL, 10),
		    strtoull(words->items[2], NULL, 10));
}

static void read_rows(struct profile *profile)
{
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, stdin) > 0) {
		AUTO_STRVEC strvec words = { 0 };

		strvec_split(&words, line, "\t\n");
		if (words.count > 3) {
			add_row(profile, &words);
		} else if (words.count == 3) {
			u32 event = made_up_event(profile, words.items[1]);

			profile->events.items[event].lost[LOSS_RING_FULL] =
				strtoull(words.items[2], NULL, 10);
		}
	}
}

int main(int argc, char **argv)
{
	AUTO(profile_free) struct profile *profile = profile_new();
	AUTO_STRBUF struct strbuf file = { 0 };

	if (argc > 1) {
		made_up_event(profile, "cpu-clock");
		seeded_fill(profile, strtoull(argv[1], NULL, 10), 20000, 100);
	} else {
		read_rows(profile);
	}
	pprof_encode(profile, PPROF_QUICK, &file);
	return fwrite(file.text, 1, file.length, stdout) != file.length;
}
