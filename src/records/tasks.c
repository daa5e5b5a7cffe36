#include "records/tasks.h"

#include "base/clock.h"
#include "records/proc_scan.h"
#include "records/task_table.h"

/* One process's maps may be searched in vain, for an address that no record told of, 10 times a second. */
#define REREAD_PERIOD (100 * NS_PER_MS)
#define REREAD_BURST NS_PER_SECOND
#define RESUPPLY_PERIOD (5 * NS_PER_SECOND)

enum {
	SPARE_MAPPINGS = 4096
};

struct tasks {
	bool live;
	s32 main_pid;
	struct task_table table;
	struct map images;
	VEC(s32) execs; /* since tasks_take_roots() */
	u64 next_resupply;
	u64 loss_end;
};

struct tasks *tasks_new(struct dsos *dsos, bool live)
{
	struct tasks *tasks = NEW(struct tasks);

	tasks->table.dsos = dsos;
	tasks->live = live;
	return tasks;
}

void tasks_free(struct tasks *tasks)
{
	if (!tasks)
		return;
	task_table_free(&tasks->table);
	map_free(&tasks->images);
	vec_free(&tasks->execs);
	free(tasks);
}

void tasks_set_main(struct tasks *tasks, s32 pid)
{
	tasks->main_pid = pid;
}

static void add_mapping(struct tasks *tasks, struct process *process, const struct record_mmap *mmap,
			u64 time)
{
	struct image *image = image_get(&tasks->images, mmap);
	size_t replaced = process->replaced.count;

	if (process->pid == tasks->main_pid && *mmap->path == '/' && !image->anonymous) {
		image->main = true;
		tasks->main_pid = 0;
	}
	process_map(process, mmap, image, time);
	image_release(image);
	if (process->replaced.count > replaced)
		task_table_note_replaced(&tasks->table, process, time);
}

static void follow_exit(struct tasks *tasks, s32 pid, s32 tid, u64 time)
{
	struct process *process = map_get(&tasks->table.by_pid, pid);

	task_table_end_task(&tasks->table, map_get(&tasks->table.by_tid, tid), time);
	if (process && LIST_EMPTY(&process->threads))
		task_table_end_process(&tasks->table, process, time);
}

struct reading_proc {
	struct tasks *tasks;
	struct process *process;
	u64 time;
	u64 address; /* that a mapping is sought for */
};

static void take_from_proc(void *context, const struct record *record)
{
	struct reading_proc *reading = context;
	struct tasks *tasks = reading->tasks;

	if (!reading->process) {
		reading->process = task_table_start_process(&tasks->table, record->pid, reading->time, NULL);
		process_take_root(reading->process);
	}
	if (record->type == PERF_RECORD_COMM)
		task_table_start_task(&tasks->table, reading->process, record->tid, record->comm,
				      reading->time)
			->from_proc = true;
	else if (record->type == PERF_RECORD_MMAP2)
		add_mapping(tasks, reading->process, &record->mmap, reading->time);
	else
		follow_exit(tasks, record->pid, record->tid, clock_now());
}

/* The latest process with this id, from /proc if the records have not told enough. */
static struct process *latest_process(struct tasks *tasks, s32 pid)
{
	struct process *known = pid > 0 ? map_get(&tasks->table.by_pid, pid) : NULL;

	if (pid <= 0 || !tasks->live || (known && !known->stale))
		return known;
	struct reading_proc reading = { .tasks = tasks, .time = known ? known->ended : 0 };

	if (known)
		known->stale = false;
	proc_scan_process(pid, take_from_proc, &reading);
	struct process *process = reading.process ?: known;

	if (process)
		process->real_mappings = process->mappings.count;
	return process;
}

void tasks_read_process(struct tasks *tasks, s32 pid)
{
	latest_process(tasks, pid);
}

/* The process that a record comes from, which lives whatever we thought. */
static struct process *living_process(struct tasks *tasks, s32 pid, u64 time)
{
	struct process *process = latest_process(tasks, pid);

	return process && process->ended == TIME_NEVER
		       ? process
		       : task_table_start_process(&tasks->table, pid, time, process);
}

static void distrust(struct tasks *tasks, struct process *process, u64 time)
{
	task_table_end_process(&tasks->table, process, time);
	process->stale = true;
}

static void follow_fork(struct tasks *tasks, const struct record *record)
{
	const struct task *known = map_get(&tasks->table.by_tid, record->tid);
	struct process *process;

	/* /proc was read after this fork, and knows better. */
	if (known && known->process && known->from_proc && known->process->pid == record->pid)
		return;
	struct process *parent = latest_process(tasks, record->parent.pid);
	const struct task *forker = map_get(&tasks->table.by_tid, record->parent.tid);

	process_settle_root(parent);
	if (record->pid == record->parent.pid) {
		process = living_process(tasks, record->pid, record->time);
	} else if (!parent && tasks->live) {
		/* The parent is outside our PID namespace, or has gone. */
		process = task_table_start_process(&tasks->table, record->pid, record->time, NULL);
		distrust(tasks, process, record->time);
		return;
	} else {
		bool made_up_by_perf = record->misc & PERF_RECORD_MISC_FORK_EXEC;

		process = task_table_start_process(&tasks->table, record->pid, record->time,
						   made_up_by_perf ? NULL : parent);
	}
	task_table_start_task(&tasks->table, process, record->tid, forker ? forker->comm : "", record->time);
	if (record->time < tasks->loss_end && record->pid != record->parent.pid)
		distrust(tasks, process, record->time);
}

static struct process *follow_exec(struct tasks *tasks, s32 pid, u64 time)
{
	/* A recording's chains go on into the old program until execve() returns, so it stays underneath. */
	struct process *process = task_table_start_process(
		&tasks->table, pid, time, tasks->live ? NULL : map_get(&tasks->table.by_pid, pid));

