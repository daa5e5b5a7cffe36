/* Sets up the ways of measuring BPF programs, each only once a program needs it. See prog_counter.h. */
#include <bpf/bpf.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "collect/features.h"
#include "collect/prog_counter.h"

/* What the measuring costs changes with the CPU's speed. */
#define CALIBRATION_PERIOD NS_PER_SECOND

struct error *prog_methods_use_statistics(struct prog_counter *counter)
{
	if (counter->statistics >= 0)
		return NULL;
	counter->statistics = bpf_enable_stats(BPF_STATS_RUN_TIME);
	/* They also add to what the probes cost. */
	counter->calibrated_at = 0;
	if (counter->statistics < 0)
		return feature_error(FEATURE_BPF_STATISTICS)
			       ?: error_system(counter->statistics,
					       "cannot turn on the statistics of BPF programs");
	return NULL;
}

void prog_methods_calibrate(struct prog_counter *counter)
{
	if (counter->calibrated_at && clock_now() - counter->calibrated_at < CALIBRATION_PERIOD)
		return;
	if (counter->statistics >= 0)
		counter->statistics_overhead = prog_overhead_of_statistics(&counter->empty);
	if (counter->probes)
		prog_probes_calibrate(counter->probes);
	counter->calibrated_at = clock_now();
}

static struct error *attach_probe(struct prog_counter *counter, struct prog_watch *watch)
{
	if (counter->no_probes)
		return error_new(counter->no_probes->code, "%s", counter->no_probes->message);
	if (text_after(watch->prog.name, "tally_probe") || text_after(watch->prog.name, "tally_empty"))
		return error_new(ELOOP, "it is part of tally's probes");
	TRY(prog_probe_attach(prog_probes_model(counter->probes), &watch->prog, &watch->probe));
	if (watch->late) {
		u64 runs = prog_read_statistics(watch->fd).runs;

		watch->runs_before_probe = runs - MIN(runs, prog_probe_runs(watch->probe));
	}
	close_fd(&watch->fd);
	return NULL;
}

struct error *prog_methods_add(struct prog_counter *counter, struct prog_watch *watch, bool named)
{
	bool probe = prog_counter_wants_probes(counter) &&
		     (counter->asked->method || !prog_is_tail_called(&counter->tail_calls, &watch->prog));
	AUTO(error_free) struct error *err = probe ? attach_probe(counter, watch) : NULL;

	if (err && counter->asked->method && named)
		return error_prefix(MOVE(err), "cannot probe %s", watch->rows.owner.prog);
	if (err && !counter->no_probes)
		log_at(MOVE_LEAVING(counter->fallback_noted, true) ? LOG_VERBOSE : LOG_NOTE,
		       "no probes on %s (%u): %s", watch->rows.owner.prog, watch->prog.id, err->message);
	if (counter->sampler)
		prog_sampler_add(counter->sampler, &watch->prog);
	return watch->probe || counter->asked->method == PROG_METHOD_PROBES
		       ? NULL
		       : prog_methods_use_statistics(counter);
}

struct error *prog_methods_sample_if_needed(struct prog_counter *counter)
{
	if (counter->sampler || counter->no_sampler || !prog_counter_wants_sampler(counter))
		return NULL;
	counter->no_sampler = prog_sampler_open(&counter->rows, &counter->sampler);
	if (counter->no_sampler && counter->asked->method)
		return MOVE(counter->no_sampler);
	if (counter->no_sampler) {
		log_note("cannot sample BPF programs: %s", counter->no_sampler->message);
		return NULL;
	}
	counter->sampling_since = clock_now();
	vec_for_each(watch, &counter->watches)
		if (!(*watch)->released)
			prog_sampler_add(counter->sampler, &(*watch)->prog);
	return prog_methods_use_statistics(counter);
}

void prog_methods_estimate_hooks(struct prog_counter *counter)
{
	bool surveyed = false;

	if (prog_counter_takes_turns(counter))
		return;
	vec_for_each(each, &counter->watches) {
		struct prog_watch *watch = *each;

		if (watch->hook_known || !prog_is_tracing(&watch->prog) || watch->released)
			continue;
		/* Once it has run, it is attached. Until then it is looked for only at the start. */
		watch->hook_known = watch->has_run || watch->latest.runs > watch->charged.runs;
		if (counter->read_at && !watch->hook_known)
			continue;
		if (!MOVE_LEAVING(surveyed, true))
			prog_hook_costs_survey(&counter->hook_costs);
		watch->hook_ns = prog_hook_cost(&counter->hook_costs, &watch->prog);
		watch->hook_known |= watch->hook_ns >= 0;
	}
}

static struct error *try_events(struct prog_counter *counter)
{
	const struct counter_request *request = counter->counter.request;
	struct event_set_plan plan = { .events = request->events,
				       .end = request->events->events.count,
				       .no_uncore = true };
	struct cpuset online;

	counter->states = NEW_ARRAY(enum count_state, plan.end + 1);
	for (size_t event = 0; event < plan.end; event++)
		counter->states[event] = COUNT_MEASURED;
	TRY(target_online_cpus(request->target, &online));
	TRY(event_set_open(&counter->trial, &plan,
			   (struct event_site){ .pid = -1, .cpu = cpuset_next(&online, -1) }));
	vec_for_each(open, &counter->trial.events)
		if (open->fd < 0)
			counter->states[open->event] = COUNT_NOT_SUPPORTED;
	return NULL;
}

static struct error *open_probes(struct prog_counter *counter)
{
	if (!prog_counter_wants_probes(counter))
		return NULL;
	counter->no_probes = prog_probes_open(counter->counter.request, counter->states, &counter->probes);
	if (counter->no_probes && counter->asked->method)
		return MOVE(counter->no_probes);
	if (counter->no_probes)
		log_note("using the kernel's statistics and sampling%s: %s",
			 counter->asked->histogram ? ", which give no histogram" : "",
			 counter->no_probes->message);
	return NULL;
}

struct error *prog_add_default_events(struct event_list *list)
{
	return event_list_parse(list, feature_missing(FEATURE_PMU) ? "runs,run-time"
								   : "runs,run-time,cycles,instructions");
}

struct error *prog_methods_open(struct prog_counter *counter)
{
	TRY(try_events(counter));
	TRY(prog_empty_open(&counter->empty, "tally_empty", NULL));
	return open_probes(counter);
}

void prog_methods_close(struct prog_counter *counter)
{
	prog_sampler_close(counter->sampler);
	prog_probes_close(counter->probes);
	error_free(counter->no_sampler);
	error_free(counter->no_probes);
	close_fd(&counter->statistics);
	prog_empty_close(&counter->empty);
	prog_hook_costs_free(&counter->hook_costs);
	event_set_close(&counter->trial);
	free(counter->states);
}
