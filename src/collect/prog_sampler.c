#include "collect/prog_sampler.h"

#include <sched.h>

#include "base/clock.h"
#include "base/log.h"
#include "collect/prog_arch.h"
#include "collect/prog_events.h"
#include "collect/ring_set.h"
#include "event/sampling.h"

enum {
	FREQUENCY = 997, /* a prime, so that it does not keep step with a timer's work */
	STACK_DEPTH = 48,
	RING_BYTES = 256 << 10,
	LEAST_RING_BYTES = 32 << 10,
};

struct owned_range {
	u64 start, end;
	u32 prog_id;
};

struct prog_sampler {
	struct count_rows *rows;
	struct event_list clock; /* what stands in for run-time */
	struct event_list list;	 /* borrows from the request's, index for index, but has no groups */
	bool *not_opened;
	struct prog_events events;
	struct ring_set rings;
	VEC(struct owned_range) ranges;
	bool unsorted;

	/* Since the last read. */
	struct map index; /* into `samples`, by key_of() */
	VEC(struct prog_samples) samples;
	struct prog_samples *everywhere; /* by event */
	u64 taken, lost;
};

DEFINE_AUTO(struct prog_sampler, prog_sampler_close)

static u64 key_of(u32 prog_id, size_t place, size_t event)
{
	return (u64)prog_id << 32 | place << 16 | event;
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct owned_range *)a)->start, ((const struct owned_range *)b)->start);
}

static const struct owned_range *innermost_program(const struct prog_sampler *sampler,
						   const struct record *record)
{
	for (size_t i = 0; i < record->sample.chain.count; i++) {
		u64 address = record_word(record, record->sample.chain, i);
		size_t before = vec_count_up_to(&sampler->ranges, start, address);

		if (before && address < sampler->ranges.items[before - 1].end)
			return &sampler->ranges.items[before - 1];
	}
	return NULL;
}

static void add_sample(struct prog_samples *samples, double period)
{
	samples->sum += period;
	samples->squares += period * period;
	samples->count++;
}

static void take_sample(struct prog_sampler *sampler, const struct record *record)
{
	if (MOVE_LEAVING(sampler->unsorted, false))
		vec_sort(&sampler->ranges, compare_ranges);
	const struct owned_range *range = innermost_program(sampler, record);

	sampler->taken++;
	add_sample(&sampler->everywhere[record->event], (double)record->sample.period);
	if (!range)
		return;
	struct map_entry *entry = map_insert(
		&sampler->index,
		key_of(range->prog_id, count_rows_place(sampler->rows, record->cpu), record->event));

	if (!entry->number) {
		vec_extend(&sampler->samples, 1);
		entry->number = sampler->samples.count;
	}
	add_sample(&sampler->samples.items[entry->number - 1], (double)record->sample.period);
}

static void take_record(void *context, enum ring_kind kind, const struct record *record)
{
	struct prog_sampler *sampler = context;

	if (record->type == PERF_RECORD_SAMPLE)
		take_sample(sampler, record);
	else if (record->type == PERF_RECORD_LOST)
		sampler->lost += record->lost;
}

/* A sampling program would never run inside a tracing one, so the samples come out through a ring. */
static struct perf_event_attr make_attr(const struct event_set_plan *plan, size_t event, size_t part)
{
	struct perf_event_attr attr =
		attr_for_sampling(plan->events, event, part, plan->context, &(struct sampling_options){ 0 });

	attr.freq = 1;
	attr.sample_freq = MIN((u64)FREQUENCY, sampling_top_rate());
	attr.sample_type |= PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
	attr.sample_max_stack = STACK_DEPTH;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.exclude_user = attr.exclude_callchain_user = 1;
	return attr;
}

static struct error *bind_cpu(void *context, int cpu, const struct event_set *set)
{
	struct prog_sampler *sampler = context;

	vec_for_each(open, &set->events)
		if (open->fd >= 0)
			TRY(ring_set_add_event(&sampler->rings, RING_SAMPLES, cpu, open->fd, open->event));
	return NULL;
}

/* Some PMUs count but cannot sample. */
static bool can_sample(struct prog_sampler *sampler, size_t index)
{
	const struct event *event = &sampler->list.events.items[index];
	struct event_set_plan plan = {
		.events = &sampler->list, .first = index, .end = index + 1, .sampling_attr = make_attr
	};
	AUTO_VALUE(event_set_close) struct event_set set = { 0 };

	if (!event->parts.count || event->parts.items[0].uncore)
		return false;
	if (event_is_software(event))
		return true;
	AUTO(error_free)
	struct error *err =
		event_set_open(&set, &plan, (struct event_site){ .pid = -1, .cpu = sched_getcpu() });

	if (err)
		log_verbose("%s", err->message);
	return !err;
}

