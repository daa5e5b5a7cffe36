#include "collect/newborn.h"

#include "base/clock.h"
#include "base/log.h"
#include "collect/event_open.h"

/* For threads that neither sleep nor get a CPU. Past it they are taken not to be in clone(). */
#define LONGEST_WAIT (200 * NS_PER_MS)
/* Past it, no opening is done again. It takes a thread that makes lasting others without a pause. */
#define PATIENCE NS_PER_SECOND
#define NOT_YET UINT64_MAX

enum {
	SIDE_BAND = -1, /* for a CPU: the thread's side band on all of them, which is never closed */
	LOOK_EVERY_US = 100,
};

/* What the records have told of a thread. */
enum {
	BORN = 1,
	IS_PARENT = 2,
	ENDED = 4,
};

static u64 site_key(pid_t tid, int cpu)
{
	return (u64)tid << 32 | (u32)cpu;
}

static u64 life_of(const struct newborn *newborn, pid_t tid)
{
	const struct map_entry *life = map_find(&newborn->lives, tid);

	return life ? life->number : 0;
}

static bool inherits(const struct newborn *newborn)
{
	return newborn->target->kind == TARGET_TASKS && newborn->target->inherit;
}

/* Looks at the threads of the sites from `first` on. True if all of those sites are clear. */
static bool look(struct newborn *newborn, size_t first)
{
	struct clone_look now = { 0 };
	pid_t seen = 0;
	u64 time = 0;
	bool all_clear = true;

	for (size_t i = first; i < newborn->sites.count && inherits(newborn); i++) {
		struct newborn_site *site = &newborn->sites.items[i];

		if (site->clear != NOT_YET)
			continue;
		if (MOVE_LEAVING(seen, site->tid) != site->tid) {
			now = clone_watch_look(&newborn->clones, site->tid);
			time = clock_now();
		}
		if (!MOVE_LEAVING(site->looked, true))
			site->first_look = now;
		if (clone_watch_passed(site->first_look, now))
			site->clear = time;
		else
			all_clear = false;
	}
	return all_clear;
}

static void wait_until_clear(struct newborn *newborn)
{
	for (u64 end = clock_now() + LONGEST_WAIT; !look(newborn, 0) && clock_now() < end;) {
		usleep(LOOK_EVERY_US);
		if (newborn->side_band)
			ring_set_read(newborn->side_band->rings);
	}
	u64 now = clock_now();

	vec_for_each(site, &newborn->sites)
		site->clear = MIN(site->clear, now);
}

static void note_site(struct newborn *newborn, pid_t tid, int cpu, u64 opening, u64 opened)
{
	vec_push(&newborn->sites, (struct newborn_site){ tid, cpu, opening, opened, .clear = NOT_YET });
}

void newborn_watch(struct newborn *newborn, struct side_band *side_band)
{
	if (!inherits(newborn))
		return;
	newborn->side_band = side_band;
	vec_for_each(event, &side_band->events)
		if (event == &vec_last(&side_band->events) || event[1].tid != event->tid)
			note_site(newborn, event->tid, SIDE_BAND, event->opened, event->opened);
	look(newborn, 0);
}

void newborn_follow(struct newborn *newborn, const struct record *record)
{
	if (!newborn->side_band)
		return;
	newborn->lost_births |= record->type == PERF_RECORD_LOST;
	if (record->type == PERF_RECORD_EXIT)
		map_insert(&newborn->lives, record->tid)->number |= ENDED;
	/* A thread with two side bands records each birth twice. */
	if (record->type != PERF_RECORD_FORK || (life_of(newborn, record->tid) & (BORN | ENDED)) == BORN)
		return;
	map_insert(&newborn->lives, record->tid)->number = BORN;
	map_insert(&newborn->lives, record->parent.tid)->number |= IS_PARENT;
	vec_push(&newborn->births, (struct birth){ record->tid, record->parent.tid, record->time });
}

/* The keys of `has` are the sites that threads have, their own or inherited. A gone thread is no error. */
static struct error *open_missing(struct newborn *newborn, const struct map *has, pid_t tid)
{
	size_t first = newborn->sites.count;

