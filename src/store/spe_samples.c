#include "store/spe_samples.h"

#include "base/log.h"
#include "store/spe_queues.h"

/* Far above the kernel's ids. */
#define FIRST_ID (1ULL << 62)

enum selection {
	BY_EVENT,
	ACCESSES,
	ALL
};

static const struct made_event {
	char letter;
	const char *name;
	enum selection selection;
	enum spe_event event;
} made_events[] = {
	{ 'f', "l1d-miss", .event = SPE_L1D_REFILL },
	{ 'f', "l1d-access", .event = SPE_L1D_ACCESS },
	{ 'm', "llc-miss", .event = SPE_LLC_MISS },
	{ 'm', "llc-access", .event = SPE_LLC_ACCESS },
	{ 't', "tlb-miss", .event = SPE_TLB_WALK },
	{ 't', "tlb-access", .event = SPE_TLB_ACCESS },
	{ 'b', "branch-miss", .event = SPE_MISPREDICTED },
	{ 'a', "remote-access", .event = SPE_REMOTE_ACCESS },
	{ 'M', "memory", .selection = ACCESSES },
	{ 'i', "instructions", .selection = ALL },
};

struct spe_samples {
	struct perfdata *file;
	struct tasks *tasks;
	const struct itrace_options *options;
	struct spe_queues queues;
	VEC(const struct made_event *) events; /* in the header from `first_event` on */
	size_t first_event;
	u64 midr;
	struct map running;   /* by CPU: the thread */
	struct map countdown; /* by CPU: the records since its last sample of instructions */
	u64 truncations, collisions;
};

struct spe_samples *spe_samples_new(struct perfdata *file, struct tasks *tasks,
				    const struct itrace_options *options)
{
	struct spe_samples *samples = NEW(struct spe_samples);

	*samples = (struct spe_samples){ .file = file, .tasks = tasks, .options = options };
	return samples;
}

void spe_samples_free(struct spe_samples *samples)
{
	if (!samples)
		return;
	spe_queues_free(&samples->queues);
	vec_free(&samples->events);
	map_free(&samples->running);
	map_free(&samples->countdown);
	free(samples);
}

bool spe_samples_expected(const struct spe_samples *samples)
{
	return samples->events.count;
}

static struct error *add_event(struct spe_samples *samples, const struct made_event *made, u64 traced_fields)
{
	struct perfdata_header *header = &samples->file->header;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = made->selection == ALL ? PERF_COUNT_HW_INSTRUCTIONS : 0,
		.sample_period = made->selection == ALL ? samples->options->period : 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_ADDR |
			       PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT |
			       (traced_fields & (PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PHYS_ADDR)),
	};
	u64 id = FIRST_ID + samples->events.count;

	TRY(perfdata_header_add_event(header, cursor_over(&attr, sizeof(attr)),
				      cursor_over(&id, sizeof(id))));
	free(MOVE_LEAVING(vec_last(&header->events).name, mem_string(made->name)));
	vec_last(&header->events).is_named = true;
	vec_push(&samples->events, made);
	return NULL;
}

static struct error *add_events(struct spe_samples *samples, struct cursor info)
{
	const struct perfdata_header *header = &samples->file->header;
	const char *letters = samples->options->letters;
	u32 kind = cursor_u32(&info);
	u64 fields = 0;

	if (kind != TRACE_ARM_SPE || header->formats.swap || samples->events.count)
		return NULL;
	vec_for_each(event, &header->events)
		fields |= event->attr.sample_type;
	samples->first_event = header->events.count;
	for (const struct made_event *made = made_events; made < made_events + ARRAY_SIZE(made_events);
	     made++)
		if (*letters ? strchr(letters, made->letter) != NULL : made->selection != ALL)
			TRY(add_event(samples, made, fields));
	return NULL;
}

struct error *spe_samples_read(struct spe_samples *samples, const struct perfdata_record *record, u64 latest)
{
	struct cursor body = perfdata_body(samples->file, record);
	size_t size = MIN(cursor_left(&body), sizeof(samples->queues.clock));