	if (process->earlier && !process->root)
		process->root = root_hold(process->earlier->root);
	process->root_is_due = tasks->live;
	if (tasks->live)
		vec_push(&tasks->execs, pid);
	return process;
}

void tasks_take_roots(struct tasks *tasks)
{
	vec_for_each(pid, &tasks->execs)
		process_settle_root(map_get(&tasks->table.by_pid, *pid));
	tasks->execs.count = 0;
}

static void follow_comm(struct tasks *tasks, const struct record *record)
{
	bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	struct process *process = is_exec ? follow_exec(tasks, record->pid, record->time)
					  : living_process(tasks, record->pid, record->time);

	task_table_start_task(&tasks->table, process, record->tid, record->comm, record->time);
	if (record->time < tasks->loss_end && is_exec)
		distrust(tasks, process, record->time);
}

/* No record tells of munmap(), so a process that keeps mapping code in new places is read afresh at times. */
static void follow_mmap(struct tasks *tasks, const struct record *record)
{
	struct process *process = living_process(tasks, record->pid, record->time);

	if (tasks->live && process->mappings.count > 2 * process->real_mappings + SPARE_MAPPINGS) {
		distrust(tasks, process, record->time);
		process = living_process(tasks, record->pid, record->time);
	}
	add_mapping(tasks, process, &record->mmap, record->time);
}

void tasks_follow(struct tasks *tasks, const struct record *record)
{
	/* Id 0 stands for every task outside our PID namespace. */
	if (record->pid <= 0 || record->tid <= 0)
		return;
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (record->mmap.executable)
			follow_mmap(tasks, record);
		break;
	case PERF_RECORD_COMM:
		follow_comm(tasks, record);
		break;
	case PERF_RECORD_FORK:
		follow_fork(tasks, record);
		break;
	case PERF_RECORD_EXIT:
		follow_exit(tasks, record->pid, record->tid, record->time);
		break;
	default:
		break;
	}
}

void tasks_distrust(struct tasks *tasks, u64 time, u64 until)
{
	tasks->loss_end = MAX(tasks->loss_end, until);
	map_for_each(entry, &tasks->table.by_pid)
		distrust(tasks, entry->pointer, time);
}

living_threads tasks_list_living(struct tasks *tasks)
{
	AUTO_VEC VEC(s32) pids = { 0 };
	living_threads threads = { 0 };

	map_for_each(entry, &tasks->table.by_pid)
		vec_push(&pids, (s32)entry->key);
	vec_for_each(pid, &pids) {
		struct process *process = latest_process(tasks, *pid);

		for (const struct task *task = LIST_FIRST(&process->threads); task;
		     task = LIST_NEXT(task, siblings))
			vec_push(&threads, (struct living_thread){ process, task->tid, task->comm });
	}
	return threads;
}

static void visit_living(struct tasks *tasks, void (*visit)(const struct process *, struct map *),
			 struct map *set)
{
	map_for_each(entry, &tasks->table.by_pid)
		if (((const struct process *)entry->pointer)->ended == TIME_NEVER)
			visit(entry->pointer, set);
}

/* Copies of a library share one open file, which must not outlast its container for the others' sake. */
static void replace_files_of_the_dead(struct tasks *tasks)
{
	AUTO_MAP struct map supplied = { 0 };

	visit_living(tasks, process_list_supplied, &supplied);
	visit_living(tasks, process_supply_others, &supplied);
}

void tasks_forget(struct tasks *tasks, u64 time)
{
	task_table_forget(&tasks->table, time);
	if (tasks->live && time >= tasks->next_resupply) {
		tasks->next_resupply = time + RESUPPLY_PERIOD;
		replace_files_of_the_dead(tasks);
	}
}

/* A task still runs briefly after its EXIT record, so only the start of the next one ends an id's turn. */
struct process *tasks_process(struct tasks *tasks, s32 pid, u64 time)
{
	struct process *process = latest_process(tasks, pid);

	while (process && process->born > time)
		process = process->earlier;
	return process;
}

s32 tasks_pid(const struct tasks *tasks, s32 tid)
{
	const struct task *task = map_get(&tasks->table.by_tid, tid);

	return task ? task->pid : tid;
}

const char *tasks_comm(struct tasks *tasks, s32 pid, s32 tid, u64 time)
{
	const struct task *task = map_get(&tasks->table.by_tid, tid);

	if (!task || !task->process) {
		latest_process(tasks, pid);
		task = map_get(&tasks->table.by_tid, tid);
	}
	while (task && task->born > time)
		task = task->earlier;
	return task && *task->comm ? task->comm : NULL;
}

static void take_sought_mapping(void *context, const struct record *record)
{
	struct reading_proc *reading = context;

	if (record->type == PERF_RECORD_MMAP2 && reading->address - record->mmap.start < record->mmap.length)
		add_mapping(reading->tasks, reading->process, &record->mmap, reading->time);
}

struct mapping *tasks_leaf_mapping(struct tasks *tasks, struct process *process, u64 address, u64 time)
{
	struct mapping *mapping = process_mapping(process, address, time);

	if (mapping || !tasks->live || process->ended != TIME_NEVER || time < process->next_reread ||
	    process_mapping(process, address, TIME_NEVER - 1))
		return mapping;
	struct reading_proc reading = { tasks, process, time, address };

	proc_scan_process(process->pid, take_sought_mapping, &reading);
	mapping = process_mapping(process, address, time);
	if (!mapping)
		process->next_reread =
			MAX(process->next_reread, time - MIN(time, REREAD_BURST)) + REREAD_PERIOD;
	return mapping;
}
