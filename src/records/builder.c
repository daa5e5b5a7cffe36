#include "records/builder.h"

#include "base/clock.h"
#include "event/sampling.h"
#include "model/branches.h"
#include "records/last_calls.h"
#include "sym/kernel.h"

/*
 * Naming JIT code reads the whole of a perf map, which can run to gigabytes. So that this takes at most one
 * part in this many of a CPU, batches wait and are named together.
 */
enum {
	JIT_NAMING_SHARE = 100
};

struct builder {
	struct profile *profile;
	struct dso *kernel;
	struct namer namer;
	struct batch_books *books; /* the sums so far, by event */
	batch_list waiting;
	u64 next_naming;
};

struct builder *builder_new(struct profile *profile, struct dsos *dsos)
{
	struct builder *builder = NEW(struct builder);

	*builder = (struct builder){ .profile = profile,
				     .kernel = dsos_kernel(dsos),
				     .namer.profile = profile,
				     .books = NEW_ARRAY(struct batch_books, profile->events.count) };
	return builder;
}

void builder_free(struct builder *builder)
{
	if (!builder)
		return;
	batch_list_free(&builder->waiting);
	namer_free(&builder->namer);
	dso_release(builder->kernel);
	free(builder->books);
	free(builder);
}

typedef VEC(struct label) label_list;

static void add_text(label_list *list, struct profile *profile, u32 key, const char *text)
{
	if (*text)
		vec_push(list, label_text(profile, key, text));
}

static void add_number(label_list *list, u32 key, s32 number)
{
	if (number >= 0)
		vec_push(list, label_number(key, number));
}

static u32 convert_labels(struct profile *profile, struct batch *batch, const struct interned *set)
{
	const struct batch_labels *labels = set->bytes;
	const struct intern *strings = &batch->strings;
	AUTO_VEC label_list list = { 0 };

	add_text(&list, profile, LABEL_COMM, labels->comm);
	add_number(&list, LABEL_PID, labels->pid);
	add_number(&list, LABEL_TID, labels->tid);
	add_number(&list, LABEL_CPU, labels->cpu);
	add_text(&list, profile, LABEL_UNFINISHED, intern_text(strings, labels->unfinished));
	if (labels->cgroup) {
		const struct batch_cgroup *cgroup = batch_cgroup(batch, labels->cgroup);

		add_text(&list, profile, LABEL_CGROUP, intern_text(strings, cgroup->path));
		add_text(&list, profile, LABEL_CONTAINER, intern_text(strings, cgroup->container));
	}
	for (size_t i = 0; i < (set->size - sizeof(*labels)) / sizeof(*labels->further); i++) {
		const struct batch_further_label *label = &labels->further[i];
		u32 key = profile_string(profile, intern_text(strings, label->key));

		if (label->is_number)
			vec_push(&list, label_number(key, label->value));
		else
			add_text(&list, profile, key, intern_text(strings, label->value));
	}
	return profile_labels(profile, list.items, list.count);
}

static u32 convert_stack(struct profile *profile, const struct interned *stack, struct last_calls *calls)
{
	size_t depth = stack->size / sizeof(u32);
	const u32 *frames = last_calls_stack(calls, stack->bytes, depth);
	u32 callers = 0;

	while (depth--)
		callers = profile_stack_push(profile, callers, frames[depth]);
	return callers;
}

static void add_branches(struct profile *profile, const struct batch *batch, const u32 *frames,
			 const u32 *labels)
{
	vec_for_each(branch, &batch->branches) {
		struct profile_branch taken = branch->taken;

		taken.start = taken.start ? frames[taken.start - 1] : 0;
		taken.from = frames[taken.from];
		taken.to = frames[taken.to];
		taken.labels = labels[taken.labels];
		branches_add(profile, &taken);
	}
}

