#include "store/perfdata_profile.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "model/sort_key.h"
#include "records/batch_contents.h"
#include "records/branch.h"
#include "records/builder.h"
#include "records/sample.h"
#include "store/access_labels.h"
#include "store/sample_labels.h"

#define DEFAULT_TIME_QUANTUM (100 * NS_PER_MS)

enum {
	/* Each batch costs a pass over the symbols of its files, and holds its rows beside the profile's. */
	LEAST_BATCH_ROWS = 1 << 15
};

struct summing {
	struct replay *replay;
	struct profile *profile;
	struct batch *batch;
	struct sample_labels labels;
	struct access_labels *accesses;
	bool keeps_cpus, keeps_branches, keeps_blocks;
	strvec advice;
};

static void summing_free(struct summing *summing)
{
	batch_free(summing->batch);
	sample_labels_free(&summing->labels);
	access_labels_free(summing->accesses);
	strvec_free(&summing->advice);
	profile_free(summing->profile);
	replay_free(summing->replay);
}

/* A pipe can bring more events at any time, and a builder is for a fixed set of them. */
static void add_batch(struct summing *summing)
{
	perfdata_header_describe(&summing->replay->file->header, summing->profile);
	AUTO(builder_free) struct builder *builder = builder_new(summing->profile, summing->replay->dsos);
	AUTO_VEC batch_list batches = { 0 };

	batch_seal(summing->batch, summing->replay->machine);
	vec_push(&batches, MOVE_LEAVING(summing->batch, batch_new()));
	builder_add(builder, &batches);
	builder_settle(builder, true);
	vec_for_each(advice, builder_advice(builder))
		if (!strvec_has(&summing->advice, *advice))
			vec_push(&summing->advice, mem_string(*advice));
}

static struct error *add_sample(void *context, const struct record *record)
{
	struct summing *summing = context;
	struct replay *replay = summing->replay;
	struct sample_stacks stacks;

	sample_find_stacks(replay->machine, record, replay->now, &stacks);
	sample_start_at_ip(record, &stacks);
	struct batch_sample sample = sample_describe(record, replay->now, &stacks);

	if (!summing->keeps_cpus)
		sample.cpu = -1;
	if (summing->labels.keys)
		sample_labels_add(&summing->labels, record, &sample);
	access_labels_add(summing->accesses, record, &sample);
	if (summing->keeps_branches)
		branches_of_sample(summing->batch, replay->machine, &sample, record, summing->keeps_blocks);
	batch_count(summing->batch, batch_row(summing->batch, replay->machine, &sample), record->event, 1,
		    record->sample.period, replay->now);
	if (summing->batch->rows.count > LEAST_BATCH_ROWS + summing->profile->rows.count / 4)
		add_batch(summing);
	return NULL;
}

static struct error *follow(void *context, const struct record *record, struct cursor bytes)
{
	access_labels_follow(((struct summing *)context)->accesses, record);
	return NULL;
}

static bool needs_cpus(const struct profile_wishes *wishes)
{
	return !wishes->keys || (wishes->replay.filter && wishes->replay.filter->cpus.count) ||
	       sort_keys_read(wishes->keys, "cpu");
}

static void close_books(struct summing *summing)
{
	for (size_t i = 0; i < summing->profile->events.count; i++) {
		struct profile_event *event = &summing->profile->events.items[i];

		for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
			event->lost[reason] = replay_lost(summing->replay, i, reason);
		event->has_stacks |= event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
	}
}

struct error *perfdata_profile(struct perfdata *file, const struct profile_wishes *wishes,
			       struct profile **out)
{
	AUTO_VALUE(summing_free)
	struct summing summing = {
		.profile = profile_new(),
		.batch = batch_new(),
		.labels = { &file->header, wishes->keys, wishes->default_keys,
			    wishes->time_quantum ?: DEFAULT_TIME_QUANTUM },
		.keeps_cpus = needs_cpus(wishes),
		.keeps_branches = wishes->branches,
		.keeps_blocks = !wishes->no_blocks,
	};

	TRY(replay_new(file, &wishes->replay, &summing.replay));
	summing.accesses = access_labels_new(summing.replay, wishes->keys);
	TRY(replay_run(
		summing.replay,
		&(struct replay_sink){ .sample = add_sample, .side_band = follow, .context = &summing }));
	if (!file->header.events.count)
		return error_new(ENODATA, "%s describes no event", file->name);
	add_batch(&summing);
	close_books(&summing);
	sample_labels_describe(&summing.labels, summing.profile);
	vec_for_each(advice, &summing.advice)
		log_note("%s", *advice);
	profile_shrink(summing.profile);
	*out = MOVE(summing.profile);
	return NULL;
}
