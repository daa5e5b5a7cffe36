/* The perf engine for counting: events are opened for each thread, each CPU, or each cgroup on each CPU. */
#include <fcntl.h>

#include "base/log.h"
#include "collect/count_selection.h"
#include "collect/event_set.h"
#include "collect/hotplug.h"
#include "collect/newborn.h"

typedef VEC(struct cgroup *) cgroup_list;

struct site {
	struct event_set set;
	struct row_group *group;
	pid_t pid;
	int cpu; /* -1 for a thread */
	size_t place;
};

struct perf_counter {
	struct counter counter;
	struct count_rows rows;
	VEC(struct site) sites;
	struct row_group whole;
	VEC(struct row_group *) threads;
	struct selections selections;
	struct hotplug *hotplug;
	bool enabled;
	bool short_of_descriptors; /* at the last look for new cgroups */
};

static struct perf_counter *engine_of(struct counter *counter)
{
	return CONTAINER_OF(counter, struct perf_counter, counter);
}

static struct event_set_plan plan_for(const struct perf_counter *engine, const struct row_group *group)
{
	const struct counter_request *request = engine->counter.request;

	/* Under --per-thread -a, a new thread would be counted as part of the one that made it. */
	bool inherit =
		request->target->inherit && !(request->per_thread && request->target->kind == TARGET_CPUS);

	return (struct event_set_plan){ .events = request->events,
					.first = group->first_event,
					.end = group->end_event,
					.context = { inherit, request->starts_on_exec } };
}

static struct error *add_site(struct perf_counter *engine, struct row_group *group, struct event_site where)
{
	struct site site = { .group = group, .pid = where.pid, .cpu = where.cpu };
	struct event_set_plan plan = plan_for(engine, group);

	TRY(event_set_open(&site.set, &plan, where));
	if (where.cpu >= 0)
		site.place = count_rows_place(&engine->rows, where.cpu);
	vec_push(&engine->sites, site);
	return engine->enabled ? event_set_enable(&site.set) : NULL;
}

static struct row_group *group_of_thread(struct perf_counter *engine, pid_t tid)
{
	if (!engine->counter.request->per_thread)
		return &engine->whole;
	const struct target *target = engine->counter.request->target;
	struct row_group *group = NEW(struct row_group);
	/* A command that is held before its exec still has tally's name. */
	char *comm = target->kind == TARGET_COMMAND ? mem_format("%.15s", basename(target->launch->program))
						    : thread_comm(tid);

	*group = count_rows_group(&engine->rows,
				  (struct owner){ .tid = tid, .comm = comm ?: mem_string("unknown") });
	vec_push(&engine->threads, group);
	return group;
}

static struct error *open_thread(void *context, pid_t tid, int cpu)
{
	struct perf_counter *engine = context;

	return add_site(engine, group_of_thread(engine, tid), (struct event_site){ .pid = tid, .cpu = -1 });
}

static void close_thread(void *context, pid_t tid, int cpu)
{
	struct perf_counter *engine = context;

	for (size_t i = engine->sites.count; i--;) {
		if (engine->sites.items[i].pid != tid)
			continue;
		event_set_close(&engine->sites.items[i].set);
		engine->sites.items[i] = engine->sites.items[--engine->sites.count];
		return;
	}
}

static struct error *open_threads(struct perf_counter *engine)
{
	const struct target *target = engine->counter.request->target;
	struct event_set_plan events = plan_for(engine, &engine->whole);
	struct newborn_plan plan = { open_thread, close_thread, engine,
				     .descriptors = event_set_descriptors(&events) };

	cpuset_add(&plan.cpus, 0); /* one site a thread, which counts on all */
	/* A thread that was born as its events were enabled could miss that, so they are before it can
	 * inherit them. */
	engine->enabled = target->kind == TARGET_TASKS;
	return newborn_attach(target, &plan);
}

/* The kernel gives the same code for a cgroup that it cannot count in as for an event that it lacks. */
static bool lacks_software_events(const struct perf_counter *engine, const struct event_set *set)
{
	vec_for_each(open, &set->events)
		if (open->fd < 0 && engine->counter.request->events->events.items[open->event]
						    .parts.items[open->part]
						    .attr.type == PERF_TYPE_SOFTWARE)
			return true;
	return false;
}

static struct error *open_cgroup(struct perf_counter *engine, struct row_group *group,
				 const struct cgroup *cgroup, int cpu)
{
	AUTO_CLOSE int fd = cgroup_open(engine->selections.tree, cgroup);

	if (fd < 0)
		return error_unless(error_system(errno, "cannot open the cgroup %s", cgroup->path), ENOENT);
	TRY(add_site(engine, group, (struct event_site){ .pid = fd, .cpu = cpu, .is_cgroup = true }));
	if (!lacks_software_events(engine, &vec_last(&engine->sites).set) ||
	    faccessat(fd, "cgroup.procs", F_OK, 0))
		return NULL;
	return error_remedy(error_new(ENOENT, "the cgroup %s lacks the perf_event controller", cgroup->path),
			    "The kernel adds it once any controller is enabled, as by `echo +pids "
			    ">%s/cgroup.subtree_control`.",
			    engine->selections.tree->mount);
}

