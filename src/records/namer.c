#include "records/namer.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "sym/demangle.h"
#include "sym/kernel.h"

/* Named frames have their function as their generation; this keeps unnamed ones apart from those. */
#define UNNAMED_GENERATION (1U << 31)

struct span {
	u64 first, last;
};

/* A place in a dso, in a third of the room that it takes with its answer. */
struct asked {
	u64 offset;
	struct span when;
	u32 frame; /* that the answer is for */
};

typedef VEC(struct asked) asked_list;

struct unnamed_jit {
	struct dso *dso;
	s32 pid;
	asked_list questions; /* for frames of the profile */
};

/* What one call of dso_name() has said, in the profile's terms. */
struct answers {
	struct profile *profile;
	struct place *places; /* by question */
	struct intern strings;
	struct map functions; /* for demangle_function() */
};

static struct answers ask(struct profile *profile, struct dso *dso, const asked_list *list)
{
	struct answers answers = { .profile = profile, .places = NEW_ARRAY(struct place, list->count) };

	vec_for_each(asked, list)
		answers.places[asked - list->items] = (struct place){ .offset = asked->offset,
								      .first_time = asked->when.first,
								      .last_time = asked->when.last };
	if (list->count)
		dso_name(dso, answers.places, list->count, &answers.strings);
	return answers;
}

static void answers_free(struct answers *answers)
{
	free(answers->places);
	intern_free(&answers->strings);
	map_free(&answers->functions);
}

/* `shift` turns the place's offsets into those of the frame. */
static u32 function_of(struct answers *answers, const struct place *place, u64 shift)
{
	if (!place->name && !place->size)
		return 0;
	return demangle_function(answers->profile, &answers->functions, place->name, place->start + shift);
}

static u32 file_of(struct profile *profile, const char *path, const struct build_id *id, enum cpumode mode)
{
	struct profile_file file = { .path = profile_string(profile, path), .cpumode = mode };

	if (id->size)
		file.build_id = profile_string(profile, build_id_format(id).text);
	return profile_file(profile, &file);
}

static void advise(struct namer *namer, const char *advice)
{
	if (advice && !strvec_has(&namer->advice, advice))
		vec_push(&namer->advice, mem_string(advice));
}

/* An offset in a file always means the same, so only frames that have no name yet are asked about. */
static void name_in_file(struct namer *namer, struct dso *dso, bool main, const asked_list *list,
			 u32 *numbers)
{
	struct profile *profile = namer->profile;
	AUTO_VEC asked_list open = { 0 };
	u32 file = file_of(profile, dso_path(dso), dso_id(dso), CPUMODE_USER);
	size_t earlier = profile->frames.count;

	if (main)
		profile->main_file = file;
	vec_for_each(asked, list) {
		size_t known = profile->frames.count;
		u32 frame = numbers[asked->frame] =
			profile_frame(profile, file, asked->offset, dso_variant(dso));

		if (frame == known || (frame < earlier && !profile->frames.items[frame].function))
			vec_push(&open, (struct asked){ .offset = asked->offset, .frame = frame });
	}
	AUTO_VALUE(answers_free) struct answers answers = ask(profile, dso, &open);

	for (size_t i = 0; i < open.count; i++)
		profile->frames.items[open.items[i].frame].function =
			function_of(&answers, &answers.places[i], 0);
}

static void ask_again_later(struct namer *namer, const struct batch_code *code, struct asked asked)
{
	struct map_entry *entry = map_insert(&namer->unnamed_jit, code->dso_number);
	struct unnamed_jit *jit = entry->pointer;

	if (!jit) {
		entry->pointer = jit = NEW(struct unnamed_jit);
		jit->dso = dso_hold(code->dso);
		jit->pid = code->pid;
	}
	vec_push(&jit->questions, asked);
}

/* In the kernel and in JIT code, an address can mean something else each time. */
static void name_by_time(struct namer *namer, const struct batch_code *code, const asked_list *list,
			 u32 *numbers)
{
	struct profile *profile = namer->profile;
	AUTO_VALUE(answers_free) struct answers answers = ask(profile, code->dso, list);
	bool is_jit = batch_code_is_jit(code);

	vec_for_each(asked, list) {
		const struct place *place = &answers.places[asked - list->items];
		u32 function = function_of(&answers, place, place->object_offset - place->offset);
		u32 file = file_of(profile, place->object, &place->object_id, code->mode);
		size_t known = profile->frames.count;
		u32 frame = profile_frame(profile, file, place->object_offset,
					  function ?: UNNAMED_GENERATION | code->dso_number);

		numbers[asked->frame] = frame;
		if (function)
			profile->frames.items[frame].function = function;
		else if (is_jit && frame == known && !place->ambiguous)
			ask_again_later(namer, code, (struct asked){ asked->offset, asked->when, frame });
	}
	if (!is_jit)
		advise(namer, kernel_advice(code->dso));
}

static void name_unknown(struct profile *profile, enum cpumode mode, const asked_list *list, u32 *numbers)
{
	u32 file = profile_file(profile, &(struct profile_file){ .cpumode = mode });

	vec_for_each(asked, list)
		numbers[asked->frame] = profile_frame(profile, file, asked->offset, 0);
}

static void widen(struct span *span, u64 first, u64 last)
{
	span->first = span->last ? MIN(span->first, first) : first;
	span->last = MAX(span->last, last);
}

/* When each of the batch's frames ran. The caller frees the array. */
static struct span *time_frames(const struct batch *batch)
{
	struct span *spans = NEW_ARRAY(struct span, batch->frames.count);

