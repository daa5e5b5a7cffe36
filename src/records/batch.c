#include "records/backlog.h"
#include "records/batch_contents.h"
#include "records/machine.h"

/* JIT code can move at any time, so its frames are told apart by time, in steps of about 130 ms. */
enum {
	JIT_TIME_SHIFT = 27
};

struct batch *batch_new(void)
{
	struct batch *batch = NEW(struct batch);

	intern_string(&batch->strings, "");
	return batch;
}

void batch_free(struct batch *batch)
{
	if (!batch)
		return;
	if (batch->backlog)
		batch->backlog->bytes -= batch->backlog_bytes;
	vec_for_each(code, &batch->codes)
		dso_release(code->dso);
	intern_free(&batch->strings);
	intern_free(&batch->stacks);
	intern_free(&batch->label_sets);
	vec_free(&batch->codes);
	vec_free(&batch->frames);
	vec_free(&batch->first_times);
	vec_free(&batch->rows);
	vec_free(&batch->counts);
	vec_free(&batch->branches);
	vec_free(&batch->cgroups);
	vec_free(&batch->books);
	id_table_free(&batch->code_ids);
	id_table_free(&batch->frame_ids);
	id_table_free(&batch->row_ids);
	id_table_free(&batch->count_ids);
	id_table_free(&batch->branch_ids);
	id_table_free(&batch->cgroup_ids);
	vec_free(&batch->stack);
	strbuf_free(&batch->labels);
	free(batch);
}

void batch_list_free(batch_list *list)
{
	vec_for_each(batch, list)
		batch_free(*batch);
	vec_free(list);
}

static u32 add_code(struct batch *batch, struct batch_code code)
{
	size_t known = batch->codes.count;

	code.dso_number = code.dso ? dso_number(code.dso) : 0;
	u32 number = id_table_intern(&batch->code_ids, &batch->codes, &code, 2 * sizeof(u32));

	if (number == known && code.dso)
		dso_hold(code.dso);
	batch->codes.items[number].main |= code.main;
	return number;
}

static u32 add_unknown_code(struct batch *batch, enum cpumode mode)
{
	u32 *known = &batch->unknown_codes[mode];

	*known = *known ?: 1 + add_code(batch, (struct batch_code){ .generation = mode, .mode = mode });
	return *known - 1;
}

static u32 add_mapped_code(struct batch *batch, struct process *process, struct mapping *mapping, u64 time)
{
	return add_code(batch, (struct batch_code){
				       .dso = process_dso(process, mapping),
				       .generation = mapping->image->anonymous ? time >> JIT_TIME_SHIFT : 0,
				       .pid = process->pid,
				       .main = mapping->image->main });
}

static u32 add_kernel_code(struct batch *batch, const struct machine *machine)
{
	return add_code(batch, (struct batch_code){ .dso = machine->kernel,
						    .generation = machine->kernel_generation,
						    .mode = CPUMODE_KERNEL });
}

static u32 add_frame(struct batch *batch, u32 code, u64 offset)
{
	struct batch_frame frame = { offset, code };

	return id_table_intern(&batch->frame_ids, &batch->frames, &frame, sizeof(offset) + sizeof(code));
}

static void push_frame(struct batch *batch, u32 code, u64 offset)
{
	u32 number = add_frame(batch, code, offset);

	vec_push(&batch->stack, number);
}

struct batch_locator batch_locator(struct batch *batch, const struct machine *machine,
				   const struct batch_sample *sample)
{
	return (struct batch_locator){ batch, machine,
				       tasks_process(machine->tasks, sample->pid, sample->time),
				       .time = sample->time };
}

static void find_code(struct batch_locator *locator, u64 address)
{
	struct process *process = locator->process;
	struct mapping *mapping =
		process && (s64)address >= 0 ? process_mapping(process, address, locator->time) : NULL;

	locator->start = locator->size = locator->shift = 0;
	if (mapping) {
		locator->code = add_mapped_code(locator->batch, process, mapping, locator->time);
		locator->start = mapping->start;
		locator->size = mapping->end - mapping->start;
		locator->shift = mapping_offset(mapping, 0);
	} else if ((s64)address < 0) {
		locator->code = add_kernel_code(locator->batch, locator->machine);
		locator->start = locator->size = 1ULL << 63;
	} else {
		locator->code = add_unknown_code(locator->batch, CPUMODE_USER);
	}
}

u32 batch_locate(struct batch_locator *locator, u64 address)
{
	if (address - locator->start >= locator->size)
		find_code(locator, address);
	return add_frame(locator->batch, locator->code, address + locator->shift);
}

static void push_kernel_frames(struct batch *batch, const struct machine *machine,
			       const struct batch_sample *sample)
{
	u32 code = sample->foreign_mode ? add_unknown_code(batch, sample->foreign_mode)
					: add_kernel_code(batch, machine);

	for (size_t i = 0; i < sample->kernel_depth; i++)
		push_frame(batch, code, sample->kernel_frames[i]);
}

/* False if the stack had to be cut. Without `keeps_unknown`, all unmapped addresses are one frame. */
static bool push_user_frames(struct batch *batch, const struct machine *machine,
			     const struct batch_sample *sample, bool keeps_unknown)
{
	struct tasks *tasks = machine->tasks;
	struct process *process = tasks_process(tasks, sample->pid, sample->time);
	struct mapping *mapping = NULL;
	u32 code = 0;

	for (size_t i = 0; i < sample->user_depth; i++) {
		u64 address = sample->user_frames[i];

		if (process && (!mapping || address < mapping->start || address >= mapping->end)) {
			mapping = i ? process_mapping(process, address, sample->time)
				    : tasks_leaf_mapping(tasks, process, address, sample->time);
			code = mapping ? add_mapped_code(batch, process, mapping, sample->time) : 0;
		}
		if (mapping)
			push_frame(batch, code, mapping_offset(mapping, address));
		else if (i && machine->live)
			return false;
		else
			push_frame(batch, add_unknown_code(batch, CPUMODE_USER),
				   keeps_unknown ? address + (i > 0) : 0);
	}
	return true;
}

