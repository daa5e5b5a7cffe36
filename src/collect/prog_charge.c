/* Turns what each program's methods measured into counts. See prog_counter.h. */
#include <math.h>

#include "collect/prog_counter.h"

/* One read of one program. */
struct charge {
	struct prog_counter *counter;
	struct prog_watch *watch;
	u64 elapsed_ns;
	struct prog_statistics statistics; /* what they have grown by */
	double statistics_share;	   /* of the time, for which they were on */
	VEC(struct prog_sum) sums;	   /* the probes', by place */
};

static const struct event *event_at(const struct prog_counter *counter, size_t index)
{
	return &counter->counter.request->events->events.items[index];
}

static size_t event_count(const struct prog_counter *counter)
{
	return counter->counter.request->events->events.count;
}

/* The first of the places that CPUs have. */
static size_t first_place(const struct prog_counter *counter)
{
	return prog_counter_is_split(counter) ? PROG_WHOLE_PLACE + 1 : PROG_WHOLE_PLACE;
}

static struct counts_row *row_at(struct prog_counter *counter, struct row_group *group, size_t place)
{
	struct counts_row *row = count_rows_get(&counter->rows, group, place);

	if (!row->cost) {
		row->cost = prog_cost_new(event_count(counter));
		memset(row->values, 0, event_count(counter) * sizeof(*row->values));
	}
	return row;
}

void prog_rows_clear(const struct prog_counter *counter, struct row_group *group)
{
	vec_for_each(row, &group->rows)
		if (*row)
			memset((*row)->values, 0, event_count(counter) * sizeof(struct count));
}

/* `share` is how much of the whole `amount` covers. `overhead` is the part of it that measuring caused. */
static void set_count(const struct charge *charge, size_t place, size_t event, struct prog_amount amount,
		      double overhead, double share)
{
	struct counts_row *row = row_at(charge->counter, &charge->watch->rows, place);
	double running = (double)charge->elapsed_ns * MAX(MIN(share, 1), 0);

	count_add(&row->values[event], (struct reading){ llround(MAX(amount.gross - overhead, 0)),
							 charge->elapsed_ns, llround(running) });
	row->cost->amounts[event] = amount;
}

static void set_state(const struct charge *charge, size_t event, enum count_state state)
{
	row_at(charge->counter, &charge->watch->rows, PROG_WHOLE_PLACE)->values[event].state = state;
}

static void take_from_probes(struct charge *charge)
{
	struct prog_counter *counter = charge->counter;
	struct prog_watch *watch = charge->watch;
	const struct target *target = counter->counter.request->target;
	size_t busiest = first_place(counter);

	cpuset_for_each(cpu, &target->cpus) {
		if (!prog_probe_has_news(watch->probe, cpu))
			continue;
		size_t place = count_rows_place(&counter->rows, cpu);
		struct prog_cost *cost = row_at(counter, &watch->rows, place)->cost;

		/* A CPU that came and went between two reads gets its place only now. */
		vec_extend(&charge->sums, counter->rows.places.count - charge->sums.count);
		prog_probe_take(watch->probe, cpu, &charge->sums.items[place],
				counter->asked->histogram ? prog_cost_histogram(cost) : NULL);
		busiest = charge->sums.items[place].runs > charge->sums.items[busiest].runs ? place : busiest;
	}
	/* The kernel does not say where these few ran. */
	u64 unseen = prog_probe_take_missed(watch->probe) + MOVE_LEAVING(watch->runs_before_probe, 0);

	if (!target->has_cpu_list)
		charge->sums.items[busiest].runs += unseen;
}

static void charge_probes(const struct charge *charge, size_t event)
{
	struct prog_column column = { 0 };
	bool is_runs = !prog_probes_column(charge->counter->probes, event, &column);

	for (size_t place = first_place(charge->counter); place < charge->counter->rows.places.count;
	     place++) {
		const struct prog_sum *sum = &charge->sums.items[place];
		double counted = (double)sum->measured * column.share;
		struct prog_amount amount = { PROG_METHOD_PROBES,
					      (double)(is_runs ? sum->runs : sum->words[column.word]),
					      counted * column.overhead.noise, 0 };

		set_count(charge, place, event, amount, counted * column.overhead.mean,
			  is_runs || !sum->runs ? 1 : counted / (double)sum->runs);
	}
}

