/* The BPF engine for counting: each event is opened once on each CPU, and shared out among owners. */
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/log.h"
#include "collect/count_cgroups.h"
#include "collect/count_kernel.h"
#include "collect/count_threads.h"
#include "collect/features.h"
#include "collect/hotplug.h"
#include "target/proc.h"

struct bpf_counter {
	struct counter counter;
	struct count_layout layout;
	struct count_kernel *kernel;
	struct hotplug *hotplug;

	struct event_set_plan plan;
	bool *not_opened;	  /* by event */
	enum count_state *states; /* by event */
	struct event_set *sets;	  /* by CPU */
	struct cpuset cpus;	  /* those whose set has been opened */
	bool started;

	struct count_rows rows;
	/* One of these three takes the charges. */
	struct row_group whole;
	struct count_cgroups cgroups;
	struct count_threads threads;
};

static struct bpf_counter *engine_of(struct counter *counter)
{
	return CONTAINER_OF(counter, struct bpf_counter, counter);
}

static void charge_whole(void *context, u64 owner, size_t place, const u64 *words)
{
	struct bpf_counter *engine = context;

	count_layout_charge(&engine->layout, &engine->rows, &engine->whole, place, words);
}

static struct count_sink choose_sink(struct bpf_counter *engine)
{
	switch (engine->layout.config.owner_kind) {
	case COUNT_BY_CGROUP:
		return (struct count_sink){ count_cgroups_charge, count_cgroups_notice,
					    count_cgroups_begin_drain, count_cgroups_tend, &engine->cgroups };
	case COUNT_BY_THREAD:
		return (struct count_sink){ count_threads_charge, count_threads_notice,
					    count_threads_begin_drain, NULL, &engine->threads };
	default:
		return (struct count_sink){ .charge = charge_whole, .context = engine };
	}
}

static struct error *open_events(struct bpf_counter *engine, int cpu, struct event_set *set)
{
	TRY(event_set_open(set, &engine->plan, (struct event_site){ .pid = -1, .cpu = cpu }));
	vec_for_each(open, &set->events)
		if (open->fd >= 0 && engine->layout.columns[open->event].kind != COLUMN_NONE)
			engine->states[open->event] = COUNT_MEASURED;
		else if (!engine->states[open->event] && open->fd < 0)
			engine->states[open->event] = COUNT_NOT_SUPPORTED;
	cpuset_add(&engine->cpus, cpu);
	return NULL;
}

static struct error *bind_cpu(struct bpf_counter *engine, int cpu)
{
	return count_kernel_bind(engine->kernel, cpu, count_rows_place(&engine->rows, cpu),
				 &engine->sets[cpu]);
}

static struct error *start_cpu(struct bpf_counter *engine, int cpu)
{
	TRY(event_set_enable(&engine->sets[cpu]));
	return count_kernel_start_cpu(engine->kernel, cpu);
}

static struct error *on_hotplug(void *context, int cpu, bool online)
{
	struct bpf_counter *engine = context;
	struct event_set reopened = { 0 };

	if (!cpuset_has(&engine->counter.request->target->cpus, cpu))
		return NULL;
	/* A drain ends the CPU's last stretch, which would otherwise last until it is back. */
	if (!online)
		return count_kernel_drain(engine->kernel);
	struct error *err = open_events(engine, cpu, &reopened);

	if (err) {
		/* It has gone again, and another announcement will follow. */
		log_verbose("%s", err->message);
		error_free(err);
		return NULL;
	}
	err = count_kernel_stop_cpu(engine->kernel, cpu);
	event_set_close(&engine->sets[cpu]);
	engine->sets[cpu] = reopened;
	return err ?: bind_cpu(engine, cpu) ?: engine->started ? start_cpu(engine, cpu) : NULL;
}

/* Twice, because a thread made by one that was not yet watched is not followed by the programs. */
static void watch_threads(struct bpf_counter *engine)
{
	const struct counter_request *request = engine->counter.request;

	/* Even if the main thread has exited: a thread that execs takes over its id. */
	vec_for_each(pid, &request->target->pids)
		count_kernel_watch_thread(engine->kernel, *pid);
	for (int pass = 0; pass < 2; pass++) {
		AUTO_VEC thread_list threads = { 0 };

		target_threads(request->target, &threads);
		vec_for_each(thread, &threads) {
			if (request->starts_on_exec)
				count_kernel_watch_from_exec(engine->kernel, thread->tid);
			else
				count_kernel_watch_thread(engine->kernel, thread->tid);
			if (request->per_thread)
				count_threads_expect(&engine->threads, thread->tid);
		}
	}
}

static struct error *start(struct counter *counter)
{
	struct bpf_counter *engine = engine_of(counter);

	if (engine->cgroups.selections.tree)
		selections_start(&engine->cgroups.selections);
	engine->started = true;
	cpuset_for_each(cpu, &engine->cpus)
		TRY(start_cpu(engine, cpu));
	return NULL;
}