static struct error *open_selection(struct perf_counter *engine, struct selection *selection, int cpu)
{
	if (selection->kind == SELECTED_MACHINE)
		return add_site(engine, &selection->group, (struct event_site){ .pid = -1, .cpu = cpu });
	vec_for_each(member, &selection->members)
		TRY(open_cgroup(engine, &selection->group, *member, cpu));
	return NULL;
}

static struct error *open_cpu(struct perf_counter *engine, int cpu)
{
	if (!engine->selections.tree)
		return add_site(engine, &engine->whole, (struct event_site){ .pid = -1, .cpu = cpu });
	vec_for_each(selection, &engine->selections.all)
		if ((*selection)->has_events)
			TRY(open_selection(engine, *selection, cpu));
	return NULL;
}

static void read_site(struct perf_counter *engine, struct site *site)
{
	event_set_read(&site->set, count_rows_get(&engine->rows, site->group, site->place)->values);
}

/* Those of a group, or with NULL those on a CPU. They are read for the last time. */
static void close_sites(struct perf_counter *engine, const struct row_group *group, int cpu)
{
	size_t kept = 0;

	vec_for_each(site, &engine->sites) {
		if (group ? site->group != group : site->cpu != cpu) {
			engine->sites.items[kept++] = *site;
			continue;
		}
		read_site(engine, site);
		event_set_close(&site->set);
	}
	engine->sites.count = kept;
}

static struct error *on_hotplug(void *context, int cpu, bool online)
{
	struct perf_counter *engine = context;

	if (!online || !cpuset_has(&engine->counter.request->target->cpus, cpu))
		return NULL;
	close_sites(engine, NULL, cpu);
	return error_unless(open_cpu(engine, cpu), ENODEV);
}

/* Under a bare --per-cgroup, a cgroup that only holds others has nothing of its own. */
static bool only_holds_others(const struct perf_counter *engine, const struct cgroup *cgroup)
{
	return cgroup->children && cgroup_is_empty(engine->selections.tree, cgroup);
}

/* Lists the selections that still lack their events. Returns how many descriptors they take on a CPU. */
static size_t list_uncounted(const struct perf_counter *engine, selection_list *out)
{
	size_t descriptors = 0;

	vec_for_each(each, &engine->selections.all) {
		struct selection *selection = *each;
		struct event_set_plan plan = plan_for(engine, &selection->group);

		/* The root's own tasks cannot be told from idle time. */
		if (selection->has_events || (engine->selections.own_tasks_only &&
					      (!selection->members.items[0]->parent ||
					       only_holds_others(engine, selection->members.items[0]))))
			continue;
		vec_push(out, selection);
		descriptors += MAX(selection->members.count, 1) * event_set_descriptors(&plan);
	}
	return descriptors;
}

static struct error *open_uncounted(struct perf_counter *engine, const struct cpuset *online)
{
	AUTO_VEC selection_list fresh = { 0 };

	TRY(event_open_reserve(cpuset_count(online) * list_uncounted(engine, &fresh)));
	vec_for_each(selection, &fresh) {
		(*selection)->has_events = true;
		cpuset_for_each(cpu, online)
			TRY(error_unless(open_selection(engine, *selection, cpu), ENODEV));
	}
	return NULL;
}

static struct error *open_cpus(struct perf_counter *engine)
{
	const struct counter_request *request = engine->counter.request;
	struct event_set_plan plan = plan_for(engine, &engine->whole);
	struct cpuset online;

	engine->hotplug = hotplug_watch(request->loop, on_hotplug, engine);
	TRY(target_online_cpus(request->target, &online));
	if (selections_wanted(request)) {
		TRY(selections_open(&engine->selections, &engine->rows));
		TRY(selections_choose(&engine->selections));
		return open_uncounted(engine, &online);
	}
	TRY(event_open_reserve(cpuset_count(&online) * event_set_descriptors(&plan)));
	cpuset_for_each(cpu, &online)
		TRY(open_cpu(engine, cpu));
	return NULL;
}

static struct error *start(struct counter *counter)
{
	struct perf_counter *engine = engine_of(counter);

	if (engine->selections.tree)
		selections_start(&engine->selections);
	if (MOVE_LEAVING(engine->enabled, true))
		vec_for_each(site, &engine->sites)
			event_set_skip(&site->set);
	else if (!counter->request->starts_on_exec)
		vec_for_each(site, &engine->sites)
			TRY(event_set_enable(&site->set));
	return NULL;
}

