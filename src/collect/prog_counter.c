/* Finds the selected programs, sets up what measures each, and lets go of those that their owners unload. */
#include "collect/prog_counter.h"

#include <bpf/bpf.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "collect/features.h"

/* A program that is loaded and unloaded again within this time can be missed. */
#define DISCOVERY_PERIOD (20 * NS_PER_MS)
#define UPKEEP_PERIOD NS_PER_SECOND
/* The search for tail calls may take one part in this many of a CPU. */
#define TAIL_SCAN_SPACING 1000
#define RESERVED_AT_ONCE 8

static const struct event_list *events_of(const struct prog_counter *counter)
{
	return counter->counter.request->events;
}

static const char *title_of(const struct prog *prog)
{
	return prog->name[0] ? prog->name : "(unnamed)";
}

static bool follows(const struct prog_counter *counter)
{
	vec_for_each(selector, &counter->selection)
		if (prog_selector_follows(selector))
			return true;
	return false;
}

/* The statistics are far cheaper, and slow no program by much, so probes are for what those cannot give. */
static bool wants_probes(const struct prog_counter *counter)
{
	const struct counter_request *request = counter->counter.request;

	if (counter->asked->method)
		return counter->asked->method == PROG_METHOD_PROBES;
	for (size_t i = 0; i < request->events->events.count; i++) {
		const struct event *event = &request->events->events.items[i];

		if (!event->tool && !event_is_clock(event) && counter->states[i] == COUNT_MEASURED)
			return true;
	}
	return counter->asked->histogram || request->place != PLACE_MACHINE || request->target->has_cpu_list;
}

static struct error *turn_on_statistics(struct prog_counter *counter)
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

static void calibrate(struct prog_counter *counter)
{
	if (counter->calibrated_at && clock_now() - counter->calibrated_at < UPKEEP_PERIOD)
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
	TRY(prog_probe_attach(counter->probes, &watch->prog, &watch->probe));
	if (watch->late) {
		u64 runs = prog_read_statistics(watch->fd).runs;

		watch->runs_before_probe = runs - MIN(runs, prog_probe_runs(watch->probe));
	}
	close_fd(&watch->fd);
	return NULL;
}

/* `named`: it was asked for by itself, so a forced method must work for it. */
static struct error *set_up(struct prog_counter *counter, struct prog_watch *watch, bool named)
{
	bool probe = wants_probes(counter) &&
		     (counter->asked->method || !prog_is_tail_called(&counter->tail_calls, &watch->prog));
	AUTO(error_free) struct error *err = probe ? attach_probe(counter, watch) : NULL;

	if (err && counter->asked->method && named)
		return error_prefix(MOVE(err), "cannot probe %s", title_of(&watch->prog));
	if (err && !counter->no_probes)
		log_at(MOVE_LEAVING(counter->fallback_noted, true) ? LOG_VERBOSE : LOG_NOTE,
		       "no probes on %s (%u): %s", title_of(&watch->prog), watch->prog.id, err->message);
	if (counter->sampler)
		prog_sampler_add(counter->sampler, &watch->prog);
	return watch->probe || counter->asked->method == PROG_METHOD_PROBES ? NULL
									    : turn_on_statistics(counter);
}

static void free_watch(struct prog_watch *watch)
{
	prog_probe_free(watch->probe);
	close_fd(&watch->fd);
	prog_free(&watch->prog);
	vec_free(&watch->rows.rows);
	vec_free(&watch->totals);
	free(watch);
}

DEFINE_AUTO(struct prog_watch, free_watch)

/* Watches the program if a selector takes it. `matched` is by selector. */
static struct error *consider(struct prog_counter *counter, u32 id, bool *matched)
{
	AUTO(free_watch) struct prog_watch *watch = NEW(struct prog_watch);
	bool first_look = !counter->last_id, named = false, taken = false;

	*watch = (struct prog_watch){
		.fd = bpf_prog_get_fd_by_id(id), .late = counter->read_at, .since = clock_now(), .hook_ns = -1
	};
	if (watch->fd < 0 && errno != ENOENT)
		return error_system(errno, "cannot open BPF program %u", id);
	if (watch->fd < 0 || !prog_describe(id, &watch->prog))
		return NULL;
	for (size_t i = 0; i < counter->selection.count; i++) {
		const struct prog_selector *selector = &counter->selection.items[i];

		if ((!first_look && !prog_selector_follows(selector)) ||
		    !prog_selector_matches(selector, &watch->prog))
			continue;
		matched[i] = taken = true;
		named |= !prog_selector_follows(selector);
		if (prog_selector_has_total(selector))
			vec_push(&watch->totals, &counter->totals.items[i]);
	}
	if (!taken)
		return NULL;
	watch->rows = count_rows_group(
		&counter->rows, (struct owner){ .prog_id = id, .prog = (char *)title_of(&watch->prog) });
	vec_push(&counter->watches, MOVE(watch));
	/* A program takes one descriptor, and a few more while its probes are attached. */
	if (counter->watches.count % RESERVED_AT_ONCE == 1)
		TRY(event_open_reserve(RESERVED_AT_ONCE + 8));
	return set_up(counter, vec_last(&counter->watches), named);
}

