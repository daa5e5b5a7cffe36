/* The life of the counter of BPF programs: its start, its timers and its reads. */
#include "collect/prog_counter.h"

#include "base/clock.h"
#include "base/log.h"

/* A program that is loaded and unloaded again within this time can be missed. */
#define DISCOVERY_PERIOD (20 * NS_PER_MS)
#define UPKEEP_PERIOD NS_PER_SECOND

static bool follows(const struct prog_counter *counter)
{
	vec_for_each(selector, &counter->selection)
		if (prog_selector_follows(selector))
			return true;
	return false;
}

static struct error *on_upkeep(void *context)
{
	struct prog_counter *counter = context;

	vec_for_each(watch, &counter->watches)
		prog_watch_check(counter, *watch);
	prog_counter_scan_if_due(counter);
	prog_methods_estimate_hooks(counter);
	return prog_methods_sample_if_needed(counter);
}

/* A loader fills its program arrays after it has loaded the programs. */
static struct error *on_settled(void *context)
{
	prog_counter_scan(context);
	return prog_methods_sample_if_needed(context);
}

static struct error *on_discovery(void *context)
{
	struct prog_counter *counter = context;
	struct loop *loop = counter->counter.request->loop;
	size_t before = counter->watches.count;

	TRY(prog_counter_discover(counter, NULL));
	if (counter->watches.count == before)
		return NULL;
	loop_forget(loop, on_settled, counter);
	loop_timer(loop, DISCOVERY_PERIOD, 0, on_settled, counter);
	return prog_methods_sample_if_needed(counter);
}

static void begin_read(struct prog_counter *counter)
{
	vec_for_each(watch, &counter->watches)
		prog_watch_check(counter, *watch);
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
	if (prog_counter_takes_turns(counter))
		return prog_turns_start(counter);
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
	prog_watch_free(watch);
}

/* Gives places to the CPUs that have come online. */
static struct error *add_places(struct prog_counter *counter)
{
	struct cpuset online;

	if (!prog_counter_is_split(counter))
		return NULL;
	TRY(target_online_cpus(counter->counter.request->target, &online));
	cpuset_for_each(cpu, &online)
		count_rows_place(&counter->rows, cpu);
	return NULL;
}

static struct error *measure_now(struct prog_counter *counter)
{
	if (follows(counter))
		TRY(on_discovery(counter));
	TRY(add_places(counter));
	begin_read(counter);
	counter->read_at = clock_now();
	prog_methods_calibrate(counter);
	prog_methods_estimate_hooks(counter);
	return NULL;
}

static struct error *read_counts(struct counter *base)
{
	struct prog_counter *counter = CONTAINER_OF(base, struct prog_counter, counter);
	size_t kept = 0;

	if (!counter->read_at)
		return NULL;
	if (prog_counter_takes_turns(counter))
		counter->read_at = counter->turn_ended;
	else
		TRY(measure_now(counter));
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
	prog_turns_stop(counter);
	vec_for_each(watch, &counter->watches)
		prog_watch_free(*watch);
	vec_free(&counter->watches);
	vec_for_each(total, &counter->totals)
		vec_free(&total->rows);
	vec_free(&counter->totals);
	prog_methods_close(counter);
	prog_tail_calls_free(&counter->tail_calls);
	prog_selection_free(&counter->selection);
	count_rows_free(&counter->rows);
	free(counter);
}

static const struct counter_ops ops = { start, read_counts, close_counter };

static struct error *watch_selection(struct prog_counter *counter)
{
	AUTO_FREE bool *matched = NEW_ARRAY(bool, counter->selection.count);

	vec_for_each(selector, &counter->selection) {
		vec_push(&counter->totals,
			 count_rows_group(&counter->rows, (struct owner){ .prog = selector->text }));
		vec_last(&counter->totals).order += UINT32_MAX; /* after every program */
	}
	prog_counter_scan(counter);
	TRY(prog_counter_discover(counter, matched));
	for (size_t i = 0; i < counter->selection.count; i++) {
		if (!matched[i]) {
			TRY(prog_selector_unmatched(&counter->selection.items[i]));
			log_at(counter->asked->may_be_none ? LOG_VERBOSE : LOG_NOTE,
			       "no BPF program matches '%s' yet", counter->selection.items[i].text);
		}
	}
	if (!follows(counter))
		return NULL;
	if (!prog_counter_takes_turns(counter))
		loop_timer(counter->counter.request->loop, DISCOVERY_PERIOD, DISCOVERY_PERIOD, on_discovery,
			   counter);
	/* They count a new program's runs from its first. */
	return prog_methods_use_statistics(counter);
}

struct error *prog_counter_open(const struct counter_request *request, struct counter **out)
{
	struct prog_counter *counter = NEW(struct prog_counter);

	*counter = (struct prog_counter){ .counter = { .ops = &ops, .request = request },
					  .asked = request->programs,
					  .statistics = -1 };
	*out = &counter->counter;
	count_rows_init(&counter->rows, request);
	if (prog_counter_is_split(counter))
		vec_push(&counter->rows.places,
			 (struct counted_place){ { .kind = request->place, .is_whole = true },
						 (int)sysconf(_SC_NPROCESSORS_ONLN) });
	TRY(prog_selection_parse(&counter->asked->selectors, &counter->selection));
	if (counter->asked->histogram && counter->asked->method > PROG_METHOD_PROBES)
		return error_new(EINVAL, "only probes can give a histogram");
	TRY(prog_check_access());
	TRY(add_places(counter));
	TRY(prog_methods_open(counter));
	TRY(watch_selection(counter));
	TRY(prog_methods_sample_if_needed(counter));
	prog_methods_calibrate(counter);
	prog_methods_estimate_hooks(counter);
	return NULL;
}
