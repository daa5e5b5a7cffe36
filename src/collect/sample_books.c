/* What the sampled events tell of the samples that were due and of those that were lost. */
#include "base/clock.h"
#include "collect/sample_sites.h"

/* Throttling lasts until the next tick. A longer gap means that the task or the CPU went to sleep. */
#define LONGEST_TICK (10 * NS_PER_MS)

/* Each task has a counter for each CPU that it runs on. Those that matter are brief, and see few CPUs. */
enum {
	COUNTERS_OF_A_NEW_TASK = 2
};

static void follow_throttling(struct sample_sites *sites, const struct record *record)
{
	struct map_entry *since = map_insert(&sites->throttled_since, record->stream_id);

	if (record->type == PERF_RECORD_UNTHROTTLE && since->number)
		sites->throttled_ns[record->event] += MIN(record->time - since->number, LONGEST_TICK);
	since->number = record->type == PERF_RECORD_THROTTLE ? record->time : 0;
}

void sample_sites_follow(struct sample_sites *sites, enum ring_kind ring, const struct record *record)
{
	size_t events = sites->scope->event_count;

	sites->saw_birth |= record->type == PERF_RECORD_FORK;
	if (record->type == PERF_RECORD_FORK && sites->scope->target->kind != TARGET_CPUS &&
	    sites->scope->target->inherit)
		for (size_t event = 0; event < events; event++)
			batch_inherit(sites->books, event, COUNTERS_OF_A_NEW_TASK);
	sites->rings->samples_overflowed |= record->type == PERF_RECORD_LOST && ring == RING_SAMPLES;
	if (record->event >= events)
		return;
	if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
		follow_throttling(sites, record);
	else if (record->type == PERF_RECORD_LOST_SAMPLES)
		batch_lose(sites->books, record->event, LOSS_DROPPED, record->lost);
	/* This record cannot tell the events of a ring apart, so it serves only where nothing else does. */
	else if (record->type == PERF_RECORD_LOST && ring == RING_SAMPLES && !sites->support.lost_count)
		batch_lose(sites->books, record->event, LOSS_RING_FULL, record->lost);
}

struct event_books {
	u64 count, lost;
};

/* Of a group that is read whole, only the leader's are taken. */
static bool read_books(int fd, const struct perf_event_attr *attr, size_t group_size, struct event_books *out)
{
	enum {
		WORDS_OF_A_MEMBER = 3 /* value, id, lost */
	};
	size_t count = 1 + WORDS_OF_A_MEMBER * group_size;

	if (!(attr->read_format & PERF_FORMAT_GROUP))
		return read(fd, out, sizeof(*out)) > 0;
	AUTO_FREE u64 *words = NEW_ARRAY(u64, count);
	bool is_read = read(fd, words, count * sizeof(u64)) > 0;

	*out = (struct event_books){ words[1], attr->read_format & PERF_FORMAT_LOST ? words[3] : 0 };
	return is_read;
}

void sample_sites_read_one(struct sample_sites *sites, struct sample_site *site)
{
	for (size_t i = 0; i < site->set.events.count; i++) {
		struct open_event *open = &site->set.events.items[i];
		struct perf_event_attr attr = sample_sites_attr(sites, open->event, open->part);
		struct event_books now = { 0 };

		if (attr.read_format & PERF_FORMAT_GROUP && !open->leads)
			continue;
		if (!read_books(open->fd, &attr, site->set.events.count, &now) ||
		    now.count < open->last.value)
			continue;
		if (attr_count_tells_samples(&attr))
			batch_expect(sites->books, open->event, now.count - open->last.value, 0);
		if (sites->engine->ops->sample)
			sites->kernel_lost[open->event] += now.lost - site->lost[i];
		open->last.value = now.count;
		site->lost[i] = now.lost;
	}
}

void sample_sites_read(struct sample_sites *sites)
{
	vec_for_each(site, &sites->sites)
		sample_sites_read_one(sites, site);
}

struct batch *sample_sites_take_books(struct sample_sites *sites)
{
	/* Some kernels also count as lost the periods that a late timer has passed over. */
	enum loss_reason reason = sites->rings->samples_overflowed ? LOSS_RING_FULL : LOSS_SKIPPED;

	for (size_t event = 0; event < sites->scope->event_count; event++) {
		batch_lose(sites->books, event, reason, MOVE_LEAVING(sites->kernel_lost[event], 0));
		if (!sites->throttled_ns[event])
			continue;
		struct perf_event_attr attr = sample_sites_attr(sites, event, 0);
		u64 rate = attr_sample_rate(&attr) ?: sampling_top_rate();
		u64 samples = sites->throttled_ns[event] * rate / NS_PER_SECOND;

		batch_lose(sites->books, event, LOSS_THROTTLED, samples);
		sites->throttled_ns[event] -= samples * NS_PER_SECOND / rate;
	}
	map_free(&sites->throttled_since);
	return MOVE_LEAVING(sites->books, batch_new());
}