static struct error *consider_new(struct prog_counter *counter, bool *matched)
{
	AUTO_VEC prog_ids ids = { 0 };

	/* Listed first, since probing adds programs, and who holds them is only known of those listed. */
	for (u32 id = counter->last_id; (id = prog_next_id(id));)
		vec_push(&ids, id);
	if (!ids.count)
		return NULL;
	prog_selection_refresh(&counter->selection);
	vec_for_each(id, &ids)
		TRY(consider(counter, *id, matched));
	counter->last_id = vec_last(&ids);
	return NULL;
}

static void scan_tail_calls(struct prog_counter *counter)
{
	u64 start = clock_now();

	prog_tail_calls_scan(&counter->tail_calls);
	counter->next_tail_scan = start + TAIL_SCAN_SPACING * (clock_now() - start);
}

static bool wants_sampler(const struct prog_counter *counter)
{
	vec_for_each(watch, &counter->watches)
		for (size_t event = 0; event < events_of(counter)->events.count; event++)
			if (prog_watch_method(counter, *watch, event) == PROG_METHOD_SAMPLING)
				return true;
	return false;
}

static struct error *start_sampler_if_needed(struct prog_counter *counter)
{
	if (counter->sampler || counter->no_sampler || !wants_sampler(counter))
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
	return turn_on_statistics(counter);
}

