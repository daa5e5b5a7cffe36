#include <math.h>

#include "base/text.h"
#include "records/tasks.h"
#include "store/counts_file.h"

/* Rows times events, and counters: far above 8,192 CPUs with 1,000 events. */
enum {
	MOST_COUNTS = 1 << 24
};

struct stored_event {
	cpu_list cpus; /* its own, as an uncore event has; empty if they are the recording's */
	bool was_counted;
};

static enum event_tool tool_named(const char *name)
{
	static const char *const names[] = { [EVENT_TOOL_DURATION_TIME] = "duration_time",
					     [EVENT_TOOL_USER_TIME] = "user_time",
					     [EVENT_TOOL_SYSTEM_TIME] = "system_time" };

	for (size_t tool = EVENT_TOOL_DURATION_TIME; tool < ARRAY_SIZE(names); tool++)
		if (text_equal(name, names[tool]))
			return tool;
	return EVENT_TOOL_NONE;
}

/* A pipe's events come as records, before any count. */
static void take_new_events(struct counts_reader *reader)
{
	while (!reader->has_begun && reader->events.events.count < reader->file->header.events.count) {
		const struct perfdata_event *stored =
			&reader->file->header.events.items[reader->events.events.count];
		struct event *event = vec_extend(&reader->events.events, 1);

		*event = (struct event){ .unit = mem_string(""), .scale = 1 };
		vec_push(&event->parts, (struct event_part){ .pmu = mem_string(""), .attr = stored->attr });
		(void)vec_extend(&reader->stored, 1);
	}
}

static void add_masked_cpus(struct cursor *in, cpu_list *cpus)
{
	u16 words = cursor_u16(in), word_bytes = cursor_u16(in);

	cursor_take(in, word_bytes == sizeof(u64) ? sizeof(u32) : 0);
	for (int word = 0; word < words && !in->failed; word++) {
		u64 bits = word_bytes == sizeof(u64) ? cursor_u64(in) : cursor_u32(in);

		for (; bits; bits &= bits - 1)
			vec_push(cpus, word * MIN(word_bytes, 8) * 8 + __builtin_ctzll(bits));
	}
}

/* -1 stands for any CPU. */
static void read_cpu_map(struct cursor *in, cpu_list *cpus)
{
	u16 form = cursor_u16(in);

	cpus->count = 0;
	if (form == CPU_MAP_MASK) {
		add_masked_cpus(in, cpus);
	} else if (form == CPU_MAP_LIST) {
		for (u16 left = cursor_u16(in); left && !in->failed; left--)
			vec_push(cpus, (s16)cursor_u16(in));
	} else {
		if (cursor_u8(in))
			vec_push(cpus, -1);
		cursor_u8(in);
		for (int cpu = cursor_u16(in), last = cursor_u16(in); cpu <= last; cpu++)
			vec_push(cpus, cpu);
	}
	vec_for_each(cpu, cpus)
		in->failed |= *cpu < -1 || *cpu >= CPUSET_LIMIT;
}

static void read_thread_map(struct counts_reader *reader, struct cursor *in)
{
	reader->threads.count = 0;
	for (u64 left = cursor_u64(in); left && !in->failed; left--) {
		vec_push(&reader->threads, (int)cursor_u64(in));
		cursor_take(in, COMM_SIZE);
	}
}

/* The index of the event that the next id belongs to. */
static size_t take_event(const struct counts_reader *reader, struct cursor *in)
{
	const struct map_entry *event = map_find(&reader->file->header.formats.by_id, cursor_u64(in));

	in->failed |= !event || event->number >= reader->events.events.count;
	return in->failed ? 0 : event->number;
}

static void read_update(struct counts_reader *reader, struct cursor *in)
{
	u64 kind = cursor_u64(in);
	size_t index = take_event(reader, in);

	if (in->failed)
		return;
	struct event *event = &reader->events.events.items[index];

	if (kind == UPDATE_UNIT) {
		free(MOVE_LEAVING(event->unit, mem_string(cursor_string(in))));
	} else if (kind == UPDATE_SCALE) {
		memcpy(&event->scale, &(u64){ cursor_u64(in) }, sizeof(event->scale));
		in->failed |= !isfinite(event->scale) || event->scale < 0;
	} else if (kind == UPDATE_CPUS) {
		read_cpu_map(in, &reader->stored.items[index].cpus);
	}
}

static void read_config(struct counts_reader *reader, struct cursor *in)
{
	for (u64 left = cursor_u64(in); left && !in->failed; left--) {
		u64 term = cursor_u64(in), value = cursor_u64(in);

		if (term == TERM_INTERVAL)
			reader->plan.interval_ms = value;
		/* The file does not hold clusters. */
		for (size_t view = 0; term == TERM_VIEW && view < ARRAY_SIZE(counts_file_views); view++)
			if (counts_file_views[view] == value && view != PLACE_CLUSTER)
				reader->plan.view = view;
	}
}

/* By now the events have their names. */
static void begin(struct counts_reader *reader)
{
	reader->has_begun = true;
	for (size_t i = 0; i < reader->events.events.count; i++) {
		struct event *event = &reader->events.events.items[i];

		event->name = mem_string(reader->file->header.events.items[i].name);
		event->leader = reader->file->header.events.items[i].leader;
		event->tool = tool_named(event->name);
		if (event->tool)
			free(event->parts.items[--event->parts.count].pmu);
	}
}