	cpuset_for_each(cpu, &newborn->plan.cpus) {
		if (map_find(has, site_key(tid, cpu)))
			continue;
		u64 opening = clock_now();

		TRY(error_unless(newborn->plan.open(newborn->plan.context, tid, cpu), ESRCH));
		note_site(newborn, tid, cpu, opening, clock_now());
		/* On many CPUs, a busy parent would give birth before the last was done. */
		if (life_of(newborn, tid) & IS_PARENT)
			look(newborn, newborn->sites.count - 1);
	}
	look(newborn, first);
	return NULL;
}

static void index_sites(const struct newborn *newborn, struct map *by_key)
{
	vec_for_each(site, &newborn->sites)
		map_put(by_key, site_key(site->tid, site->cpu), site);
}

static size_t close_unwanted(struct newborn *newborn)
{
	size_t kept = 0;

	for (size_t i = newborn->sites.count; i--;)
		if (newborn->sites.items[i].unwanted)
			newborn->plan.close(newborn->plan.context, newborn->sites.items[i].tid,
					    newborn->sites.items[i].cpu);
	vec_for_each(site, &newborn->sites)
		if (!site->unwanted)
			newborn->sites.items[kept++] = *site;
	return MOVE_LEAVING(newborn->sites.count, kept) - kept;
}

/* One whose births might go unrecorded is left for later. */
static struct error *open_watched(struct newborn *newborn, const thread_list *threads)
{
	AUTO_MAP struct map has = { 0 };

	index_sites(newborn, &has);
	vec_for_each(thread, threads)
		if (!newborn->side_band || map_find(&has, site_key(thread->tid, SIDE_BAND)))
			TRY(open_missing(newborn, &has, thread->tid));
	return NULL;
}

struct error *newborn_open(struct newborn *newborn, const struct newborn_plan *plan)
{
	AUTO_VEC thread_list threads = { 0 };

	newborn->plan = *plan;
	while (newborn->sites.count && vec_last(&newborn->sites).cpu != SIDE_BAND)
		newborn->sites.count--;
	target_threads(newborn->target, &threads);
	/* The most that it can take: the machine may lack events, and few threads need a clock. */
	AUTO(error_free)
	struct error *shortage = event_open_reserve(threads.count * (plan->descriptors + inherits(newborn)));
	AUTO(error_free)
	struct error *err = open_watched(newborn, &threads) ?: shortage ? event_open_reserve(0) : NULL;

	return shortage && err && err->code == EMFILE ? MOVE(shortage) : MOVE(err);
}

bool newborn_any(struct newborn *newborn)
{
	AUTO_VEC thread_list threads = { 0 };
	AUTO_MAP struct map has = { 0 };

	if (!inherits(newborn))
		return false;
	wait_until_clear(newborn);
	index_sites(newborn, &has);
	target_threads(newborn->target, &threads);
	vec_for_each(thread, &threads)
		if (!map_find(&has, site_key(thread->tid, cpuset_next(&newborn->plan.cpus, -1))))
			return true;
	return false;
}

/* Whether the child may or may not have inherited the site. */
static bool overlaps(struct newborn_site *site, const struct birth *birth)
{
	if (!site || birth->time < site->opening || birth->time > site->clear)
		return false;
	/* A thread makes one child at a time. */
	if (birth->time > site->opened)
		site->clear = birth->time;
	return true;
}

/* Counts the sites that a birth overlapped, if the child lives or has heirs. `redo` marks them unwanted. */
static size_t find_doubtful(struct newborn *newborn, bool redo)
{
	AUTO_MAP struct map sites = { 0 };
	size_t doubts = 0;

	index_sites(newborn, &sites);
	vec_for_each(birth, &newborn->births) {
		bool matters = (life_of(newborn, birth->tid) & (ENDED | IS_PARENT)) != ENDED;

		overlaps(map_get(&sites, site_key(birth->parent, SIDE_BAND)), birth);
		cpuset_for_each(cpu, &newborn->plan.cpus) {
			struct newborn_site *site = map_get(&sites, site_key(birth->parent, cpu));

			if (overlaps(site, birth) && matters) {
				site->unwanted = redo;
				doubts++;
			}
		}
	}
	return doubts;
}

