#include "model/waits.h"

#include "base/text.h"

#define NO_EVENT UINT32_MAX

static u64 tid_of(const struct profile *profile, u32 labels)
{
	const struct label *tid = profile_label(profile, labels, LABEL_TID);

	return tid ? tid->value : UINT64_MAX;
}

static struct thread_waits *add_thread(struct waits *waits, u64 tid)
{
	struct map_entry *entry = map_insert(&waits->by_tid, tid);

	if (waits->by_tid.count > waits->threads.count) {
		entry->number = waits->threads.count;
		(void)vec_extend(&waits->threads, 1);
	}
	return &waits->threads.items[entry->number];
}

const struct thread_waits *waits_of(const struct waits *waits, const struct table *table,
				    const struct table_entry *entry)
{
	return &waits->threads
			.items[map_find(&waits->by_tid, tid_of(table->spec.profile, entry->labels))->number];
}

static u32 find_clock(const struct profile *profile, u32 off_cpu)
{
	for (u32 event = 0; event < profile->events.count; event++)
		if (event != off_cpu &&
		    text_equal(profile_text(profile, profile->events.items[event].unit), NANOSECONDS))
			return event;
	return NO_EVENT;
}

static void add_up(struct waits *waits, const struct profile *profile, u32 off_cpu)
{
	u32 clock = find_clock(profile, off_cpu);
	u64 longest = 0;

	vec_for_each(row, &profile->rows) {
		struct thread_waits *thread = add_thread(waits, tid_of(profile, row->labels));

		if (row->event == clock)
			thread->ran += row->period;
		if (row->event != off_cpu)
			continue;
		thread->waited += row->period;
		longest = MAX(longest, thread->waited);
		if (text_equal(profile_label_text(profile, row->labels, LABEL_STATE), "sleep"))
			thread->slept += row->period;
	}
	vec_for_each(thread, &waits->threads) {
		/* With no clock, a thread is taken to have run whenever it did not wait. */
		u64 life = clock == NO_EVENT ? MAX(profile->duration, longest) : thread->waited + thread->ran;

		thread->idle = life - thread->slept <= life / 100;
	}
}

struct ordering {
	const struct waits *waits;
	const struct table *table;
};

static int compare_entries(const void *a, const void *b, void *context)
{
	const struct ordering *by = context;
	const struct thread_waits *left = waits_of(by->waits, by->table, a),
				  *right = waits_of(by->waits, by->table, b);

	return COMPARE(left->idle, right->idle) ?: COMPARE(right->waited - right->slept, left->waited - left->slept) ?:
	       COMPARE(left, right) ?: COMPARE(table_sums(by->table, b, 0)->total.period, table_sums(by->table, a, 0)->total.period);
}

void waits_order(struct waits *waits, struct table *table)
{
	add_up(waits, table->spec.profile, table->spec.events[0]);
	if (table->entries.count)
		qsort_r(table->entries.items, table->entries.count, sizeof(struct table_entry),
			compare_entries, &(struct ordering){ waits, table });
}

void waits_free(struct waits *waits)
{
	map_free(&waits->by_tid);
	vec_free(&waits->threads);
}
