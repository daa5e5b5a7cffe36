#include "event/sampling.h"

#include "base/clock.h"
#include "base/file.h"
#include "event/aux_events.h"

#define RECORD_IDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct error *sampling_check(const struct event_list *list, const struct sampling_options *options)
{
	if (options->frequency && options->period)
		return error_new(EINVAL, "-F and -c both set how often to sample: give one of them");
	vec_for_each(event, &list->events) {
		if (event->tool)
			return error_new(EINVAL, "%s is worked out by `tally stat`, and cannot be sampled",
					 event->name);
		if (event->parts.items[0].uncore)
			return error_remedy(
				error_new(EINVAL,
					  "%s belongs to a package or a device, and cannot be sampled",
					  event->name),
				"`tally stat -a -e` counts it.");
	}
	return NULL;
}

static void set_period(struct perf_event_attr *attr, const struct sampling_options *options)
{
	if (attr->sample_period)
		return;
	bool takes_each_hit = attr->type == PERF_TYPE_BREAKPOINT || attr->type == PERF_TYPE_TRACEPOINT;
	bool is_keyed = attr->type == PERF_TYPE_TRACEPOINT && options->keys.count;

	attr->freq = !options->period && !is_keyed && (options->frequency || !takes_each_hit);
	attr->sample_period = attr->freq ? options->frequency ?: SAMPLING_DEFAULT_FREQUENCY : options->period ?: 1;
}

void attr_set_clock(struct perf_event_attr *attr, clockid_t clock)
{
	attr->use_clockid = clock != PERF_CLOCK;
	attr->clockid = attr->use_clockid ? clock : 0;
}

/* Events that share a ring must share a clock, and BPF programs read this one. */
static void stamp_records(struct perf_event_attr *attr)
{
	attr->sample_type = RECORD_IDS;
	attr->sample_id_all = 1;
	attr_set_clock(attr, CLOCK_MONOTONIC);
}

struct perf_event_attr attr_for_sampling(const struct event_list *list, size_t event, size_t part,
					 struct attr_context context, const struct sampling_options *options)
{
	const struct perf_event_attr *typed = &list->events.items[event].parts.items[part].attr;
	struct perf_event_attr attr = attr_for_counting(list, event, part, context);

	attr.sample_period = typed->sample_period;
	attr.freq = typed->freq;
	set_period(&attr, options);
	stamp_records(&attr);
	attr.read_format = PERF_FORMAT_LOST;
	if (options->branches && !event_has_aux(&list->events.items[event]) &&
	    !event_is(&list->events.items[event], PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY)) {
		attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr.branch_sample_type = options->branches;
	}
	return attr;
}

void attr_add_sample_fields(struct perf_event_attr *attr, const struct sampling_options *options,
			    u64 unwind_registers)
{
	attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CGROUP;
	/* With a fixed period, asking for it would make a software event sample every occurrence. */
	if (attr->freq || attr_is_clock(attr))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (options->sample_cpu)
		attr->sample_type |= PERF_SAMPLE_CPU;
	if (options->call_graph != CALL_GRAPH_NONE) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		/* Newer kernels demand it of a user who may not sample the kernel. */
		attr->exclude_callchain_kernel = attr->exclude_kernel;
	}
	if (options->call_graph == CALL_GRAPH_DWARF) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->exclude_callchain_user = 1;
		attr->sample_regs_user = unwind_registers;
		attr->sample_stack_user = options->stack_bytes ?: SAMPLING_STACK_LIMIT;
	}
}

/* Side-band records come whatever the event excludes, and so any user may open it. */
static struct perf_event_attr dummy_attr(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = 1,
					.exclude_hv = 1 };

	stamp_records(&attr);
	return attr;
}

struct perf_event_attr attr_for_side_band(bool starts_on_exec)
{
	struct perf_event_attr attr = dummy_attr();

	attr.disabled = 1;
	attr.enable_on_exec = starts_on_exec;
	attr.inherit = 1;
	attr.mmap = attr.mmap2 = attr.build_id = 1;
	attr.comm = attr.comm_exec = attr.task = 1;
	attr.ksymbol = attr.bpf_event = attr.cgroup = 1;
	return attr;
}

struct perf_event_attr attr_for_ring(u32 wake_at_bytes)
{
	struct perf_event_attr attr = dummy_attr();

	attr.disabled = 1;
	attr.watermark = 1;
	attr.wakeup_watermark = wake_at_bytes;
	return attr;
}

void attr_limit_to(struct perf_event_attr *attr, struct sampling_support support)
{
	if (!support.lost_count)
		attr->read_format &= ~(u64)PERF_FORMAT_LOST;
	if (!support.cgroups)
		attr->sample_type &= ~(u64)PERF_SAMPLE_CGROUP;
	if (!support.inherited_reads && attr->sample_type & PERF_SAMPLE_READ)
		attr->inherit = 0;
	attr->cgroup &= support.cgroups;
	attr->build_id &= support.build_ids;
}

u64 attr_sample_rate(const struct perf_event_attr *attr)
{
	if (attr->freq)
		return attr->sample_freq;
	return attr_is_clock(attr) && attr->sample_period ? MAX(NS_PER_SECOND / attr->sample_period, 1) : 0;
}

u64 attr_fixed_period(const struct perf_event_attr *attr)
{
	if (!attr->freq)
		return attr->sample_period;
	return attr_is_clock(attr) && attr->sample_freq ? NS_PER_SECOND / attr->sample_freq : 0;
}

bool attr_count_tells_samples(const struct perf_event_attr *attr)
{
	/*
	 * A task's tracepoint also counts hits that concern it while it sleeps, such as its wakeups, with no
	 * sample.
	 */
	if (!attr->sample_period || attr->type == PERF_TYPE_TRACEPOINT)
		return false;
	/* A clock counts all of the time, even that in which it may not sample. */
	if (attr_is_clock(attr))
		return !attr->exclude_kernel && !attr->exclude_user && !attr->exclude_idle;
	/* When the kernel adjusts a software event's period, it drops what was left of the last. */
	return !attr->freq || attr->type != PERF_TYPE_SOFTWARE;
}

u64 sampling_top_rate(void)
{
	return file_read_number(SAMPLING_DEFAULT_FREQUENCY, "/proc/sys/kernel/perf_event_max_sample_rate");
}