static void estimate_hooks(struct prog_counter *counter)
{
	bool surveyed = false;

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

/*
 * Reads the program's statistics, and lets go of it if tally alone keeps it loaded. No record tells of that,
 * but an id can be opened again only while somebody else holds its program.
 */
static void check_on(struct prog_counter *counter, struct prog_watch *watch)
{
	AUTO_CLOSE int fd = watch->probe ? bpf_prog_get_fd_by_id(watch->prog.id) : MOVE_FD(watch->fd);

	if (watch->released || fd < 0)
		return;
	watch->latest = prog_read_statistics(fd);
	if (watch->probe) {
		watch->released = prog_probe_is_last_holder(watch->probe, fd);
	} else {
		close_fd(&fd);
		watch->fd = bpf_prog_get_fd_by_id(watch->prog.id);
		watch->released = watch->fd < 0;
	}
	if (watch->released && watch->probe)
		prog_probe_detach(watch->probe);
	if (watch->released && counter->sampler)
		prog_sampler_remove(counter->sampler, watch->prog.id);
}

static struct error *on_upkeep(void *context)
{
	struct prog_counter *counter = context;

	vec_for_each(watch, &counter->watches)
		check_on(counter, *watch);
	if (clock_now() >= counter->next_tail_scan)
		scan_tail_calls(counter);
	estimate_hooks(counter);
	return start_sampler_if_needed(counter);
}

/* A loader fills its program arrays after it has loaded the programs. */
static struct error *on_settled(void *context)
{
	scan_tail_calls(context);
	return start_sampler_if_needed(context);
}

static struct error *on_discovery(void *context)
{
	struct prog_counter *counter = context;
	AUTO_FREE bool *matched = NEW_ARRAY(bool, counter->selection.count);
	struct loop *loop = counter->counter.request->loop;
	size_t before = counter->watches.count;

	TRY(consider_new(counter, matched));
	if (counter->watches.count == before)
		return NULL;
	loop_forget(loop, on_settled, counter);
	loop_timer(loop, DISCOVERY_PERIOD, 0, on_settled, counter);
	return start_sampler_if_needed(counter);
}

static void begin_read(struct prog_counter *counter)
{
	vec_for_each(watch, &counter->watches)
		check_on(counter, *watch);
	if (counter->probes)
		prog_probes_begin_read(counter->probes);
	if (counter->sampler)
		prog_sampler_begin_read(counter->sampler);
}

static struct error *start(struct counter *base)
{
	struct prog_counter *counter = CONTAINER_OF(base, struct prog_counter, counter);

	begin_read(counter);
	counter->read_at = clock_now();
	vec_for_each(watch, &counter->watches)
		prog_watch_discard(counter, *watch, counter->read_at);
	if (counter->sampler)
		prog_sampler_end_read(counter->sampler);
	loop_timer(base->request->loop, UPKEEP_PERIOD, UPKEEP_PERIOD, on_upkeep, counter);
	return NULL;
}

/* Its rows print once more, unless it came and went without a run, as a loader's trial programs do. */
static void drop(const struct prog_counter *counter, struct prog_watch *watch)
{
	vec_for_each(row, &watch->rows.rows) {
		if (*row) {
			(*row)->gone = true;
			(*row)->hidden =
				watch->late && !watch->has_run && !prog_watch_is_chained(counter, watch);
		}
	}
	free_watch(watch);
}

/* Gives places to the CPUs that have come online. */
static struct error *add_places(struct prog_counter *counter)
{
	struct cpuset online;

	if (counter->counter.request->place == PLACE_MACHINE)
		return NULL;
	TRY(target_online_cpus(counter->counter.request->target, &online));
	cpuset_for_each(cpu, &online)
		count_rows_place(&counter->rows, cpu);
	return NULL;
}

static struct error *read_counts(struct counter *base)
{
	struct prog_counter *counter = CONTAINER_OF(base, struct prog_counter, counter);
	size_t kept = 0;

	if (!counter->read_at)
		return NULL;
	if (follows(counter))
		TRY(on_discovery(counter));
	TRY(add_places(counter));
	begin_read(counter);
	counter->read_at = clock_now();
	calibrate(counter);
	estimate_hooks(counter);
	vec_for_each(total, &counter->totals)
		prog_rows_clear(counter, total);
	vec_for_each(watch, &counter->watches) {
		prog_watch_charge(counter, *watch, counter->read_at);
		if ((*watch)->released)
			drop(counter, *watch);
		else
			counter->watches.items[kept++] = *watch;
	}
	counter->watches.count = kept;
	if (counter->sampler)
		prog_sampler_end_read(counter->sampler);
	count_rows_finish(&counter->rows);
	return NULL;
}

static void close_counter(struct counter *base)
{
	struct prog_counter *counter = CONTAINER_OF(base, struct prog_counter, counter);

	loop_forget(base->request->loop, on_upkeep, counter);
	loop_forget(base->request->loop, on_discovery, counter);
	loop_forget(base->request->loop, on_settled, counter);
	vec_for_each(watch, &counter->watches)
		free_watch(*watch);
	vec_free(&counter->watches);
	vec_for_each(total, &counter->totals)
		vec_free(&total->rows);
	vec_free(&counter->totals);
	prog_sampler_close(counter->sampler);
	prog_probes_close(counter->probes);
	error_free(counter->no_sampler);
	error_free(counter->no_probes);
	close_fd(&counter->statistics);
	prog_empty_close(&counter->empty);
	prog_hook_costs_free(&counter->hook_costs);
	prog_tail_calls_free(&counter->tail_calls);
	prog_selection_free(&counter->selection);
	event_set_close(&counter->trial);
	count_rows_free(&counter->rows);
	free(counter->states);
	free(counter);
}

static const struct counter_ops ops = { start, read_counts, close_counter };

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
	if (!wants_probes(counter))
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

static struct error *watch_selection(struct prog_counter *counter)
{
	AUTO_FREE bool *matched = NEW_ARRAY(bool, counter->selection.count);

	vec_for_each(selector, &counter->selection) {
		vec_push(&counter->totals,
			 count_rows_group(&counter->rows, (struct owner){ .prog = selector->text }));
		vec_last(&counter->totals).order += UINT32_MAX; /* after every program */
	}
	scan_tail_calls(counter);
	TRY(consider_new(counter, matched));
	for (size_t i = 0; i < counter->selection.count; i++) {
		if (!matched[i]) {
			TRY(prog_selector_unmatched(&counter->selection.items[i]));
			log_note("no BPF program matches '%s' yet", counter->selection.items[i].text);
		}
	}
	if (!follows(counter))
		return NULL;
	loop_timer(counter->counter.request->loop, DISCOVERY_PERIOD, DISCOVERY_PERIOD, on_discovery, counter);
	/* They count a new program's runs from its first. */
	return turn_on_statistics(counter);
}

struct error *prog_counter_open(const struct counter_request *request, struct counter **out)
{
	struct prog_counter *counter = NEW(struct prog_counter);

	*counter = (struct prog_counter){ .counter = { .ops = &ops, .request = request },
					  .asked = request->programs,
					  .statistics = -1 };
	*out = &counter->counter;
	count_rows_init(&counter->rows, request);
	if (request->place != PLACE_MACHINE)
		vec_push(&counter->rows.places,
			 (struct counted_place){ { .kind = request->place, .is_whole = true },
						 (int)sysconf(_SC_NPROCESSORS_ONLN) });
	TRY(prog_selection_parse(&counter->asked->selectors, &counter->selection));
	if (counter->asked->histogram && counter->asked->method > PROG_METHOD_PROBES)
		return error_new(EINVAL, "only probes can give a histogram");
	TRY(prog_check_access());
	TRY(add_places(counter));
	TRY(try_events(counter));
	TRY(prog_empty_open(&counter->empty, "tally_empty", NULL));
	TRY(open_probes(counter));
	TRY(watch_selection(counter));
	TRY(start_sampler_if_needed(counter));
	calibrate(counter);
	estimate_hooks(counter);
	return NULL;
}

struct error *prog_add_default_events(struct event_list *list)
{
	return event_list_parse(list, feature_missing(FEATURE_PMU) ? "runs,run-time"
								   : "runs,run-time,cycles,instructions");
}