/* In `has`, an inherited site is NULL. In doubt a child gets another side band, rather than none. */
static void inherit(struct map *has, const struct birth *birth, int cpu)
{
	const struct map_entry *entry = map_find(has, site_key(birth->parent, cpu));
	const struct newborn_site *from = entry ? entry->pointer : NULL;

	if (!entry || (from && birth->time <= (cpu == SIDE_BAND ? from->clear : from->opened)))
		return;
	struct newborn_site *own = MOVE(map_insert(has, site_key(birth->tid, cpu))->pointer);

	/* /proc shows a thread just before its birth is recorded. */
	if (own && cpu != SIDE_BAND)
		own->unwanted = true;
}

static void find_heirs(struct newborn *newborn, struct map *has)
{
	index_sites(newborn, has);
	vec_for_each(birth, &newborn->births) {
		inherit(has, birth, SIDE_BAND);
		cpuset_for_each(cpu, &newborn->plan.cpus)
			inherit(has, birth, cpu);
	}
}

static struct error *extend_side_band(struct newborn *newborn, const struct map *has, pid_t tid)
{
	if (map_find(has, site_key(tid, SIDE_BAND)))
		return NULL;
	TRY(side_band_add_thread(newborn->side_band, tid));
	u64 now = clock_now();

	note_site(newborn, tid, SIDE_BAND, now, now);
	return NULL;
}

static bool has_any(const struct newborn *newborn, const struct map *has, pid_t tid)
{
	cpuset_for_each(cpu, &newborn->plan.cpus)
		if (map_find(has, site_key(tid, cpu)))
			return true;
	return false;
}

/* A child that is not the target's own thread either came too early to count, or must count on every CPU. */
static struct error *open_all_missing(struct newborn *newborn, const thread_list *threads,
				      const struct map *has)
{
	AUTO_MAP struct map listed = { 0 };

	vec_for_each(thread, threads) {
		map_insert(&listed, thread->tid);
		TRY(extend_side_band(newborn, has, thread->tid));
		TRY(open_missing(newborn, has, thread->tid));
	}
	vec_for_each(birth, &newborn->births)
		if (!map_find(&listed, birth->tid) && !(life_of(newborn, birth->tid) & ENDED) &&
		    has_any(newborn, has, birth->tid))
			TRY(error_unless(open_missing(newborn, has, birth->tid), EACCES));
	return NULL;
}

static struct error *adopt_once(struct newborn *newborn, bool redo, bool *settled)
{
	AUTO_VEC thread_list threads = { 0 };
	AUTO_MAP struct map has = { 0 };

	wait_until_clear(newborn);
	target_threads(newborn->target, &threads);
	ring_set_read(newborn->side_band->rings);
	if (MOVE_LEAVING(newborn->lost_births, false)) {
		newborn_close_all(newborn);
		newborn->births.count = 0;
		map_free(&newborn->lives);
	}
	size_t doubts = find_doubtful(newborn, redo);

	close_unwanted(newborn);
	find_heirs(newborn, &has);
	size_t doubled = close_unwanted(newborn), before = newborn->sites.count;

	TRY(open_all_missing(newborn, &threads, &has));
	*settled = !doubts && !doubled && newborn->sites.count == before;
	return NULL;
}

struct error *newborn_adopt(struct newborn *newborn)
{
	bool settled = !newborn->side_band, redo = true;

	for (u64 end = clock_now() + PATIENCE; !settled && redo;) {
		redo = clock_now() < end;
		TRY(adopt_once(newborn, redo, &settled));
	}
	if (!settled)
		log_note("the target made threads all the while that its events were being opened, so one "
			 "of those may be left out or count twice; a cgroup (-G) has no such doubt");
	return NULL;
}

void newborn_close_all(struct newborn *newborn)
{
	vec_for_each(site, &newborn->sites)
		site->unwanted = site->cpu != SIDE_BAND;
	close_unwanted(newborn);
}

void newborn_free(struct newborn *newborn)
{
	vec_free(&newborn->sites);
	vec_free(&newborn->births);
	map_free(&newborn->lives);
	clone_watch_free(&newborn->clones);
	newborn->side_band = NULL;
}