/*
 * Corrects the rows for what the programs cannot see: a pinned event that lost its counter, and where the
 * kernel gives them no times, multiplexing. Every owner is then taken to have had the CPUs' share of the PMU.
 */
static void correct_event(struct bpf_counter *engine, size_t event, const struct count *overall)
{
	bool shared = !engine->layout.config.has_read_value && overall->raw.running < overall->raw.enabled;

	if (overall->state != COUNT_NOT_COUNTED && !shared)
		return;
	vec_for_each(row, &engine->counter.request->counts->rows) {
		struct count *count = &(*row)->values[event];
		struct reading reading = count->raw;

		if (count->state != COUNT_MEASURED)
			continue;
		if (shared)
			reading.running = (unsigned __int128)reading.enabled * overall->raw.running /
					  overall->raw.enabled;
		*count = (struct count){ .state = overall->state };
		count_extend(count, reading);
	}
}

static bool needs_direct_reads(const struct bpf_counter *engine)
{
	const struct event_list *events = engine->counter.request->events;

	for (size_t i = 0; i < events->events.count; i++) {
		const struct event *event = &events->events.items[i];

		if (engine->layout.columns[i].kind == COLUMN_HARDWARE &&
		    engine->states[i] == COUNT_MEASURED &&
		    (!engine->layout.config.has_read_value || event->parts.items[0].attr.pinned))
			return true;
		if (event->parts.count && event->parts.items[0].uncore && !engine->plan.no_uncore)
			return true;
	}
	return false;
}

static void read_directly(struct bpf_counter *engine)
{
	size_t events = engine->plan.end;
	AUTO_FREE struct count *overall = NEW_ARRAY(struct count, events);

	cpuset_for_each(cpu, &engine->cpus) {
		AUTO_FREE struct count *here = NEW_ARRAY(struct count, events);

		event_set_read(&engine->sets[cpu], here);
		for (size_t event = 0; event < events; event++) {
			struct count *sum = &overall[event];

			/* An uncore event belongs to no task, so it goes straight to its CPU's place. */
			if (engine->layout.columns[event].kind == COLUMN_NONE &&
			    here[event].state == COUNT_MEASURED)
				sum = &count_rows_get(&engine->rows, &engine->whole,
						      count_rows_place(&engine->rows, cpu))
					       ->values[event];
			if (here[event].state == COUNT_NOT_COUNTED)
				sum->state = COUNT_NOT_COUNTED;
			if (here[event].state == COUNT_MEASURED)
				count_add(sum, here[event].raw);
		}
	}
	for (size_t event = 0; event < events; event++)
		if (engine->layout.columns[event].kind == COLUMN_HARDWARE)
			correct_event(engine, event, &overall[event]);
}

static void report_losses(struct bpf_counter *engine)
{
	u64 unplaced_ns = engine->cgroups.unplaced_ns + engine->threads.unplaced_ns;
	u64 late_moves = count_kernel_late_moves(engine->kernel) - engine->counter.losses.late_moves;

	if (unplaced_ns)
		log_note("%.3f ms of CPU time is in no owner's row: more came and went than fit while tally "
			 "was not running",
			 (double)unplaced_ns / NS_PER_MS);
	if (late_moves)
		log_note("%llu moves between cgroups took effect late: they came while tally was not running",
			 late_moves);
	engine->cgroups.unplaced_ns = engine->threads.unplaced_ns = 0;
	engine->counter.losses.unplaced_ns += unplaced_ns;
	engine->counter.losses.late_moves += late_moves;
}

static struct error *read_counts(struct counter *counter)
{
	struct bpf_counter *engine = engine_of(counter);

	TRY(count_kernel_drain(engine->kernel));
	if (engine->layout.config.owner_kind == COUNT_BY_CGROUP)
		selections_report(&engine->cgroups.selections);
	else if (engine->layout.config.owner_kind == COUNT_BY_THREAD)
		count_threads_report(&engine->threads);
	else
		count_rows_show(&engine->rows, &engine->whole);
	if (needs_direct_reads(engine))
		read_directly(engine);
	count_rows_finish(&engine->rows);
	report_losses(engine);
	return NULL;
}

static void close_counter(struct counter *counter)
{
	struct bpf_counter *engine = engine_of(counter);

	/* The programs hold the addresses of the events, so they go first. */
	count_kernel_close(engine->kernel);
	hotplug_close(engine->hotplug);
	cpuset_for_each(cpu, &engine->cpus)
		event_set_close(&engine->sets[cpu]);
	count_cgroups_close(&engine->cgroups);
	count_threads_close(&engine->threads);
	vec_free(&engine->whole.rows);
	count_rows_free(&engine->rows);
	count_layout_free(&engine->layout);
	free(engine->sets);
	free(engine->states);
	free(engine->not_opened);
	free(engine);
}