static void charge_statistics(const struct charge *charge, size_t event)
{
	bool is_runs = event_at(charge->counter, event)->tool == EVENT_TOOL_RUNS;
	struct prog_overhead overhead =
		is_runs ? (struct prog_overhead){ 0 } : charge->counter->statistics_overhead;
	double runs = (double)charge->statistics.runs;
	struct prog_amount amount = { PROG_METHOD_STATISTICS,
				      is_runs ? runs : (double)charge->statistics.time_ns,
				      runs * overhead.noise, 0 };

	set_count(charge, PROG_WHOLE_PLACE, event, amount, runs * overhead.mean, charge->statistics_share);
}

/*
 * Code that has interrupts off gets no samples, and the kernel does not say which hooks those are. So a
 * tracing program's samples are believed only if there are some, and if they account for the time in its
 * statistics.
 */
static bool samples_may_be_missing(const struct charge *charge, size_t event, double share)
{
	const struct prog_counter *counter = charge->counter;
	const struct prog_watch *watch = charge->watch;
	double sum = 0, squares = 0;

	if (!prog_is_tracing(&watch->prog) || !prog_sampler_needs_interrupts(counter->sampler, event))
		return false;
	for (size_t place = 0; place < counter->rows.places.count; place++) {
		struct prog_samples samples =
			prog_sampler_get(counter->sampler, watch->prog.id, place, event);

		sum += samples.sum;
		squares += samples.squares;
	}
	if (!event_is_program_time(event_at(counter, event)) || prog_watch_is_chained(counter, watch) ||
	    !prog_counter_has_statistics(counter))
		return sum == 0;
	double due = (double)charge->statistics.time_ns -
		     (double)charge->statistics.runs * counter->statistics_overhead.mean;

	return sum == 0 || sum + 4 * sqrt(squares) < due * share / 2;
}

static void charge_samples(const struct charge *charge, size_t event)
{
	const struct prog_counter *counter = charge->counter;
	const struct prog_watch *watch = charge->watch;
	double share = counter->sampler && watch->prog.ranges.count
			       ? prog_sampler_share(counter->sampler, event)
			       : -1;
	bool is_idle = counter->statistics >= 0 && !charge->statistics.runs &&
		       !prog_is_tail_called(&counter->tail_calls, &watch->prog);

	if (counter->sampling_since > watch->since)
		share *= 1 - (double)(counter->sampling_since - watch->since) / (double)charge->elapsed_ns;
	if (!is_idle && (share <= 0 || samples_may_be_missing(charge, event, share))) {
		set_state(charge, event, COUNT_NOT_COUNTED);
		return;
	}
	for (size_t place = first_place(counter); place < counter->rows.places.count; place++) {
		struct prog_amount amount = { .method = PROG_METHOD_SAMPLING };

		if (!is_idle) {
			struct prog_samples samples =
				prog_sampler_get(counter->sampler, watch->prog.id, place, event);

			/* With no sample, the truth is below three periods 95 times in 100. */
			amount.noise = samples.count ? 0 : 3 * prog_sampler_period(counter->sampler, event);
			amount.gross = samples.sum;
			amount.variance = samples.squares;
		}
		set_count(charge, place, event, amount, 0, is_idle ? 1 : share);
	}
}

static void charge_event(const struct charge *charge, size_t event, bool enters_unseen)
{
	enum event_tool tool = event_at(charge->counter, event)->tool;
	enum prog_method method = prog_watch_method(charge->counter, charge->watch, event);

	if (tool && tool != EVENT_TOOL_RUNS && tool != EVENT_TOOL_RUN_TIME)
		return;
	if (method == PROG_METHOD_SAMPLING)
		charge_samples(charge, event);
	else if (method == PROG_METHOD_PROBES && !enters_unseen)
		charge_probes(charge, event);
	else if (method == PROG_METHOD_STATISTICS && !enters_unseen)
		charge_statistics(charge, event);
	else if (charge->counter->states[event] == COUNT_NOT_SUPPORTED)
		set_state(charge, event, COUNT_NOT_SUPPORTED);
	else
		set_state(charge, event, COUNT_NOT_COUNTED);
}

