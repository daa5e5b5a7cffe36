#include "event/attr.h"

struct perf_event_attr attr_for_counting(const struct event_list *list, size_t event, size_t part,
					 struct attr_context context)
{
	const struct event *events = list->events.items;
	struct perf_event_attr attr = events[event].parts.items[part].attr;
	size_t leader = events[event].leader;

	attr.sample_period = 0;
	attr.freq = 0;
	attr.sample_type = PERF_SAMPLE_IDENTIFIER;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.inherit = context.inherit;
	attr.disabled = leader == event;
	attr.enable_on_exec = leader == event && context.starts_on_exec;
	return attr;
}