static struct counts_row *row_of(const struct selection *selection)
{
	return selection->has_events && selection->group.rows.count ? selection->group.rows.items[0] : NULL;
}

/* The kernel counts a cgroup with all below it. From the top down, take each out of its nearest ancestor. */
static void keep_own_tasks_only(struct perf_counter *engine)
{
	vec_for_each(selection, &engine->selections.all) {
		struct counts_row *row = row_of(*selection), *above = NULL;

		for (struct cgroup *cgroup = (*selection)->members.items[0]->parent; row && cgroup && !above;
		     cgroup = cgroup->parent)
			above = row_of(cgroup_use(cgroup)->selections.items[0]);
		for (size_t event = 0; above && event < engine->whole.end_event; event++)
			count_subtract(&above->values[event], &row->values[event]);
	}
	vec_for_each(selection, &engine->selections.all)
		for (size_t event = 0; row_of(*selection) && event < engine->whole.end_event; event++)
			(*selection)->ran |= row_of(*selection)->values[event].raw.value > 0;
}

/* Their events are read once more, so their rows are complete. The list has children before their parents. */
static void close_removed(struct perf_counter *engine, cgroup_list *removed)
{
	const selection_list *all = &engine->selections.all;

	for (size_t i = all->count; i-- > 0;) {
		struct cgroup *cgroup = all->items[i]->members.items[0];
		AUTO_CLOSE int fd = cgroup_open(engine->selections.tree, cgroup);

		if (fd >= 0 || errno != ENOENT)
			continue;
		close_sites(engine, &all->items[i]->group, -1);
		cgroup->removed = cgroup_use(cgroup)->drained = true;
		vec_push(removed, cgroup);
	}
}

/* Short of descriptors, the run goes on with the cgroups that it has. */
static struct error *take_up_new(struct perf_counter *engine, const cgroup_list *removed)
{
	struct cpuset online;

	vec_for_each(cgroup, removed) {
		/* Its selection is still there if the last scan found a successor at its path. */
		vec_for_each(selection, &cgroup_use(*cgroup)->selections)
			(*selection)->has_events = false;
		if (!(*cgroup)->children)
			selections_forget(&engine->selections, *cgroup);
	}
	TRY(target_online_cpus(engine->counter.request->target, &online));
	struct error *err = selections_rescan(&engine->selections) ?: open_uncounted(engine, &online);
	bool is_short = err && err->code == EMFILE;

	if (!MOVE_LEAVING(engine->short_of_descriptors, is_short) && is_short)
		log_note("new cgroups are not counted: %s", err->message);
	return error_unless(err, EMFILE);
}

static struct error *read_counts(struct counter *counter)
{
	struct perf_counter *engine = engine_of(counter);
	bool follows_cgroups = engine->selections.own_tasks_only && counter->request->intervals;
	AUTO_VEC cgroup_list removed = { 0 };

	if (follows_cgroups)
		close_removed(engine, &removed);
	vec_for_each(site, &engine->sites)
		read_site(engine, site);
	if (engine->selections.own_tasks_only)
		keep_own_tasks_only(engine);
	if (engine->selections.tree)
		selections_report(&engine->selections);
	else if (!counter->request->per_thread)
		count_rows_show(&engine->rows, &engine->whole);
	count_rows_finish(&engine->rows);
	return follows_cgroups ? take_up_new(engine, &removed) : NULL;
}

static void close_counter(struct counter *counter)
{
	struct perf_counter *engine = engine_of(counter);

	hotplug_close(engine->hotplug);
	vec_for_each(site, &engine->sites)
		event_set_close(&site->set);
	vec_free(&engine->sites);
	vec_for_each(group, &engine->threads) {
		free((*group)->owner.comm);
		vec_free(&(*group)->rows);
		free(*group);
	}
	vec_free(&engine->threads);
	vec_free(&engine->whole.rows);
	selections_close(&engine->selections);
	count_rows_free(&engine->rows);
	free(engine);
}

static const struct counter_ops perf_counter_ops = { start, read_counts, close_counter };

struct error *count_perf_open(const struct counter_request *request, struct counter **out)
{
	struct perf_counter *engine = NEW(struct perf_counter);

	engine->counter =
		(struct counter){ .ops = &perf_counter_ops, .request = request, .engine = ENGINE_PERF };
	*out = &engine->counter;
	count_rows_init(&engine->rows, request);
	engine->whole = count_rows_group(&engine->rows, (struct owner){ 0 });
	return request->target->kind != TARGET_CPUS || request->per_thread ? open_threads(engine)
									   : open_cpus(engine);
}
