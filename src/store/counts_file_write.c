#include "event/attr.h"
#include "records/encode.h"
#include "records/tasks.h"
#include "store/counts_file.h"
#include "store/perfdata_features.h"
#include "store/perfdata_topology.h"

const u64 counts_file_views[] = {
	[PLACE_CPU] = 0,     [PLACE_MACHINE] = 1, [PLACE_SOCKET] = 2, [PLACE_DIE] = 3,
	[PLACE_CLUSTER] = 4, [PLACE_CACHE] = 5,	  [PLACE_CORE] = 6,   [PLACE_NODE] = 9
};

struct counts_writer {
	struct perfdata_header header;
	struct perfdata_writer *out;
	bool intervals;
	struct map index_of_cpu;
	size_t places;
	struct reading *totals; /* by event, then by place; the index plus 1 is the counter's id */
};

static void add_events(struct counts_writer *writer, const struct event_list *list)
{
	for (size_t i = 0; i < list->events.count; i++) {
		const struct event *event = &list->events.items[i];
		struct perfdata_event *stored = vec_extend(&writer->header.events, 1);

		stored->attr = (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
							 .config = PERF_COUNT_SW_DUMMY,
							 .sample_type = PERF_SAMPLE_IDENTIFIER };
		if (event->parts.count)
			stored->attr = attr_for_counting(list, i, 0, (struct attr_context){ 0 });
		stored->name = mem_string(event->name);
		stored->leader = event->leader;
		for (size_t place = 0; place < writer->places; place++)
			vec_push(&stored->ids, i * writer->places + place + 1);
	}
}

static void put_update(struct strbuf *out, u64 kind, u64 id, const void *value, size_t size)
{
	size_t start = encode_start(out, PERFDATA_EVENT_UPDATE, 0);

	encode_u64(out, kind);
	encode_u64(out, id);
	strbuf_add_bytes(out, value, size);
	encode_end(out, start);
}

static void put_u16(struct strbuf *out, int value)
{
	strbuf_add_bytes(out, &(u16){ value }, sizeof(u16));
}

static void put_maps(struct strbuf *out, const struct counts_file_plan *plan)
{
	int cpus = cpuset_count(&plan->cpus);
	size_t start = encode_start(out, PERFDATA_THREAD_MAP, 0);

	encode_u64(out, 1);
	encode_u64(out, cpus ? -1 : plan->pid);
	strbuf_repeat(out, 0, COMM_SIZE);
	encode_end(out, start);

	start = encode_start(out, PERFDATA_CPU_MAP, 0);
	put_u16(out, CPU_MAP_LIST);
	put_u16(out, MAX(cpus, 1));
	cpuset_for_each(cpu, &plan->cpus)
		put_u16(out, cpu);
	if (!cpus)
		put_u16(out, -1);
	encode_end(out, start);
}

static void put_config(struct strbuf *out, const struct counts_file_plan *plan)
{
	const u64 terms[TERM_COUNT] = { [TERM_VIEW] = counts_file_views[plan->view],
					[TERM_INTERVAL] = plan->interval_ms,
					[TERM_SCALE] = true };
	size_t start = encode_start(out, PERFDATA_STAT_CONFIG, 0);

	encode_u64(out, TERM_COUNT);
	for (size_t term = 0; term < TERM_COUNT; term++) {
		encode_u64(out, term);
		encode_u64(out, terms[term]);
	}
	encode_end(out, start);
}

struct error *counts_writer_open(struct perfdata_destination destination, const struct counts_file_plan *plan,
				 const struct event_list *events, char **argv, struct counts_writer **out)
{
	struct counts_writer *writer = *out = NEW(struct counts_writer);
	AUTO_STRBUF struct strbuf records = { 0 };

	cpuset_for_each(cpu, &plan->cpus)
		map_insert(&writer->index_of_cpu, cpu)->number = writer->places++;
	writer->places = MAX(writer->places, 1);
	writer->intervals = plan->interval_ms;
	writer->totals = NEW_ARRAY(struct reading, writer->places * events->events.count);
	add_events(writer, events);
	perfdata_add_machine(&writer->header, argv);
	perfdata_add_nodes_and_caches(&writer->header);
	strbuf_extend(&writer->header.features[FEATURE_STAT], 0);
	TRY(perfdata_add_tracing(&writer->header));
	TRY(perfdata_writer_open(destination, &writer->header, &writer->out));
	for (size_t i = 0; i < events->events.count; i++) {
		const struct event *event = &events->events.items[i];

		put_update(&records, UPDATE_UNIT, i * writer->places + 1, event->unit,
			   strlen(event->unit) + 1);
		put_update(&records, UPDATE_SCALE, i * writer->places + 1, &event->scale,
			   sizeof(event->scale));
	}
	put_maps(&records, plan);
	put_config(&records, plan);
	return perfdata_write(writer->out, records.text, records.length);
}

static void put_count(struct counts_writer *writer, size_t event, int cpu, const struct count *count,
		      struct strbuf *out)
{
	const struct map_entry *place = map_find(&writer->index_of_cpu, cpu);
	size_t counter = event * writer->places + (place ? place->number : 0),
	       start = encode_start(out, PERFDATA_STAT, 0);
	struct reading *total = &writer->totals[counter];

	if (count->state == COUNT_MEASURED)
		*total = (struct reading){ total->value + count->raw.value,
					   total->enabled + count->raw.enabled,
					   total->running + count->raw.running };
	encode_u64(out, counter + 1);
	encode_u32(out, place ? cpu : -1);
	encode_u32(out, 0);
	strbuf_add_bytes(out, total, sizeof(*total));
	encode_end(out, start);
}

struct error *counts_writer_add(struct counts_writer *writer, const struct counts *counts, u64 timestamp_ns)
{
	AUTO_STRBUF struct strbuf records = { 0 };

	vec_for_each(row, &counts->rows) {
		for (size_t event = 0; event < counts->events->events.count; event++)
			if ((*row)->values[event].state == COUNT_MEASURED ||
			    (*row)->values[event].state == COUNT_NOT_COUNTED)
				put_count(writer, event, (*row)->owner.place.cpu, &(*row)->values[event],
					  &records);
	}
	size_t start = encode_start(&records, PERFDATA_STAT_ROUND, 0);

	encode_u64(&records, writer->intervals ? ROUND_INTERVAL : ROUND_FINAL);
	encode_u64(&records, timestamp_ns);
	encode_end(&records, start);
	return perfdata_write(writer->out, records.text, records.length)
		       ?: perfdata_writer_flush(writer->out);
}

struct error *counts_writer_finish(struct counts_writer *writer)
{
	return perfdata_writer_finish(writer->out);
}

void counts_writer_free(struct counts_writer *writer)
{
	if (!writer)
		return;
	perfdata_writer_free(writer->out);
	perfdata_header_free(&writer->header);
	map_free(&writer->index_of_cpu);
	free(writer->totals);
	free(writer);
}
