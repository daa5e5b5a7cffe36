/*
 * Writes a history as one run of `tally serve` would, but at any time and pace.
 *
 *   make_history BASE [SIZE [AGE]]
 *
 * Each line of standard input adds a profile: START SECONDS RECORDING [SAMPLES]. START is in seconds since
 * 1970. With SAMPLES, that many are drawn from the recording's, and its tasks get new ids.
 */
#include "base/clock.h"
#include "base/text.h"
#include "cli/units.h"
#include "model/merge.h"
#include "store/history_writer.h"
#include "store/load.h"
#include "tests/unit/random.h"

struct source {
	char *path;
	struct profile *profile;
};

static void renumber_tasks(struct profile *profile, u64 shift)
{
	vec_for_each(row, &profile->rows) {
		size_t count;
		const struct label *old = profile_label_set(profile, row->labels, &count);
		AUTO_FREE struct label *labels = mem_copy(old, count * sizeof(*old));

		for (size_t i = 0; i < count; i++)
			labels[i].value +=
				labels[i].key == LABEL_PID || labels[i].key == LABEL_TID ? shift : 0;
		row->labels = profile_labels(profile, labels, count);
	}
}

static void draw(struct profile *into, const struct profile *from, u64 samples)
{
	AUTO_VEC VEC(struct profile_row) all = { 0 };
	struct profile drawn = *from;

	vec_for_each(row, &from->rows)
		for (u64 i = 0; i < row->samples; i++)
			vec_push(&all, (struct profile_row){ row->stack, row->labels, row->event, 1,
							     row->period / row->samples });
	for (drawn.rows.count = 0; drawn.rows.count < MIN(samples, all.count); drawn.rows.count++) {
		struct profile_row *next = &all.items[drawn.rows.count];
		struct profile_row *chosen = next + random_below(all.count - drawn.rows.count);

		*next = MOVE_LEAVING(*chosen, *next);
	}
	drawn.rows.items = all.items;
	profile_merge(into, &drawn);
	renumber_tasks(into, random_below(1 << 22));
}

static struct error *add(struct history_writer *writer, struct source *source, const strvec *words)
{
	AUTO(profile_free) struct profile *profile = profile_new();

	if (!source->path || !text_equal(source->path, words->items[2])) {
		free(MOVE_LEAVING(source->path, mem_string(words->items[2])));
		profile_free(MOVE(source->profile));
		TRY(load_profile(source->path, true, NULL, &source->profile));
	}
	if (words->count > 3)
		draw(profile, source->profile, strtoull(words->items[3], NULL, 10));
	else
		profile_merge(profile, source->profile);
	profile->start_time = strtoull(words->items[0], NULL, 10) * NS_PER_SECOND;
	profile->duration = strtoull(words->items[1], NULL, 10) * NS_PER_SECOND;
	return history_writer_add(writer, profile);
}

static bool report(struct error *err)
{
	if (err)
		error_print(err);
	error_free(err);
	return err;
}

int main(int argc, char **argv)
{
	struct history_plan plan = { argv[1], argc > 2 ? units_bytes(argv[2]) : 0,
				     argc > 3 ? units_ns(argv[3]) : 0 };
	AUTO(history_writer_close) struct history_writer *writer = NULL;
	struct source source = { 0 };
	bool failed = false;
	char line[4096];

	if (report(history_writer_open(&plan, &writer)))
		return 1;
	while (fgets(line, sizeof(line), stdin)) {
		AUTO_STRVEC strvec words = { 0 };

		strvec_split(&words, line, " \n");
		failed |= words.count < 3 || report(add(writer, &source, &words));
	}
	free(source.path);
	profile_free(source.profile);
	return failed;
}
