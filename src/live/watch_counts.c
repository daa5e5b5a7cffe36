#include "live/watch_counts.h"

#include "base/clock.h"
#include "base/text.h"
#include "live/own_cost.h"
#include "target/prog.h"

static struct error *ask_for_cgroups(struct watch_counts *part, const struct target *target)
{
	if (target->kind == TARGET_CPUS) {
		part->target.cpus = target->cpus;
		part->target.has_cpu_list = target->has_cpu_list;
	}
	vec_for_each(selector, &target->containers)
		vec_push(&part->target.containers, mem_string(*selector));
	/* To a counter, -G would give each event a cgroup of its own. */
	if (target->cgroups.count) {
		part->request.for_each_cgroup = part->cgroups = strvec_join(&target->cgroups, ",");
		part->request.cgroups_are_paths = true;
	}
	part->request.per_cgroup = part->request.idle_cgroups = true;
	return part->request.events->events.count ? NULL
						  : event_list_add_stat_defaults(part->request.events, true);
}

static struct error *ask_for_programs(struct watch_counts *part, const struct watch_plan *plan)
{
	AUTO_VEC prog_ids own = own_programs();

	vec_push(&part->programs.selectors, mem_string("all"));
	vec_for_each(id, &own)
		vec_push(&part->programs.selectors, mem_format("%u", *id));
	part->programs.may_be_none = true;
	if (plan->statistics_percent % 100) {
		part->programs.statistics_percent = plan->statistics_percent;
		part->programs.method = PROG_METHOD_STATISTICS;
	}
	part->request.programs = &part->programs;
	return part->request.events->events.count ? NULL
						  : event_list_parse(part->request.events, "runs,run-time");
}

struct error *watch_counts_open(struct watch_counts *part, enum watch_part kind,
				const struct watch_plan *plan, const struct target *target)
{
	part->request = (struct counter_request){ .events = plan->events[kind] ?: &part->default_events,
						  .target = &part->target,
						  .intervals = true,
						  .counts = &part->counts,
						  .loop = &part->loop };
	part->counts.events = part->request.events;
	part->thread = (struct loop_thread){ .loop = &part->loop, .name = "tally-counts" };
	TRY(target_resolve(&(struct target_options){ .all_cpus = true }, false, &part->target));
	TRY(kind == WATCH_CGROUPS ? ask_for_cgroups(part, target) : ask_for_programs(part, plan));
	TRY(loop_thread_open(&part->thread));
	return counter_open(&part->request, plan->engine, &part->counter);
}

struct error *watch_counts_start(struct watch_counts *part)
{
	TRY(part->counter->ops->start(part->counter));
	part->read_at = clock_now();
	return loop_thread_resume(&part->thread);
}

static u64 time_of_program(const struct counts *counts, const struct counts_row *row)
{
	for (size_t event = 0; event < counts->events->events.count; event++)
		if (counts->events->events.items[event].tool == EVENT_TOOL_RUN_TIME)
			return row->values[event].scaled;
	return 0;
}

struct error *watch_counts_read(struct watch_counts *part, struct counts *out)
{
	if (!part->read_at)
		return NULL;
	TRY(loop_thread_pause(&part->thread));
	u64 now = clock_now();

	TRY(part->counter->ops->read(part->counter));
	part->losses = part->counter->losses;
	out->elapsed_ns = now - MOVE_LEAVING(part->read_at, now);
	vec_for_each(row, &part->counts.rows) {
		if ((*row)->owner.prog && text_after((*row)->owner.prog, PROG_OWN_PREFIX))
			part->own_programs_ns += time_of_program(&part->counts, *row);
		else
			counts_copy_row(out, *row);
	}
	counts_reset(&part->counts);
	return loop_thread_resume(&part->thread);
}

void watch_counts_stop(struct watch_counts *part)
{
	loop_thread_close(&part->thread);
	counter_close(MOVE(part->counter));
	counts_free(&part->counts);
}

void watch_counts_close(struct watch_counts *part)
{
	watch_counts_stop(part);
	loop_free(&part->loop);
	strvec_free(&part->programs.selectors);
	free(part->cgroups);
	target_free(&part->target);
	event_list_free(&part->default_events);
}
