#include "model/annotation.h"

#include "model/branches.h"

struct gathering {
	struct listing *listing;
	struct map by_function; /* an index in `functions`, plus 1 */
};

static void add_weight(struct weight *sum, struct weight weight)
{
	sum->samples += weight.samples;
	sum->period += weight.period;
}

static u64 function_key(const struct profile *profile, u32 frame)
{
	return (u64)profile->frames.items[frame].file << 32 | profile->frames.items[frame].function;
}

static struct annotation *function_of(struct gathering *gathering, u32 frame)
{
	struct listing *listing = gathering->listing;
	struct map_entry *entry = map_insert(&gathering->by_function, function_key(listing->profile, frame));

	if (!entry->number) {
		vec_push(&listing->functions,
			 (struct annotation){ .frame = frame,
					      .columns = listing->events.count,
					      .totals = NEW_ARRAY(struct weight, listing->events.count) });
		entry->number = listing->functions.count;
	}
	return &listing->functions.items[entry->number - 1];
}

static void gather_hits(struct gathering *gathering, u32 column)
{
	const struct profile *profile = gathering->listing->profile;
	AUTO_FREE struct weight *by_frame = NEW_ARRAY(struct weight, profile->frames.count);

	vec_for_each(row, &profile->rows)
		if (row->event == gathering->listing->events.items[column])
			add_weight(&by_frame[profile->stacks.items[row->stack].frame],
				   (struct weight){ row->samples, row->period });
	for (u32 frame = 0; frame < profile->frames.count; frame++) {
		if (!by_frame[frame].samples && !by_frame[frame].period)
			continue;
		struct annotation *function = function_of(gathering, frame);

		vec_push(&function->hits,
			 (struct hit){ profile->frames.items[frame].offset, column, by_frame[frame] });
		add_weight(&function->totals[column], by_frame[frame]);
	}
}

static void gather_blocks(struct gathering *gathering, u32 event)
{
	const struct profile *profile = gathering->listing->profile;
	AUTO_VEC branch_blocks blocks = { 0 };

	branches_blocks(profile, event, &blocks);
	vec_for_each(block, &blocks) {
		if (function_key(profile, block->start) != function_key(profile, block->end))
			continue;
		struct annotation *function = function_of(gathering, block->end);

		vec_push(&function->blocks,
			 (struct annotated_block){ .start = profile->frames.items[block->start].offset,
						   .end = profile->frames.items[block->end].offset,
						   .runs = block->runs,
						   .mispredicted = block->mispredicted,
						   .timing = { block->timed_runs, block->cycles, 0 } });
	}
}

static int compare_blocks(const void *a, const void *b)
{
	const struct annotated_block *first = a, *second = b;

	return COMPARE(first->start, second->start) ?: COMPARE(first->end, second->end);
}

static void add_timing(struct timing *sum, const struct timing *timing)
{
	sum->runs += timing->runs;
	sum->cycles += timing->cycles;
	sum->instructions += timing->instructions;
}

/* Each event of the listing may have brought the same block. */
static void merge_blocks(struct annotation *function)
{
	size_t kept = 0;

	vec_sort(&function->blocks, compare_blocks);
	vec_for_each(block, &function->blocks) {
		struct annotated_block *last = kept ? &function->blocks.items[kept - 1] : NULL;

		if (last && !compare_blocks(last, block)) {
			last->runs += block->runs;
			last->mispredicted += block->mispredicted;
			add_timing(&last->timing, &block->timing);
		} else {
			function->blocks.items[kept++] = *block;
		}
	}
	function->blocks.count = kept;
}

static int compare_functions(const void *a, const void *b)
{
	const struct annotation *first = a, *second = b;

	return COMPARE(second->share, first->share) ?: COMPARE(first->frame, second->frame);
}

void annotation_free(struct annotation *function)
{
	annotation_empty(function);
	vec_free(&function->hits);
	vec_free(&function->blocks);
	free(function->totals);
}

void listing_fill(struct listing *listing, double least)
{
	struct gathering gathering = { .listing = listing };

	for (u32 column = 0; column < listing->events.count; column++) {
		gather_hits(&gathering, column);
		gather_blocks(&gathering, listing->events.items[column]);
	}
	map_free(&gathering.by_function);
	vec_for_each(function, &listing->functions) {
		merge_blocks(function);
		for (size_t column = 0; column < function->columns; column++)
			function->share =
				MAX(function->share, listing_share(listing, function, function->totals,
								   column, SHARE_GLOBAL_PERIOD));
	}
	vec_sort(&listing->functions, compare_functions);
	while (listing->functions.count && vec_last(&listing->functions).share < least)
		annotation_free(&listing->functions.items[--listing->functions.count]);
}

void listing_free(struct listing *listing)
{
	vec_for_each(function, &listing->functions)
		annotation_free(function);
	vec_free(&listing->functions);
	vec_free(&listing->events);
}

double listing_share(const struct listing *listing, const struct annotation *function,
		     const struct weight *row, size_t column, enum share_kind kind)
{
	const struct profile_event *event = &listing->profile->events.items[listing->events.items[column]];
	struct weight whole = kind == SHARE_LOCAL_PERIOD || kind == SHARE_LOCAL_HITS
				      ? function->totals[column]
				      : (struct weight){ event->samples, event->period };

	if (kind == SHARE_LOCAL_HITS || kind == SHARE_GLOBAL_HITS)
		return whole.samples ? 100.0 * (double)row[column].samples / (double)whole.samples : 0;
	return whole.period ? 100.0 * (double)row[column].period / (double)whole.period : 0;
}