	if (record->type == PERFDATA_TIME_CONV)
		memcpy(&samples->queues.clock, cursor_take(&body, size), size);
	if (record->type == PERFDATA_AUXTRACE_INFO)
		return add_events(samples, body);
	if (record->type != PERFDATA_AUXTRACE || !samples->events.count)
		return NULL;
	samples->midr = strtoull(perfdata_feature_text(&samples->file->header, FEATURE_CPUID), NULL, 16);
	return spe_queues_add(&samples->queues, samples->file, record, latest);
}

void spe_samples_follow(struct spe_samples *samples, const struct record *record, struct cursor bytes)
{
	bool goes_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;

	if (!samples->events.count)
		return;
	cursor_seek(&bytes, sizeof(struct perf_event_header));
	if (record->type == PERF_RECORD_AUX) {
		samples->truncations += (record->aux_flags & PERF_AUX_FLAG_TRUNCATED) != 0;
		samples->collisions += (record->aux_flags & PERF_AUX_FLAG_COLLISION) != 0;
	} else if (record->type == PERF_RECORD_ITRACE_START ||
		   (record->type == PERF_RECORD_SWITCH_CPU_WIDE && goes_out)) {
		cursor_u32(&bytes); /* the process */
		map_insert(&samples->running, record->cpu)->number = cursor_u32(&bytes);
	} else if ((record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) &&
		   !goes_out) {
		map_insert(&samples->running, record->cpu)->number = record->tid;
	}
}

static s32 thread_of(const struct spe_samples *samples, const struct spe_operation_at *at)
{
	const struct map_entry *running = at->cpu < 0 ? NULL : map_find(&samples->running, at->cpu);

	if (at->record.has_context)
		return (s32)at->record.context;
	return running ? (s32)running->number : at->tid;
}

static bool selects(struct spe_samples *samples, const struct made_event *made,
		    const struct spe_operation_at *at)
{
	if (made->selection == ALL)
		return ++map_insert(&samples->countdown, at->cpu)->number % samples->options->period == 0;
	if (made->selection == ACCESSES)
		return at->record.operation == SPE_LOAD || at->record.operation == SPE_STORE;
	return at->record.events & made->event;
}

static struct error *give_samples(struct spe_samples *samples, const struct spe_operation_at *at,
				  spe_sample_sink *sink, void *context)
{
	const struct spe_record *operation = &at->record;
	s32 tid = thread_of(samples, at);
	struct record record = {
		.type = PERF_RECORD_SAMPLE,
		.misc = (s64)operation->pc < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		.time = at->time,
		.pid = tasks_pid(samples->tasks, tid),
		.tid = tid,
		.cpu = at->cpu,
		.sample = { .ip = operation->pc,
			    .address = operation->operation == SPE_BRANCH ? operation->target
									  : operation->address,
			    .physical_address = operation->physical_address,
			    .weight = operation->latency,
			    .data_source = spe_data_source(operation, samples->midr),
			    .simd = spe_simd(operation) },
	};

	for (size_t i = 0; i < samples->events.count; i++) {
		if (!selects(samples, samples->events.items[i], at))
			continue;
		record.event = samples->first_event + i;
		record.id = FIRST_ID + i;
		record.sample.period = samples->file->header.events.items[record.event].attr.sample_period;
		TRY(sink(context, &record));
	}
	return NULL;
}

struct error *spe_samples_play(struct spe_samples *samples, u64 until, spe_sample_sink *sink, void *context)
{
	struct spe_operation_at at;

	while (samples->events.count && spe_queues_take(&samples->queues, until, &at))
		TRY(give_samples(samples, &at, sink, context));
	return NULL;
}

void spe_samples_note_gaps(const struct spe_samples *samples)
{
	const char *name = samples->file->name;

	if (spe_queues_damaged(&samples->queues))
		log_note("%s has %llu damaged SPE records; they are skipped", name,
			 spe_queues_damaged(&samples->queues));
	if (samples->truncations)
		log_note("the trace's ring was full %llu times, so %s lacks some samples",
			 samples->truncations, name);
	if (samples->collisions)
		log_note("SPE dropped samples that overlapped others in %llu parts of %s; record with a "
			 "longer period (-c)",
			 samples->collisions, name);
}
