#include "collect/counter.h"

#include "base/log.h"
#include "collect/count_selection.h"
#include "collect/event_set.h"

/*
 * A program on every switch of the machine pays only where it replaces events for each cgroup or thread. A
 * launched command's inherited counters tax no other task, and a CPU's own counters need no sharing out.
 */
static bool bpf_pays(const struct counter_request *request)
{
	vec_for_each(event, &request->events->events)
		if (event->prefers_bpf)
			return true;
	return request->events->events.count &&
	       (selections_wanted(request) || request->per_thread || request->target->kind == TARGET_TASKS);
}

struct error *counter_open(const struct counter_request *request, enum engine engine, struct counter **out)
{
	AUTO(counter_close) struct counter *counter = NULL;

	event_set_split_weak_groups(request->events);
	if (request->programs) {
		TRY(prog_counter_open(request, &counter));
		*out = MOVE(counter);
		return NULL;
	}
	if (engine == ENGINE_BPF || (engine == ENGINE_AUTO && bpf_pays(request))) {
		struct error *err = count_bpf_open(request, &counter);

		if (!err) {
			log_verbose("counting with the BPF engine");
			*out = MOVE(counter);
			return NULL;
		}
		/* The perf engine would fail on a wrong name just the same. */
		if (!counter->other_engine_may_work)
			return err;
		counter_close(MOVE(counter));
		counts_free(request->counts);
		TRY(engine_fall_back(engine, err));
	}
	TRY(count_perf_open(request, &counter));
	log_verbose("counting with the perf engine");
	*out = MOVE(counter);
	return NULL;
}

void counter_close(struct counter *counter)
{
	if (counter)
		counter->ops->close(counter);
}