u32 annotation_add_text(struct annotation *function, const char *text)
{
	size_t start = function->texts.length;

	if (!*text)
		return 0;
	strbuf_add_bytes(&function->texts, text, strlen(text) + 1);
	return start + 1;
}

static int compare_to_instruction(const void *address, const void *item)
{
	const struct instruction *instruction = item;
	u64 wanted = *(const u64 *)address;

	return wanted < instruction->address ? -1 : wanted - instruction->address >= instruction->size;
}

ssize_t annotation_find(const struct annotation *function, u64 address)
{
	const struct instruction *all = function->instructions.items;
	const struct instruction *found = all ? bsearch(&address, all, function->instructions.count,
							sizeof(*all), compare_to_instruction)
					      : NULL;

	return found ? found - all : -1;
}

static u64 address_of(const struct annotation *function, u64 offset)
{
	return function->instructions.items[0].address + offset - function->start;
}

static void settle_hits(struct annotation *function)
{
	function->weights = NEW_ARRAY(struct weight, function->instructions.count * function->columns);
	function->line_weights = NEW_ARRAY(struct weight, function->lines.count * function->columns);
	vec_for_each(hit, &function->hits) {
		ssize_t index = annotation_find(function, address_of(function, hit->offset));

		if (index < 0) {
			function->stray_samples += hit->weight.samples;
			continue;
		}
		u32 line = function->instructions.items[index].line;

		add_weight(&function->weights[index * function->columns + hit->column], hit->weight);
		if (line)
			add_weight(&function->line_weights[(line - 1) * function->columns + hit->column],
				   hit->weight);
	}
}

/* The index of the instruction that starts at `offset`, or -1. */
static ssize_t starting_at(const struct annotation *function, u64 offset)
{
	u64 address = address_of(function, offset);
	ssize_t index = annotation_find(function, address);

	return index >= 0 && function->instructions.items[index].address == address ? index : -1;
}

static void time_instructions(struct annotation *function, const struct annotated_block *block)
{
	function->timings =
		function->timings ?: NEW_ARRAY(struct instruction_timing, function->instructions.count);
	for (size_t i = block->first; i <= block->last; i++)
		add_timing(&function->timings[i].within, &block->timing);
	add_timing(&function->timings[block->last].ending, &block->timing);
}

/* A block that does not fit the instructions cannot have its length counted, and is dropped. */
static void settle_blocks(struct annotation *function)
{
	size_t kept = 0;

	vec_for_each(block, &function->blocks) {
		ssize_t first = starting_at(function, block->start), last = starting_at(function, block->end);

		if (first < 0 || last < first)
			continue;
		block->first = first;
		block->last = last;
		block->timing.instructions = block->timing.runs * (last - first + 1);
		if (block->timing.cycles)
			time_instructions(function, block);
		function->blocks.items[kept++] = *block;
	}
	function->blocks.count = kept;
}

void annotation_settle(struct annotation *function)
{
	settle_hits(function);
	settle_blocks(function);
}

ssize_t annotation_jump_target(const struct annotation *function, const struct instruction *instruction)
{
	return instruction->reference == REFERS_BY_JUMP ? annotation_find(function, instruction->target) : -1;
}

static void unsettle(struct annotation *function)
{
	free(MOVE(function->weights));
	free(MOVE(function->line_weights));
	free(MOVE(function->timings));
	function->stray_samples = 0;
}

void annotation_replace_samples(struct annotation *function, const struct annotation *sampled)
{
	unsettle(function);
	function->hits.count = function->blocks.count = 0;
	vec_for_each(hit, &sampled->hits)
		vec_push(&function->hits, *hit);
	vec_for_each(block, &sampled->blocks)
		vec_push(&function->blocks, *block);
	for (size_t column = 0; column < function->columns; column++)
		function->totals[column] = sampled->totals ? sampled->totals[column] : (struct weight){ 0 };
	if (function->instructions.count)
		annotation_settle(function);
}

void annotation_empty(struct annotation *function)
{
	unsettle(function);
	free(MOVE(function->missing));
	vec_free(&function->instructions);
	vec_free(&function->lines);
	strbuf_free(&function->texts);
}

void annotation_add_operands(const struct annotation *function, const struct instruction *instruction,
			     struct strbuf *out)
{
	bool is_data = instruction->reference == REFERS_TO_DATA;
	s64 distance = (s64)(instruction->target - instruction->address);

	strbuf_add(out, annotation_text(function, instruction->operands));
	if (!instruction->reference)
		return;
	if (!function->is_unplaced || instruction->target_name)
		strbuf_format(out, "%s%llx", is_data ? "  # " : "", instruction->target);
	else if (!is_data)
		strbuf_format(out, ".%c0x%llx", distance < 0 ? '-' : '+', llabs(distance));
	if (instruction->target_name)
		strbuf_format(out, " <%s>", annotation_text(function, instruction->target_name));
}
