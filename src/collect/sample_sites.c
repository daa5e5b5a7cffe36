#include "collect/sample_sites.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "collect/side_band.h"
#include "event/aux_events.h"

#define FIRST_SWITCH_DELAY (250 * NS_PER_US)
#define LAST_SWITCH_DELAY (300 * NS_PER_MS)

enum {
	PLAIN_SAMPLE_BYTES = 512,
	BRANCH_STACK_BYTES = 32 * sizeof(struct perf_branch_entry),
	RINGS_HOLD_MS = 40, /* of samples, for when the ring thread has to wait for a CPU */
	SMALLEST_RING = 256 << 10,
	LARGEST_RING = 8 << 20,
	ALL_RINGS = 256 << 20,
	ASSUMED_RATE = 50000, /* of an event with a fixed period */
};

struct sampling_plan {
	struct event_set_plan plan;
	const struct sample_sites *sites;
};

static const struct sampler_request *request_of(const struct sample_sites *sites)
{
	return sites->engine->host->request;
}

static enum ring_kind ring_kind_of(const struct sample_sites *sites)
{
	return sites->engine->ops->sample ? RING_SAMPLES : RING_SIDE_BAND;
}

static struct attr_context context_of(const struct sampler_request *request)
{
	return (struct attr_context){ request->target->inherit && request->target->kind != TARGET_CPUS,
				      request->starts_on_exec };
}

struct perf_event_attr sample_sites_attr(const struct sample_sites *sites, size_t event, size_t part)
{
	const struct sampler_request *request = request_of(sites);
	struct perf_event_attr attr =
		attr_for_sampling(request->events, event, part, context_of(request), &request->options);

	if (sites->engine->ops->shape)
		sites->engine->ops->shape(sites->engine, event, &attr);
	attr_limit_to(&attr, sites->support);
	return attr;
}

static struct perf_event_attr planned_attr(const struct event_set_plan *plan, size_t event, size_t part)
{
	return sample_sites_attr(CONTAINER_OF(plan, struct sampling_plan, plan)->sites, event, part);
}

static struct sampling_plan plan_for(const struct sample_sites *sites, const struct scope_part *part)
{
	return (struct sampling_plan){ { .events = request_of(sites)->events,
					 .first = part->first_event,
					 .end = part->end_event,
					 .skip = sites->engine->keyed,
					 .context = context_of(request_of(sites)),
					 .sampling_attr = planned_attr },
				       sites };
}

/* Members first, so that a group starts whole. */
static struct error *switch_site(const struct sample_sites *sites, const struct sample_site *site)
{
	for (size_t i = site->set.events.count; i--;) {
		const struct open_event *open = &site->set.events.items[i];

		if (ioctl(open->fd,
			  sites->engine->host->enabled[open->event] ? PERF_EVENT_IOC_ENABLE
								    : PERF_EVENT_IOC_DISABLE,
			  0))
			return error_system(errno, "cannot enable or disable an event");
	}
	return NULL;
}

static struct error *add_site(struct sample_sites *sites, const struct scope_part *part,
			      struct event_site where)
{
	struct sampling_plan plan = plan_for(sites, part);
	struct sampler *engine = sites->engine;
	struct sample_site site = { .cpu = where.cpu,
				    .tid = where.is_cgroup ? 0 : MAX(where.pid, 0),
				    .cgroup = where.is_cgroup ? part->cgroup->id : 0,
				    .first_event = part->first_event };

	TRY(event_set_open(&site.set, &plan.plan, where));
	site.lost = NEW_ARRAY(u64, site.set.events.count);
	vec_push(&sites->sites, site);
	vec_for_each(open, &site.set.events) {
		TRY(ring_set_add_event(sites->rings, ring_kind_of(sites), where.cpu, open->fd,
				       sites->first_format + open->event));
		if (event_has_aux(&request_of(sites)->events->events.items[open->event]))
			TRY(ring_set_add_trace(sites->rings, where.cpu, open->fd));
		if (engine->ops->attach)
			TRY(engine->ops->attach(engine, open->event, open->fd));
		batch_expect(sites->books, open->event, 0, 1);
	}
	return sites->enabled ? switch_site(sites, &site) : NULL;
}

static void disable_site(const struct sample_site *site)
{
	vec_for_each(open, &site->set.events)
		if (open->leads)
			ioctl(open->fd, PERF_EVENT_IOC_DISABLE, 0);
}