/* A CPU gets its row with its first count, so one that was offline has none. */
static struct counts_row *row_of(struct counts_reader *reader, int cpu)
{
	struct map_entry *entry = map_insert(&reader->rows, cpu);

	if (!entry->pointer) {
		struct counts_row *row = counts_add_row(
			&reader->counts,
			&(struct owner){
				.place = { .kind = cpu < 0 ? PLACE_MACHINE : PLACE_CPU, .cpu = MAX(cpu, 0) },
				.place_cpus = 1 });

		row->order = 0;
		entry->pointer = row;
		if (cpu >= 0)
			cpuset_add(&reader->plan.cpus, cpu);
	}
	return entry->pointer;
}

/*
 * Before Linux 5.17, perf wrote a CPU's index in the map, not its number. The first count then has index 0.
 */
static int cpu_of(struct counts_reader *reader, const struct stored_event *stored, u32 written)
{
	const cpu_list *all = &reader->cpu_list, *own = stored->cpus.count ? &stored->cpus : all;

	if (!all->count || all->items[0] < 0)
		return -1;
	if (!reader->totals.count)
		reader->cpus_are_indexes = written == 0 && own->items[0] != 0;
	return reader->cpus_are_indexes && written < own->count ? own->items[written] : (int)written;
}

static void read_count(struct counts_reader *reader, struct cursor *in)
{
	size_t event = take_event(reader, in);
	u32 written_cpu = cursor_u32(in), thread = cursor_u32(in);
	struct reading now = { .value = cursor_u64(in) };

	now.enabled = cursor_u64(in);
	now.running = cursor_u64(in);
	int cpu = in->failed ? -1 : cpu_of(reader, &reader->stored.items[event], written_cpu);

	in->failed |= cpu < -1 || cpu >= CPUSET_LIMIT || reader->totals.count > MOST_COUNTS ||
		      reader->round.count > MOST_COUNTS ||
		      reader->rows.count * reader->stored.count > MOST_COUNTS;
	if (in->failed)
		return;
	u32 counter = intern_bytes(&reader->counters, (u64[]){ event, (u64)written_cpu << 32 | thread },
				   2 * sizeof(u64));
	struct reading *before = counter < reader->totals.count ? &reader->totals.items[counter]
								: vec_extend(&reader->totals, 1);
	struct reading added = { now.value - before->value, now.enabled - before->enabled,
				 now.running - before->running };

	count_add(&row_of(reader, cpu)->values[event], added);
	*before = now;
	vec_push(&reader->round,
		 (struct stored_count){ event, cpu,
					thread < reader->threads.count ? reader->threads.items[thread] : -1,
					added });
	reader->stored.items[event].was_counted = true;
}

static void end_round(struct counts_reader *reader, struct cursor *in)
{
	cursor_u64(in);
	u64 time = cursor_u64(in);

	reader->counts.elapsed_ns = time - MIN(time, reader->timestamp_ns);
	reader->timestamp_ns = time;
	if (!reader->counts.rows.count)
		row_of(reader, -1);
	vec_for_each(row, &reader->counts.rows)
		for (size_t event = 0; event < reader->stored.count; event++)
			if (!reader->stored.items[event].was_counted)
				(*row)->values[event].state = COUNT_NOT_SUPPORTED;
	counts_sort(&reader->counts);
}

static void read_record(struct counts_reader *reader, u32 type, struct cursor *in)
{
	take_new_events(reader);
	if (!reader->has_begun && (type == PERFDATA_STAT || type == PERFDATA_STAT_ROUND))
		begin(reader);
	if (type == PERFDATA_EVENT_UPDATE)
		read_update(reader, in);
	else if (type == PERFDATA_CPU_MAP)
		read_cpu_map(in, &reader->cpu_list);
	else if (type == PERFDATA_THREAD_MAP)
		read_thread_map(reader, in);
	else if (type == PERFDATA_STAT_CONFIG)
		read_config(reader, in);
	else if (type == PERFDATA_STAT)
		read_count(reader, in);
	else if (type == PERFDATA_STAT_ROUND)
		end_round(reader, in);
}

struct error *counts_reader_next(struct counts_reader *reader, bool *more)
{
	struct perfdata_record record;

	reader->counts.events = &reader->events;
	counts_reset(&reader->counts);
	reader->round.count = 0;
	do {
		TRY(perfdata_next(reader->file, &record));
		*more = record.bytes;
		if (!*more)
			return NULL;
		struct cursor body = perfdata_body(reader->file, &record);

		read_record(reader, record.type, &body);
		if (body.failed)
			return error_new(EBADMSG, "the %s record at offset %llu is malformed",
					 perfdata_type_name(record.type), record.offset);
	} while (record.type != PERFDATA_STAT_ROUND);
	return NULL;
}

void counts_reader_free(struct counts_reader *reader)
{
	counts_free(&reader->counts);
	event_list_free(&reader->events);
	vec_for_each(stored, &reader->stored)
		vec_free(&stored->cpus);
	vec_free(&reader->stored);
	vec_free(&reader->cpu_list);
	vec_free(&reader->threads);
	vec_free(&reader->round);
	vec_free(&reader->totals);
	intern_free(&reader->counters);
	map_free(&reader->rows);
}