static const struct counter_ops bpf_counter_ops = { start, read_counts, close_counter };

/* Only a hint for the size of the tables. */
static size_t estimate_owners(const struct bpf_counter *engine)
{
	const struct cgroup_tree *tree = engine->cgroups.selections.tree;
	struct sysinfo machine;

	if (tree)
		return cgroup_count_below(tree->source.fd);
	return engine->counter.request->per_thread && sysinfo(&machine) == 0 ? machine.procs : 0;
}

static struct error *choose_layout(struct bpf_counter *engine)
{
	const struct counter_request *request = engine->counter.request;
	struct count_config *config = &engine->layout.config;
	struct cpuset possible;

	count_layout_choose(&engine->layout, request->events);
	config->only_watched = request->target->kind != TARGET_CPUS;
	config->inherit = request->target->inherit;
	config->starts_on_exec = request->starts_on_exec;
	config->in_pid_namespace =
		(config->only_watched || request->per_thread) && !proc_in_initial_pid_namespace();
	config->count_waiting = request->per_cgroup;
	config->owner_kind = request->per_thread    ? COUNT_BY_THREAD
			     : config->only_watched ? COUNT_BY_WATCHED
						    : COUNT_BY_MACHINE;
	if (selections_wanted(request)) {
		TRY(selections_open(&engine->cgroups.selections, &engine->rows));
		config->owner_kind = COUNT_BY_CGROUP;
		config->sums_subtrees = !engine->cgroups.selections.own_tasks_only;
		config->cgroup_v1 = engine->cgroups.selections.tree->v1;
		config->hierarchy_id = engine->cgroups.selections.tree->hierarchy_id;
	}
	TRY(cpuset_of_machine("possible", &possible));
	count_layout_size(&engine->layout, cpuset_end(&possible), estimate_owners(engine));
	return NULL;
}

static struct error *open_all_events(struct bpf_counter *engine)
{
	const struct counter_request *request = engine->counter.request;
	size_t events = request->events->events.count;
	struct cpuset online;

	engine->sets = NEW_ARRAY(struct event_set, engine->layout.config.cpus);
	engine->rows.states = engine->states = NEW_ARRAY(enum count_state, events);
	engine->not_opened = NEW_ARRAY(bool, events);
	for (size_t event = 0; event < events; event++) {
		engine->not_opened[event] = engine->layout.columns[event].kind == COLUMN_FIXED;
		engine->states[event] = engine->not_opened[event] ? COUNT_MEASURED : COUNT_ABSENT;
	}
	engine->plan =
		(struct event_set_plan){ .events = request->events,
					 .end = events,
					 .skip = engine->not_opened,
					 .no_uncore = engine->layout.config.owner_kind != COUNT_BY_MACHINE };
	engine->hotplug = hotplug_watch(request->loop, on_hotplug, engine);
	TRY(target_online_cpus(request->target, &online));
	TRY(event_open_reserve(cpuset_count(&online) * event_set_descriptors(&engine->plan)));
	cpuset_for_each(cpu, &online)
		TRY(open_events(engine, cpu, &engine->sets[cpu]));
	TRY(count_layout_assign(&engine->layout, engine->states));
	engine->layout.config.has_read_value =
		engine->layout.config.hardware_events && !feature_missing(FEATURE_BPF_READ_VALUE);
	return NULL;
}

/* Someone who may not open events on whole CPUs can seldom load programs either, so give that remedy. */
static struct error *blame_bpf_first(struct error *err)
{
	return err && (err->code == EACCES || err->code == EPERM) ? feature_blame_bpf(err) : err;
}

struct error *count_bpf_open(const struct counter_request *request, struct counter **out)
{
	struct bpf_counter *engine = NEW(struct bpf_counter);

	engine->counter =
		(struct counter){ .ops = &bpf_counter_ops, .request = request, .engine = ENGINE_BPF };
	*out = &engine->counter;
	count_rows_init(&engine->rows, request);
	engine->whole = count_rows_group(&engine->rows, (struct owner){ 0 });
	engine->threads = (struct count_threads){ .rows = &engine->rows, .layout = &engine->layout };
	TRY(choose_layout(engine));
	engine->counter.other_engine_may_work = true;
	/* Events first: a tracepoint calls its users in their order, so sched_switch counts for prev. */
	TRY(blame_bpf_first(open_all_events(engine)));
	TRY(engine_check_room(count_layout_map_bytes(&engine->layout), engine_room_for_maps()));
	TRY(count_kernel_open(&engine->layout, request->loop, choose_sink(engine), &engine->kernel));
	cpuset_for_each(cpu, &engine->cpus)
		TRY(bind_cpu(engine, cpu));
	engine->counter.other_engine_may_work = false;
	if (engine->layout.config.only_watched)
		watch_threads(engine);
	return engine->cgroups.selections.tree ? count_cgroups_choose(&engine->cgroups, &engine->layout)
					       : NULL;
}