static void close_site(struct sample_site *site)
{
	event_set_close(&site->set);
	free(site->lost);
}

static void retire_site(struct sample_sites *sites, struct sample_site *site)
{
	disable_site(site);
	ring_set_read(sites->rings);
	sample_sites_read_one(sites, site);
	vec_for_each(open, &site->set.events)
		ring_set_drop_event(sites->rings, open->fd);
	close_site(site);
}

static struct error *open_thread(void *context, pid_t tid, int cpu)
{
	struct sample_sites *sites = context;

	return add_site(sites, sites->scope->parts.items, (struct event_site){ .pid = tid, .cpu = cpu });
}

static void close_thread(void *context, pid_t tid, int cpu)
{
	struct sample_sites *sites = context;

	for (size_t i = sites->sites.count; i--;) {
		struct sample_site *site = &sites->sites.items[i];

		if (site->tid != tid || site->cpu != cpu)
			continue;
		retire_site(sites, site);
		*site = sites->sites.items[--sites->sites.count];
		return;
	}
}

static struct error *open_threads(struct sample_sites *sites, const struct cpuset *cpus, size_t descriptors)
{
	return newborn_open(sites->newborn,
			    &(struct newborn_plan){ open_thread, close_thread, sites, *cpus, descriptors });
}

static bool has_site(const struct sample_sites *sites, const struct scope_part *part, int cpu)
{
	vec_for_each(site, &sites->sites)
		if (site->cpu == cpu && site->first_event == part->first_event &&
		    site->cgroup == (part->cgroup ? part->cgroup->id : 0))
			return true;
	return false;
}

static struct error *open_part(struct sample_sites *sites, const struct scope_part *part, int cpu)
{
	if (has_site(sites, part, cpu))
		return NULL;
	if (!part->cgroup)
		return add_site(sites, part, (struct event_site){ .pid = -1, .cpu = cpu });
	AUTO_CLOSE int fd = cgroup_open(sites->scope->tree, part->cgroup);

	if (fd < 0)
		return error_unless(error_system(errno, "cannot open the cgroup %s", part->cgroup->path),
				    ENOENT);
	return add_site(sites, part, (struct event_site){ .pid = fd, .cpu = cpu, .is_cgroup = true });
}

/* Opens what the CPU does not have yet. */
static struct error *open_cpu(struct sample_sites *sites, int cpu)
{
	const struct scope *scope = sites->scope;

	if (sites->engine->ops->filters_cgroups && !scope->by_event)
		return open_part(sites, &(struct scope_part){ .end_event = scope->event_count }, cpu);
	vec_for_each(part, &scope->parts)
		TRY(open_part(sites, part, cpu));
	return NULL;
}

static struct error *open_rings(struct sample_sites *sites, const struct cpuset *cpus)
{
	const struct sampler_request *request = request_of(sites);
	u64 per_second = 0, largest_sample = 0;

	sites->first_format = sites->rings->formats.list.count;
	for (size_t event = 0; event < request->events->events.count; event++) {
		struct perf_event_attr attr = sample_sites_attr(sites, event, 0);
		u64 bytes = PLAIN_SAMPLE_BYTES + attr.sample_stack_user +
			    (attr.branch_sample_type ? BRANCH_STACK_BYTES : 0);

		record_formats_add(&sites->rings->formats, &attr, event);
		per_second += bytes * (attr_sample_rate(&attr) ?: ASSUMED_RATE);
		largest_sample = MAX(largest_sample, bytes);
	}
	if (ring_kind_of(sites) != RING_SAMPLES)
		return NULL;
	if (request->options.ring_bytes && request->options.ring_bytes < largest_sample)
		return error_remedy(error_new(EINVAL, "-m leaves no room for one sample of up to %llu bytes",
					      largest_sample),
				    "Raise -m, or copy less stack with --call-graph dwarf,BYTES.");
	if (request->options.ring_bytes)
		return ring_set_open(sites->rings, RING_SAMPLES, cpus, request->options.ring_bytes,
				     request->options.ring_bytes);
	u64 size = MIN(per_second / 1000 * RINGS_HOLD_MS,
		       MIN(LARGEST_RING, ALL_RINGS / MAX(cpuset_count(cpus), 1)));

