#include "collect/sample_newborn.h"

#include "base/clock.h"

/* A thread inherits early in clone(), appears in /proc later, and is recorded last. This is ample for all. */
#define CLONE_TIME (500 * NS_PER_US)

enum {
	CAREFUL_ROUNDS = 8, /* then a birth's time is taken at its word */
	ROUNDS = 32,
};

void newborn_follow(struct newborn *newborn, const struct record *record)
{
	/* Without every birth, a thread could be given its events twice. */
	newborn->settled |= record->type == PERF_RECORD_LOST;
	if (record->type == PERF_RECORD_FORK && !newborn->settled)
		vec_push(&newborn->births, (struct birth){ record->tid, record->parent.tid, record->time });
}

static u64 site_key(pid_t tid, int cpu)
{
	return (u64)tid << 32 | (u32)cpu;
}

/*
 * Sets `covered` to the time from which each thread has had the events on each CPU. A site that was opened as
 * its thread gave birth is closed, which takes it from any heir too.
 */
static void find_covered(struct newborn *newborn, const struct cpuset *cpus, bool careful,
			 struct map *covered)
{
	AUTO_MAP struct map opened = { 0 };

	vec_for_each(site, &newborn->sites->sites)
		map_put(&opened, site_key(site->tid, site->cpu), site);
	vec_for_each(birth, &newborn->births)
		cpuset_for_each(cpu, cpus) {
			struct sample_site *site = map_get(&opened, site_key(birth->parent, cpu));

			if (careful && site && birth->time >= site->opening &&
			    birth->time <= site->opened + CLONE_TIME)
				site->unwanted = true;
		}
	sample_sites_close_unwanted(newborn->sites);
	vec_for_each(site, &newborn->sites->sites)
		map_insert(covered, site_key(site->tid, site->cpu))->number = site->opened;
	vec_for_each(birth, &newborn->births)
		cpuset_for_each(cpu, cpus) {
			const struct map_entry *parent = map_find(covered, site_key(birth->parent, cpu));

			if (parent && parent->number < birth->time)
				map_insert(covered, site_key(birth->tid, cpu));
		}
}

/* A thread whose birth was recorded has inherited the side band. */
static struct error *extend_side_band(struct newborn *newborn, const thread_list *threads,
				      const struct cpuset *cpus)
{
	AUTO_MAP struct map followed = { 0 };

	vec_for_each(event, &newborn->side_band->events)
		map_insert(&followed, event->tid);
	vec_for_each(birth, &newborn->births)
		map_insert(&followed, birth->tid);
	vec_for_each(thread, threads)
		if (!map_find(&followed, thread->tid))
			TRY(side_band_add_thread(newborn->side_band, thread->tid, cpus));
	return NULL;
}

static void let_clones_finish(void)
{
	usleep(CLONE_TIME / NS_PER_US);
}

static struct error *adopt_once(struct newborn *newborn, const struct cpuset *cpus, bool careful)
{
	struct sample_sites *sites = newborn->sites;
	AUTO_VEC thread_list threads = { 0 };
	AUTO_MAP struct map covered = { 0 };

	let_clones_finish();
	target_threads(newborn->side_band->target, &threads);
	let_clones_finish();
	ring_set_read(sites->rings);
	if (newborn->settled)
		return NULL;
	TRY(extend_side_band(newborn, &threads, cpus));
	find_covered(newborn, cpus, careful, &covered);
	size_t before = sites->sites.count;

	vec_for_each(thread, &threads)
		cpuset_for_each(cpu, cpus)
			if (cpuset_has(&newborn->side_band->target->cpus, cpu) &&
			    !map_find(&covered, site_key(thread->tid, cpu)))
				TRY(sample_sites_add_thread(sites, thread->tid, cpu));
	newborn->settled = sites->sites.count == before;
	return NULL;
}

struct error *newborn_adopt(struct newborn *newborn)
{
	const struct target *target = newborn->side_band->target;
	struct cpuset cpus;
	struct error *err = side_band_cpus(target, &cpus);

	newborn->settled = target->kind != TARGET_TASKS || !target->inherit;
	for (int round = 0; round < ROUNDS && !err && !newborn->settled; round++)
		err = adopt_once(newborn, &cpus, round < CAREFUL_ROUNDS);
	newborn->settled = true;
	vec_free(&newborn->births);
	return err;
}