static void set_runs(const struct charge *charge, size_t place, u64 runs)
{
	struct prog_cost *cost = row_at(charge->counter, &charge->watch->rows, place)->cost;

	cost->runs = (double)runs;
	if (charge->watch->hook_ns >= 0) {
		cost->hooked_runs = cost->runs;
		cost->hook_ns = cost->runs * charge->watch->hook_ns;
	}
	charge->watch->has_run |= runs > 0;
}

static void charge_runs(const struct charge *charge)
{
	enum prog_method method = prog_watch_method_for_runs(charge->counter, charge->watch);

	if (method == PROG_METHOD_STATISTICS)
		set_runs(charge, PROG_WHOLE_PLACE, charge->statistics.runs);
	for (size_t place = first_place(charge->counter);
	     method == PROG_METHOD_PROBES && place < charge->counter->rows.places.count; place++)
		set_runs(charge, place, charge->sums.items[place].runs);
	if (charge->statistics.misses)
		row_at(charge->counter, &charge->watch->rows, PROG_WHOLE_PLACE)->cost->misses =
			(double)charge->statistics.misses;
}

/* A total that lacks a part is not counted, except that a tail call is no run of its own. */
static void add_to_total(struct prog_counter *counter, struct counts_row *total, const struct counts_row *row,
			 bool enters_unseen)
{
	for (size_t event = 0; event < event_count(counter); event++) {
		enum count_state state = row->values[event].state;

		if (state == COUNT_MEASURED)
			count_add(&total->values[event], row->values[event].raw);
		else if (!enters_unseen || event_at(counter, event)->tool != EVENT_TOOL_RUNS)
			total->values[event].state = MAX(total->values[event].state, state);
	}
	prog_cost_add(total->cost, row->cost);
}

/* With no turn since the last read, no time has passed either. */
static void take_turns(struct charge *charge)
{
	struct prog_watch *watch = charge->watch;

	charge->statistics.runs = MOVE_LEAVING(watch->in_turns.runs, 0);
	charge->statistics.time_ns = MOVE_LEAVING(watch->in_turns.time_ns, 0);
	charge->statistics_share = (double)watch->turns_ns / (double)charge->elapsed_ns;
	if (!MOVE_LEAVING(watch->turns_ns, 0))
		charge->elapsed_ns = 0;
}

void prog_watch_charge(struct prog_counter *counter, struct prog_watch *watch, u64 now)
{
	struct prog_statistics before = MOVE_LEAVING(watch->charged, watch->latest);
	struct charge charge = { counter,
				 watch,
				 MAX(now - watch->since, 1),
				 { watch->latest.runs - before.runs, watch->latest.time_ns - before.time_ns,
				   watch->latest.misses - before.misses },
				 1,
				 { 0 } };

	if (prog_counter_takes_turns(counter))
		take_turns(&charge);
	vec_extend(&charge.sums, counter->rows.places.count);
	prog_rows_clear(counter, &watch->rows);
	if (watch->probe)
		take_from_probes(&charge);
	charge_runs(&charge);
	/* Runs and time of 0 are no answer for a program that is entered past where they are counted. */
	bool enters_unseen = !watch->has_run && prog_is_tail_called(&counter->tail_calls, &watch->prog);

	for (size_t event = 0; event < event_count(counter); event++)
		charge_event(&charge, event, enters_unseen);
	for (size_t place = 0; place < watch->rows.rows.count; place++)
		vec_for_each(total, &watch->totals)
			if (watch->rows.rows.items[place])
				add_to_total(counter, row_at(counter, *total, place),
					     watch->rows.rows.items[place], enters_unseen);
	watch->since = now;
	vec_free(&charge.sums);
}

void prog_watch_discard(struct prog_counter *counter, struct prog_watch *watch, u64 now)
{
	struct prog_histogram histogram = { 0 };
	struct prog_sum sum = { 0 };

	watch->charged = watch->latest;
	watch->since = now;
	if (!watch->probe)
		return;
	prog_probe_take_missed(watch->probe);
	cpuset_for_each(cpu, &counter->counter.request->target->cpus)
		prog_probe_take(watch->probe, cpu, &sum, counter->asked->histogram ? &histogram : NULL);
}