	return ring_set_open(sites->rings, RING_SAMPLES, cpus,
			     round_up_to_power_of_two(MAX(size, SMALLEST_RING)),
			     round_up_to_power_of_two(largest_sample));
}

struct error *sample_sites_open(struct sample_sites *sites)
{
	const struct target *target = request_of(sites)->target;
	struct sampling_plan all =
		plan_for(sites, &(struct scope_part){ .end_event = sites->scope->event_count });
	struct cpuset cpus;

	sites->books = batch_new();
	sites->throttled_ns = NEW_ARRAY(u64, sites->scope->event_count);
	sites->kernel_lost = NEW_ARRAY(u64, sites->scope->event_count);
	TRY(side_band_cpus(target, &cpus));
	cpuset_intersect(&cpus, &target->cpus);
	size_t descriptors = event_set_descriptors(&all.plan) * cpuset_count(&cpus);

	TRY(open_rings(sites, &cpus));
	if (target->kind != TARGET_CPUS)
		return open_threads(sites, &cpus, descriptors);
	TRY(event_open_reserve(sites->scope->parts.count * descriptors));
	cpuset_for_each(cpu, &cpus)
		TRY(open_cpu(sites, cpu));
	return NULL;
}

static struct error *switch_all(struct sample_sites *sites)
{
	sites->saw_birth = false;
	vec_for_each(site, &sites->sites)
		TRY(switch_site(sites, site));
	return NULL;
}

/*
 * A task that is being born as the events are switched can keep their old state, and pass it on. Its birth is
 * recorded only when its parent next has a CPU.
 */
static struct error *switch_again(void *context)
{
	struct sample_sites *sites = context;

	sites->switch_delay *= 2;
	if (sites->switch_delay <= LAST_SWITCH_DELAY)
		loop_timer(sites->rings->loop, sites->switch_delay, 0, switch_again, sites);
	ring_set_read(sites->rings);
	return sites->saw_birth ? switch_all(sites) : NULL;
}

struct error *sample_sites_enable(struct sample_sites *sites)
{
	if (!MOVE_LEAVING(sites->enabled, true) && request_of(sites)->starts_on_exec)
		return NULL;
	loop_forget(sites->rings->loop, switch_again, sites);
	sites->switch_delay = FIRST_SWITCH_DELAY;
	if (context_of(request_of(sites)).inherit)
		loop_timer(sites->rings->loop, sites->switch_delay, 0, switch_again, sites);
	return switch_all(sites);
}

void sample_sites_disable(struct sample_sites *sites)
{
	sites->enabled = false;
	loop_forget(sites->rings->loop, switch_again, sites);
	vec_for_each(site, &sites->sites)
		disable_site(site);
}

static bool is_in_scope(const struct scope *scope, const struct sample_site *site)
{
	vec_for_each(part, &scope->parts)
		if (part->cgroup && part->cgroup->id == site->cgroup)
			return true;
	return !site->cgroup;
}

/* Those on `cpu`, and those whose cgroup is no longer wanted. */
static void retire_sites(struct sample_sites *sites, int cpu)
{
	size_t kept = 0;

	vec_for_each(site, &sites->sites) {
		if (site->cpu == cpu || !is_in_scope(sites->scope, site))
			retire_site(sites, site);
		else
			sites->sites.items[kept++] = *site;
	}
	sites->sites.count = kept;
}

struct error *sample_sites_reopen_cpu(struct sample_sites *sites, int cpu)
{
	retire_sites(sites, cpu);
	return cpuset_has(&request_of(sites)->target->cpus, cpu) ? open_cpu(sites, cpu) : NULL;
}

struct error *sample_sites_follow_scope(struct sample_sites *sites)
{
	struct cpuset cpus;

	retire_sites(sites, -1);
	TRY(target_online_cpus(request_of(sites)->target, &cpus));
	TRY(event_open_reserve(cpuset_count(&cpus) * sites->scope->event_count));
	cpuset_for_each(cpu, &cpus)
		TRY(error_unless(error_unless(open_cpu(sites, cpu), ENODEV), ENOENT));
	return NULL;
}

void sample_sites_close(struct sample_sites *sites)
{
	vec_for_each(site, &sites->sites)
		close_site(site);
	vec_free(&sites->sites);
	map_free(&sites->throttled_since);
	free(MOVE(sites->throttled_ns));
	free(MOVE(sites->kernel_lost));
	batch_free(MOVE(sites->books));
}