static void choose_events(struct prog_sampler *sampler)
{
	const struct event_list *asked = sampler->rows->request->events;

	sampler->not_opened = NEW_ARRAY(bool, asked->events.count + 1);
	sampler->everywhere = NEW_ARRAY(struct prog_samples, asked->events.count + 1);
	for (size_t i = 0; i < asked->events.count; i++) {
		const struct event *event = &asked->events.items[i];
		struct perf_event_attr attr = { 0 };

		vec_push(&sampler->list.events,
			 event->tool == EVENT_TOOL_RUN_TIME ? sampler->clock.events.items[0] : *event);
		vec_last(&sampler->list.events).leader = i;
		/* So that opening it changes nothing of what is borrowed. */
		vec_last(&sampler->list.events).has_privilege_modifier = true;
		sampler->not_opened[i] = !can_sample(sampler, i);
		if (!sampler->not_opened[i])
			attr = make_attr(&(struct event_set_plan){ .events = &sampler->list }, i, 0);
		attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
		record_formats_add(&sampler->rings.formats, &attr, i);
	}
}

struct error *prog_sampler_open(struct count_rows *rows, struct prog_sampler **out)
{
	AUTO(prog_sampler_close) struct prog_sampler *sampler = NEW(struct prog_sampler);
	struct cpuset online;

	sampler->rows = rows;
	sampler->rings = (struct ring_set){
		.loop = rows->request->loop, .sink = take_record, .context = sampler, .clock = CLOCK_MONOTONIC
	};
	TRY(target_online_cpus(rows->request->target, &online));
	TRY(ring_set_open(&sampler->rings, RING_SAMPLES, &online, ring_size_for(RING_BYTES, LEAST_RING_BYTES),
			  LEAST_RING_BYTES));
	TRY(event_list_parse(&sampler->clock, "cpu-clock"));
	choose_events(sampler);
	sampler->events = (struct prog_events){
		.request = rows->request,
		.plan = { .events = &sampler->list,
			  .end = sampler->list.events.count,
			  .skip = sampler->not_opened,
			  .sampling_attr = make_attr },
		.bind = bind_cpu,
		.context = sampler,
	};
	TRY(prog_events_open(&sampler->events));
	*out = MOVE(sampler);
	return NULL;
}

void prog_sampler_close(struct prog_sampler *sampler)
{
	if (!sampler)
		return;
	prog_events_close(&sampler->events);
	ring_set_close(&sampler->rings);
	vec_free(&sampler->ranges);
	vec_free(&sampler->samples);
	map_free(&sampler->index);
	vec_free(&sampler->list.events);
	event_list_free(&sampler->clock);
	free(sampler->not_opened);
	free(sampler->everywhere);
	free(sampler);
}

void prog_sampler_add(struct prog_sampler *sampler, const struct prog *prog)
{
	vec_for_each(range, &prog->ranges)
		vec_push(&sampler->ranges, (struct owned_range){ range->start, range->end, prog->id });
	sampler->unsorted = true;
}

void prog_sampler_remove(struct prog_sampler *sampler, u32 prog_id)
{
	size_t kept = 0;

	ring_set_read(&sampler->rings);
	vec_for_each(range, &sampler->ranges)
		if (range->prog_id != prog_id)
			sampler->ranges.items[kept++] = *range;
	sampler->ranges.count = kept;
}

void prog_sampler_begin_read(struct prog_sampler *sampler)
{
	ring_set_read(&sampler->rings);
	prog_events_read(&sampler->events);
}

void prog_sampler_end_read(struct prog_sampler *sampler)
{
	map_free(&sampler->index);
	memset(sampler->everywhere, 0, sampler->list.events.count * sizeof(*sampler->everywhere));
	sampler->samples.count = sampler->taken = sampler->lost = 0;
}

struct prog_samples prog_sampler_get(const struct prog_sampler *sampler, u32 prog_id, size_t place,
				     size_t event)
{
	const struct map_entry *entry = map_find(&sampler->index, key_of(prog_id, place, event));

	return entry ? sampler->samples.items[entry->number - 1] : (struct prog_samples){ 0 };
}

double prog_sampler_share(const struct prog_sampler *sampler, size_t event)
{
	double kept = sampler->lost ? (double)sampler->taken / (double)(sampler->taken + sampler->lost) : 1;

	return sampler->events.shares[event] * kept;
}

double prog_sampler_period(const struct prog_sampler *sampler, size_t event)
{
	const struct prog_samples *all = &sampler->everywhere[event];

	if (all->count)
		return all->sum / (double)all->count;
	return event_is_clock(&sampler->list.events.items[event]) ? (double)NS_PER_SECOND / FREQUENCY : 1;
}

bool prog_sampler_needs_interrupts(const struct prog_sampler *sampler, size_t index)
{
	const struct event *event = &sampler->list.events.items[index];

	return event_is_clock(event) || (!event_is_software(event) && !arch_pmu_has_nmi);
}
