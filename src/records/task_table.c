#include "records/task_table.h"

static void free_task_chain(struct task *task)
{
	while (task)
		free(MOVE_LEAVING(task, task->earlier));
}

static void free_process_chain(struct process *process)
{
	while (process)
		process_free(MOVE_LEAVING(process, process->earlier));
}

void task_table_free(struct task_table *table)
{
	map_for_each(entry, &table->by_tid)
		free_task_chain(entry->pointer);
	map_for_each(entry, &table->by_pid)
		free_process_chain(entry->pointer);
	map_free(&table->by_tid);
	map_free(&table->by_pid);
	order_free(&table->old_tids);
	order_free(&table->old_pids);
}

static void forget_later(struct order *ids, s32 id, u64 time)
{
	order_add(ids, time, (void *)(intptr_t)id); /* NOLINT(performance-no-int-to-ptr) */
}

void task_table_end_task(struct task_table *table, struct task *task, u64 time)
{
	if (!task || !task->process)
		return;
	LIST_REMOVE(task, siblings);
	task->process = NULL;
	task->ended = time;
	forget_later(&table->old_tids, task->tid, time);
}

void task_table_end_process(struct task_table *table, struct process *process, u64 time)
{
	if (!process || process->ended != TIME_NEVER)
		return;
	while (!LIST_EMPTY(&process->threads))
		task_table_end_task(table, LIST_FIRST(&process->threads), time);
	process->ended = time;
	forget_later(&table->old_pids, process->pid, time);
}

struct task *task_table_start_task(struct task_table *table, struct process *process, s32 tid,
				   const char *comm, u64 time)
{
	struct task *task = NEW(struct task);

	*task = (struct task){
		.pid = process->pid, .tid = tid, .born = time, .ended = TIME_NEVER, .process = process
	};
	memcpy(task->comm, comm, strnlen(comm, COMM_SIZE - 1));
	task->earlier = map_get(&table->by_tid, tid);
	task_table_end_task(table, task->earlier, time);
	map_put(&table->by_tid, tid, task);
	LIST_INSERT_HEAD(&process->threads, task, siblings);
	return task;
}

struct process *task_table_start_process(struct task_table *table, s32 pid, u64 time,
					 const struct process *parent)
{
	struct process *process = process_new(table->dsos, pid, time, parent);

	process->earlier = map_get(&table->by_pid, pid);
	task_table_end_process(table, process->earlier, time);
	map_put(&table->by_pid, pid, process);
	return process;
}

void task_table_note_replaced(struct task_table *table, const struct process *process, u64 time)
{
	forget_later(&table->old_pids, process->pid, time);
}

static void forget_tid(struct task_table *table, s32 tid, u64 time)
{
	struct task *latest = map_get(&table->by_tid, tid), **link = &latest;

	while (*link && (*link)->ended >= time)
		link = &(*link)->earlier;
	free_task_chain(MOVE(*link));
	if (!latest)
		map_remove(&table->by_tid, tid);
}

static void forget_pid(struct task_table *table, s32 pid, u64 time)
{
	struct process *latest = map_get(&table->by_pid, pid), **link = &latest;

	for (; *link && (*link)->ended >= time; link = &(*link)->earlier)
		process_forget(*link, time);
	free_process_chain(MOVE(*link));
	if (!latest)
		map_remove(&table->by_pid, pid);
}

static void forget_each(struct task_table *table, struct order *ids, u64 time,
			void (*forget)(struct task_table *table, s32 id, u64 time))
{
	AUTO_MAP struct map done = { 0 };

	for (s32 id; time && (id = (s32)(intptr_t)order_take(ids, time - 1));)
		if (!map_insert(&done, id)->number++)
			forget(table, id, time);
}

void task_table_forget(struct task_table *table, u64 time)
{
	forget_each(table, &table->old_tids, time, forget_tid);
	forget_each(table, &table->old_pids, time, forget_pid);
}
