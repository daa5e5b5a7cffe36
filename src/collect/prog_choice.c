/* Chooses the method for each program and event. See prog_counter.h. */
#include "collect/prog_counter.h"

/* The statistics are far cheaper, and slow no program by much, so probes are for what those cannot give. */
bool prog_counter_wants_probes(const struct prog_counter *counter)
{
	const struct counter_request *request = counter->counter.request;

	if (counter->asked->method)
		return counter->asked->method == PROG_METHOD_PROBES;
	for (size_t i = 0; i < request->events->events.count; i++) {
		const struct event *event = &request->events->events.items[i];

		if (!event->tool && !event_is_clock(event) && counter->states[i] == COUNT_MEASURED)
			return true;
	}
	return counter->asked->histogram || prog_counter_is_split(counter) || request->target->has_cpu_list;
}

bool prog_watch_is_chained(const struct prog_counter *counter, const struct prog_watch *watch)
{
	return prog_is_tail_called(&counter->tail_calls, &watch->prog) ||
	       prog_makes_tail_calls(&counter->tail_calls, &watch->prog);
}

/* They are summed over all CPUs, so they cannot serve -C. */
bool prog_counter_has_statistics(const struct prog_counter *counter)
{
	return (counter->statistics >= 0 || prog_counter_takes_turns(counter)) &&
	       !counter->counter.request->target->has_cpu_list;
}

/* Only the statistics saw all the runs of a program that was probed after it had begun. */
enum prog_method prog_watch_method_for_runs(const struct prog_counter *counter,
					    const struct prog_watch *watch)
{
	if (watch->probe &&
	    (!watch->late || prog_counter_is_split(counter) || !prog_counter_has_statistics(counter)))
		return PROG_METHOD_PROBES;
	return prog_counter_has_statistics(counter) &&
			       (watch->probe || counter->asked->method != PROG_METHOD_PROBES)
		       ? PROG_METHOD_STATISTICS
		       : PROG_METHOD_NONE;
}

enum prog_method prog_watch_method(const struct prog_counter *counter, const struct prog_watch *watch,
				   size_t index)
{
	const struct event *event = &counter->counter.request->events->events.items[index];
	enum prog_method asked = counter->asked->method;
	struct prog_column column;

	if (event->tool == EVENT_TOOL_RUNS)
		return prog_watch_method_for_runs(counter, watch);
	if ((event->tool && event->tool != EVENT_TOOL_RUN_TIME) || counter->states[index] != COUNT_MEASURED)
		return PROG_METHOD_NONE;
	if (asked == PROG_METHOD_SAMPLING || (!asked && prog_watch_is_chained(counter, watch)))
		return PROG_METHOD_SAMPLING;
	if (watch->probe && prog_probes_column(counter->probes, index, &column))
		return PROG_METHOD_PROBES;
	if (asked != PROG_METHOD_PROBES && event_is_program_time(event) &&
	    prog_counter_has_statistics(counter))
		return PROG_METHOD_STATISTICS;
	return asked ? PROG_METHOD_NONE : PROG_METHOD_SAMPLING;
}

bool prog_counter_wants_sampler(const struct prog_counter *counter)
{
	vec_for_each(watch, &counter->watches)
		for (size_t event = 0; event < counter->counter.request->events->events.count; event++)
			if (prog_watch_method(counter, *watch, event) == PROG_METHOD_SAMPLING)
				return true;
	return false;
}
