#include "collect/count_threads.h"

struct counted_thread {
	struct row_group group;
	struct counts_row *row;
	u64 owner;   /* the kernel's first for it */
	u64 present; /* and its latest, which has its id in /proc */
	bool ran;    /* since the last read, so its name may have changed */
	bool ended;
};

static void rename_thread(struct counted_thread *thread, char *comm)
{
	if (!comm)
		return;
	free(thread->row->owner.comm);
	thread->row->owner.comm = comm;
}

static struct counted_thread *add_thread(struct count_threads *threads, pid_t tid)
{
	struct counted_thread *thread = NEW(struct counted_thread);

	thread->group = count_rows_group(threads->rows, (struct owner){ .tid = tid, .comm = "unknown" });
	thread->row = count_rows_get(threads->rows, &thread->group, 0);
	return thread;
}

static void free_thread(struct counted_thread *thread)
{
	vec_free(&thread->group.rows);
	free(thread);
}

void count_threads_expect(struct count_threads *threads, pid_t tid)
{
	if (map_find(&threads->not_yet_run, tid))
		return;
	struct counted_thread *thread = add_thread(threads, tid);

	rename_thread(thread, thread_comm(tid));
	map_put(&threads->not_yet_run, tid, thread);
}

static struct counted_thread *find_thread(struct count_threads *threads, u64 owner)
{
	struct counted_thread *thread =
		map_get(&threads->by_owner, owner) ?: map_get(&threads->by_new_id, owner);
	pid_t tid = (pid_t)(owner % COUNT_TID_LIMIT);

	if (thread)
		return thread;
	thread = map_get(&threads->not_yet_run, tid) ?: add_thread(threads, tid);
	thread->owner = thread->present = owner;
	map_remove(&threads->not_yet_run, tid);
	map_put(&threads->by_owner, owner, thread);
	return thread;
}

static char *present_name(const struct counted_thread *thread)
{
	return thread_comm((pid_t)(thread->present % COUNT_TID_LIMIT));
}

void count_threads_charge(void *context, u64 owner, size_t place, const u64 *words)
{
	struct count_threads *threads = context;

	if (owner == COUNT_OWNER_NONE) {
		threads->unplaced_ns += words[COUNT_WORD_TIME];
		return;
	}
	struct counted_thread *thread = find_thread(threads, owner);

	thread->ran = true;
	count_layout_charge(threads->layout, threads->rows, &thread->group, 0, words);
}

static void mark_ended(struct count_threads *threads, struct counted_thread *thread)
{
	if (!thread->ended)
		vec_push(&threads->ended, thread->owner);
	thread->ended = true;
}

void count_threads_notice(void *context, const struct count_notice *notice)
{
	struct count_threads *threads = context;

	if (notice->kind == COUNT_NOTICE_NEW_ID) {
		struct counted_thread *thread = find_thread(threads, notice->parent);

		thread->present = notice->owner;
		map_put(&threads->by_new_id, thread->present, thread);
		return;
	}
	if (notice->kind != COUNT_NOTICE_LOST) {
		struct counted_thread *thread = find_thread(threads, notice->owner);

		rename_thread(thread, mem_string(notice->name));
		if (notice->kind == COUNT_NOTICE_EXIT)
			mark_ended(threads, thread);
		return;
	}
	map_for_each(entry, &threads->by_owner) {
		AUTO_FREE char *comm = present_name(entry->pointer);

		if (!comm)
			mark_ended(threads, entry->pointer);
	}
}

void count_threads_begin_drain(void *context)
{
	struct count_threads *threads = context;

	threads->drained = threads->ended.count;
}

void count_threads_report(struct count_threads *threads)
{
	size_t kept = 0;

	map_for_each(entry, &threads->by_owner) {
		struct counted_thread *thread = entry->pointer;

		if (thread->ran && !thread->ended)
			rename_thread(thread, present_name(thread));
		thread->ran = false;
	}
	for (size_t i = 0; i < threads->ended.count; i++) {
		u64 owner = threads->ended.items[i];
		struct counted_thread *thread = map_get(&threads->by_owner, owner);

		if (i >= threads->drained) {
			threads->ended.items[kept++] = owner;
			continue;
		}
		thread->row->gone = true;
		map_remove(&threads->by_owner, owner);
		map_remove(&threads->by_new_id, thread->present);
		free_thread(thread);
	}
	threads->ended.count = kept;
	threads->drained = 0;
}

void count_threads_close(struct count_threads *threads)
{
	map_for_each(entry, &threads->by_owner)
		free_thread(entry->pointer);
	map_for_each(entry, &threads->not_yet_run)
		free_thread(entry->pointer);
	map_free(&threads->by_owner);
	map_free(&threads->by_new_id);
	map_free(&threads->not_yet_run);
	vec_free(&threads->ended);
}