static void add_rows(struct builder *builder, struct batch *batch, const u32 *frames)
{
	struct profile *profile = builder->profile;
	AUTO_VALUE(last_calls_free) struct last_calls calls = last_calls_of(&builder->namer, batch, frames);
	AUTO_FREE u32 *labels = NEW_ARRAY(u32, batch->label_sets.keys.count);
	AUTO_FREE u32 *stacks = NEW_ARRAY(u32, batch->stacks.keys.count);

	for (size_t i = 0; i < batch->label_sets.keys.count; i++)
		labels[i] = convert_labels(profile, batch, &batch->label_sets.keys.items[i]);
	for (size_t i = 0; i < batch->stacks.keys.count; i++)
		stacks[i] = convert_stack(profile, &batch->stacks.keys.items[i], &calls);
	add_branches(profile, batch, frames, labels);
	vec_for_each(count, &batch->counts) {
		const struct batch_row *row = &batch->rows.items[count->row];

		if (count->samples || count->period)
			profile_add(profile, stacks[row->stack], labels[row->labels], count->event,
				    count->samples, count->period);
	}
}

/*
 * What the event's count calls for beyond the samples that were taken or are known to be lost. A throttled
 * event does not count, and the period that each opened counter is in at the end is due no sample.
 */
static u64 estimate_missing(const struct profile_event *event, const struct batch_books *books)
{
	double taken = (double)(event->samples + books->skipped_samples);
	double taken_period = (double)(event->period + books->skipped_period);
	double period = taken_period ? taken_period / taken : (double)attr_fixed_period(&event->attr);

	if (!period || (!taken && !books->inherited))
		return 0;
	double missing = ((double)books->count - taken_period) / period - (double)books->counters;

	for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
		missing -= reason == LOSS_THROTTLED ? 0 : (double)books->lost[reason];
	return missing > 0 ? (u64)(missing * (taken ? (double)event->samples / taken : 1)) : 0;
}

static void balance(struct profile_event *event, struct batch_books *books, const struct batch_books *more)
{
	for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
		event->lost[reason] = books->lost[reason] += more->lost[reason];
	books->skipped_samples += more->skipped_samples;
	books->skipped_period += more->skipped_period;
	books->count += more->count;
	books->counters += more->counters;
	books->inherited += more->inherited;
	u64 missing = estimate_missing(event, books), unended = MIN(missing, books->inherited);

	event->lost[LOSS_UNENDED] += unended;
	event->lost[LOSS_SKIPPED] += missing - unended;
	event->due = books->count ? event->samples + profile_event_lost(event) : 0;
}

static void add_waiting(struct builder *builder)
{
	AUTO_FREE u32 *all_frames = namer_name(&builder->namer, &builder->waiting);
	const u32 *frames = all_frames;

	vec_for_each(each, &builder->waiting) {
		struct batch *batch = *each;

		add_rows(builder, batch, frames);
		frames += batch->frames.count;
		for (size_t i = 0; i < builder->profile->events.count; i++)
			balance(&builder->profile->events.items[i], &builder->books[i],
				i < batch->books.count ? &batch->books.items[i] : &(struct batch_books){ 0 });
		kernel_forget_before(builder->kernel, batch->earliest_to_come);
	}
	batch_list_free(&builder->waiting);
	builder->next_naming =
		MAX(builder->next_naming, clock_now() + JIT_NAMING_SHARE * builder->namer.jit_cost);
}

void builder_add(struct builder *builder, batch_list *batches)
{
	vec_for_each(batch, batches)
		vec_push(&builder->waiting, *batch);
	batches->count = 0;
	if (clock_now() >= builder->next_naming)
		add_waiting(builder);
}

void builder_settle(struct builder *builder, bool last)
{
	add_waiting(builder);
	namer_retry(&builder->namer, last);
}

void builder_move(struct builder *builder, struct profile *profile)
{
	const struct profile_event *old = builder->profile->events.items;

	vec_for_each(event, &profile->events) {
		event->due = old->due;
		event->samples = old->samples;
		event->period = old->period;
		event->unfinished = old++->unfinished;
	}
	strvec advice = MOVE_LEAVING(builder->namer.advice, (strvec){ 0 });

	namer_free(&builder->namer);
	builder->namer = (struct namer){ .profile = profile, .advice = advice };
	builder->profile = profile;
}

const strvec *builder_advice(const struct builder *builder)
{
	return &builder->namer.advice;
}