	vec_for_each(row, &batch->rows) {
		const struct interned *stack = &batch->stacks.keys.items[row->stack];
		const u32 *frames = stack->bytes;

		for (size_t i = 0; i < stack->size / sizeof(u32); i++)
			widen(&spans[frames[i]], row->first_time, row->last_time);
	}
	vec_for_each(branch, &batch->branches) {
		widen(&spans[branch->taken.from], branch->first_time, branch->last_time);
		widen(&spans[branch->taken.to], branch->first_time, branch->last_time);
		if (branch->taken.start)
			widen(&spans[branch->taken.start - 1], branch->first_time, branch->last_time);
	}
	return spans;
}

/* All that is asked of one dso. */
struct group {
	const struct batch_code *code;
	asked_list questions;
};

struct groups {
	VEC(struct group) list;
	struct map by_dso; /* an index in `list`, plus 1 */
};

static size_t group_of(struct groups *groups, const struct batch_code *code)
{
	struct map_entry *entry = map_insert(&groups->by_dso, (u64)code->mode << 32 | code->dso_number);

	if (!entry->number) {
		vec_push(&groups->list, (struct group){ .code = code });
		entry->number = groups->list.count;
	}
	return entry->number - 1;
}

static void add_to_group(struct groups *groups, const struct batch *batch, u32 index, struct span span,
			 u32 number)
{
	const struct batch_frame *frame = &batch->frames.items[index];
	size_t group = group_of(groups, &batch->codes.items[frame->code]);

	vec_push(&groups->list.items[group].questions, (struct asked){ frame->offset, span, number });
}

/* `first` is the number that its first frame is to go by. */
static void add_to_groups(struct groups *groups, const struct batch *batch, u32 first)
{
	AUTO_FREE struct span *spans = time_frames(batch);

	for (u32 i = 0; i < batch->frames.count; i++)
		add_to_group(groups, batch, i, spans[i], first + i);
}

static void name_group(struct namer *namer, struct group *group, u32 *numbers)
{
	const struct batch_code *code = group->code;
	u64 cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (!code->dso)
		name_unknown(namer->profile, code->mode, &group->questions, numbers);
	else if (dso_kind(code->dso) == DSO_FILE)
		name_in_file(namer, code->dso, code->main, &group->questions, numbers);
	else
		name_by_time(namer, code, &group->questions, numbers);
	if (batch_code_is_jit(code))
		namer->jit_cost += clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
	vec_free(&group->questions);
}

/* Frees the groups. */
static void name_groups(struct namer *namer, struct groups *groups, u32 *numbers)
{
	namer->jit_cost = 0;
	vec_for_each(group, &groups->list)
		name_group(namer, group, numbers);
	vec_free(&groups->list);
	map_free(&groups->by_dso);
}

u32 *namer_name(struct namer *namer, const batch_list *batches)
{
	struct groups groups = { 0 };
	u32 frames = 0;

	vec_for_each(batch, batches) {
		add_to_groups(&groups, *batch, frames);
		frames += (*batch)->frames.count;
	}
	u32 *numbers = NEW_ARRAY(u32, frames);

	name_groups(namer, &groups, numbers);
	return numbers;
}

void namer_name_from(struct namer *namer, const struct batch *batch, u32 first, u32 *numbers)
{
	struct groups groups = { 0 };

	for (u32 i = first; i < batch->frames.count; i++)
		add_to_group(&groups, batch, i,
			     (struct span){ batch->first_times.items[i], batch->first_times.items[i] }, i);
	name_groups(namer, &groups, numbers);
}

u32 namer_name_before(struct namer *namer, const struct batch *batch, u32 frame)
{
	const struct batch_frame *after = &batch->frames.items[frame];
	AUTO_VEC asked_list asked = { 0 };
	u32 number = 0;

	vec_push(&asked, (struct asked){ .offset = after->offset - 1 });
	name_by_time(namer, &batch->codes.items[after->code], &asked, &number);
	return number;
}

static void retry(struct profile *profile, struct unnamed_jit *jit)
{
	AUTO_VEC asked_list list = MOVE_LEAVING(jit->questions, (asked_list){ 0 });
	AUTO_VALUE(answers_free) struct answers answers = ask(profile, jit->dso, &list);

	vec_for_each(asked, &list) {
		const struct place *place = &answers.places[asked - list.items];

		if (place->name)
			profile->frames.items[asked->frame].function = function_of(&answers, place, 0);
		else
			vec_push(&jit->questions, *asked);
	}
}

static void unnamed_jit_free(struct unnamed_jit *jit)
{
	vec_free(&jit->questions);
	dso_release(jit->dso);
	free(jit);
}

void namer_retry(struct namer *namer, bool last)
{
	AUTO_MAP struct map waiting = MOVE_LEAVING(namer->unnamed_jit, (struct map){ 0 });

	map_for_each(entry, &waiting) {
		struct unnamed_jit *jit = entry->pointer;
		bool last_chance = last || (kill(jit->pid, 0) && errno == ESRCH);

		retry(namer->profile, jit);
		if (jit->questions.count && !last_chance) {
			map_put(&namer->unnamed_jit, entry->key, jit);
			continue;
		}
		if (jit->questions.count)
			advise(namer, dso_jit_advice(jit->dso));
		unnamed_jit_free(jit);
	}
}

void namer_free(struct namer *namer)
{
	map_for_each(entry, &namer->unnamed_jit)
		unnamed_jit_free(entry->pointer);
	map_free(&namer->unnamed_jit);
	strvec_free(&namer->advice);
}