static bool push_frames(struct batch *batch, const struct machine *machine, const struct batch_sample *sample,
			bool keeps_unknown)
{
	vec_reserve(&batch->stack, sample->kernel_depth + sample->user_depth);
	batch->stack.count = 0;
	if (sample->kernel_depth)
		push_kernel_frames(batch, machine, sample);
	return !sample->user_depth || push_user_frames(batch, machine, sample, keeps_unknown);
}

struct batch_cgroup *batch_cgroup(struct batch *batch, u64 id)
{
	struct batch_cgroup cgroup = { .id = id };
	u32 number = id_table_intern(&batch->cgroup_ids, &batch->cgroups, &cgroup, sizeof(id));

	return &batch->cgroups.items[number];
}

u32 batch_label_set(struct batch *batch, struct machine *machine, const struct batch_sample *sample,
		    const char *unfinished)
{
	struct batch_labels labels = { sample->cgroup,
				       sample->pid,
				       sample->tid,
				       sample->cpu,
				       unfinished ? intern_string(&batch->strings, unfinished) : 0,
				       "" };
	size_t known = batch->label_sets.keys.count;

	if (sample->comm)
		memcpy(labels.comm, sample->comm, strnlen(sample->comm, COMM_SIZE - 1));
	else
		machine_comm(machine, sample->pid, sample->tid, sample->time, labels.comm);
	strbuf_truncate(&batch->labels, 0);
	strbuf_add_bytes(&batch->labels, &labels, sizeof(labels));
	for (size_t i = 0; i < sample->label_count; i++) {
		const struct batch_label *given = &sample->labels[i];
		struct batch_further_label label = { intern_string(&batch->strings, given->key), !given->text,
						     given->number };

		if (given->text)
			label.value = intern_string(&batch->strings, given->text);
		strbuf_add_bytes(&batch->labels, &label, sizeof(label));
	}
	u32 number = intern_bytes(&batch->label_sets, batch->labels.text, batch->labels.length);

	if (number == known && sample->cgroup &&
	    !MOVE_LEAVING(batch_cgroup(batch, sample->cgroup)->time, sample->time))
		cgroup_names_get(machine->cgroups, sample->cgroup, sample->time);
	return number;
}

u32 batch_row(struct batch *batch, struct machine *machine, const struct batch_sample *sample)
{
	const char *unfinished = sample->unfinished;
	struct batch_row row = { .first_time = sample->time, .last_time = sample->time };

	if (!push_frames(batch, machine, sample, true))
		unfinished = unwind_result_text(UNWIND_BROKEN);
	row.stack = intern_bytes(&batch->stacks, batch->stack.items, batch->stack.count * sizeof(u32));
	row.labels = batch_label_set(batch, machine, sample, unfinished);
	u32 number = id_table_intern(&batch->row_ids, &batch->rows, &row, 2 * sizeof(u32));

	batch->rows.items[number].first_time = MIN(batch->rows.items[number].first_time, sample->time);
	return number;
}

void batch_count(struct batch *batch, u32 row, size_t event, u64 samples, u64 period, u64 last_time)
{
	struct batch_count count = { .row = row, .event = event };
	u32 number = id_table_intern(&batch->count_ids, &batch->counts, &count, 2 * sizeof(u32));

	batch->counts.items[number].samples += samples;
	batch->counts.items[number].period += period;
	batch->rows.items[row].last_time = MAX(batch->rows.items[row].last_time, last_time);
}

const u32 *batch_frames(struct batch *batch, struct machine *machine, const struct batch_sample *sample)
{
	push_frames(batch, machine, sample, false);
	while (batch->first_times.count < batch->frames.count)
		vec_push(&batch->first_times, sample->time);
	return batch->stack.items;
}

static struct batch_books *books_of(struct batch *batch, size_t event)
{
	if (event >= batch->books.count)
		vec_extend(&batch->books, event + 1 - batch->books.count);
	return &batch->books.items[event];
}

void batch_lose(struct batch *batch, size_t event, enum loss_reason reason, u64 samples)
{
	books_of(batch, event)->lost[reason] += samples;
}

void batch_skip(struct batch *batch, size_t event, u64 samples, u64 period)
{
	books_of(batch, event)->skipped_samples += samples;
	books_of(batch, event)->skipped_period += period;
}

void batch_expect(struct batch *batch, size_t event, u64 count, u64 counters)
{
	books_of(batch, event)->count += count;
	books_of(batch, event)->counters += counters;
}

void batch_inherit(struct batch *batch, size_t event, u64 counters)
{
	books_of(batch, event)->inherited += counters;
}

void batch_seal(struct batch *batch, struct machine *machine)
{
	vec_for_each(cgroup, &batch->cgroups) {
		const struct cgroup_name *name = cgroup_names_get(machine->cgroups, cgroup->id, cgroup->time);

		cgroup->path = intern_string(&batch->strings, name->path ?: "");
		cgroup->container = intern_string(&batch->strings, name->container ?: "");
	}
	batch->earliest_to_come = machine->forgotten;
}
