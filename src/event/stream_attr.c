#include "event/stream_attr.h"

#define UNSUMMED_BRANCH_DATA                                                                          \
	(PERF_SAMPLE_BRANCH_TYPE_SAVE | PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_HW_INDEX | \
	 PERF_SAMPLE_BRANCH_PRIV_SAVE)

void stream_settle(const struct event_list *list, bool on_cpus, struct sampling_options *options)
{
	struct stream_options *stream = &options->stream;
	bool needs_cpu = stream->raw || stream->switch_events;

	vec_for_each(event, &list->events)
		needs_cpu |= event->sample_read || (event_is_tracepoint(event) && !options->keys.count);
	stream->on |= needs_cpu || stream->timestamps || stream->has_clock || stream->addresses ||
		      stream->weights || stream->unbuffered || stream->all_build_ids;
	stream->on |= stream->physical_addresses || stream->data_page_sizes || stream->overwrite ||
		      stream->no_bpf_events || options->branches & UNSUMMED_BRANCH_DATA;
	/* On all events or none, so that every record ends alike and may stand as the first event's. */
	options->sample_cpu |= stream->on && (needs_cpu || on_cpus);
}

static void use_clock(struct perf_event_attr *attr, const struct sampling_options *options)
{
	attr_set_clock(attr, sampling_clock(options));
}

static u64 fields_of(const struct perf_event_attr *attr, const struct stream_options *stream)
{
	u64 fields = 0;

	if (stream->raw || attr->type == PERF_TYPE_TRACEPOINT)
		fields |= PERF_SAMPLE_RAW;
	/* One hit may count for many, as sched_stat_runtime's does. */
	if (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1)
		fields |= PERF_SAMPLE_PERIOD;
	if (stream->addresses)
		fields |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
	if (stream->physical_addresses)
		fields |= PERF_SAMPLE_PHYS_ADDR;
	if (stream->data_page_sizes)
		fields |= PERF_SAMPLE_DATA_PAGE_SIZE;
	if (stream->weights)
		fields |= PERF_SAMPLE_WEIGHT_STRUCT;
	return fields;
}

void attr_add_stream_fields(struct perf_event_attr *attr, const struct event_list *list, size_t event,
			    const struct sampling_options *options)
{
	const struct event *own = &list->events.items[event], *leader = &list->events.items[own->leader];

	use_clock(attr, options);
	attr->sample_type |= fields_of(attr, &options->stream);
	attr->context_switch = options->stream.switch_events && !event;
	if (!own->sample_read && !leader->sample_read)
		return;
	attr->sample_type |= PERF_SAMPLE_READ | PERF_SAMPLE_PERIOD;
	attr->read_format |= PERF_FORMAT_ID | PERF_FORMAT_GROUP;
	if (own != leader && leader->sample_read && !own->parts.items[0].attr.sample_period)
		attr->sample_period = attr->freq = 0;
	/* With a fixed period, asking for it would make a software event sample every occurrence. */
	if (!attr->freq && attr->sample_period > 1)
		attr->sample_type &= ~(u64)PERF_SAMPLE_PERIOD;
}

void attr_drop_stack_copy(struct perf_event_attr *attr)
{
	attr->sample_type &= ~(u64)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	attr->sample_regs_user = attr->sample_stack_user = 0;
}

void attr_add_stream_side_band(struct perf_event_attr *attr, const struct sampling_options *options)
{
	use_clock(attr, options);
	if (options->sample_cpu)
		attr->sample_type |= PERF_SAMPLE_CPU;
	attr->build_id = options->build_id_mmap;
	attr->bpf_event &= !options->stream.no_bpf_events;
	attr->mmap_data = options->stream.addresses;
}

struct perf_event_attr attr_as_streamed(struct perf_event_attr attr, const struct perf_event_attr *side_band)
{
	attr_drop_stack_copy(&attr);
	attr.exclude_callchain_user = 0;
	/* Or a reader would take the values for each thread's own; see collect/stream_counters.h. */
	attr.inherit &= !(attr.sample_type & PERF_SAMPLE_READ);
	if (!side_band)
		return attr;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.ksymbol = 1;
	attr.bpf_event = side_band->bpf_event;
	attr.mmap_data = side_band->mmap_data;
	attr.build_id = side_band->build_id;
	attr.cgroup = side_band->cgroup;
	return attr;
}
