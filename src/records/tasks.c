#include "records/tasks.h"

#include "base/clock.h"
#include "records/order.h"
#include "records/proc_scan.h"

/* One process's maps may be searched in vain, for an address that no record told of, 10 times a second. */
#define REREAD_PERIOD (100 * NS_PER_MS)
#define REREAD_BURST NS_PER_SECOND
#define RESUPPLY_PERIOD (5 * NS_PER_SECOND)

enum {
	SPARE_MAPPINGS = 4096
};

/* A thread for as long as it keeps one name and one address space. */
struct task {
	s32 pid, tid;
	bool from_proc;
	u64 born, ended;
	char comm[COMM_SIZE];
	struct process *process; /* NULL once it has ended */
	LIST_ENTRY(task) siblings;
	struct task *earlier; /* with the same id */
};

struct tasks {
	struct dsos *dsos;
	bool live;
	s32 main_pid;
	struct map by_tid, by_pid; /* the latest of each id */
	struct map images;
	VEC(s32) execs; /* since tasks_take_roots() */
	/* The ids that have something to forget, so that forgetting costs nothing for the rest. */
	struct order old_tids, old_pids;
	u64 next_resupply;
};

struct tasks *tasks_new(struct dsos *dsos, bool live)
{
	struct tasks *tasks = NEW(struct tasks);

	tasks->dsos = dsos;
	tasks->live = live;
	return tasks;
}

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

void tasks_free(struct tasks *tasks)
{
	if (!tasks)
		return;
	map_for_each(entry, &tasks->by_tid)
		free_task_chain(entry->pointer);
	map_for_each(entry, &tasks->by_pid)
		free_process_chain(entry->pointer);
	map_free(&tasks->by_tid);
	map_free(&tasks->by_pid);
	map_free(&tasks->images);
	vec_free(&tasks->execs);
	order_free(&tasks->old_tids);
	order_free(&tasks->old_pids);
	free(tasks);
}

void tasks_set_main(struct tasks *tasks, s32 pid)
{
	tasks->main_pid = pid;
}

static void forget_later(struct order *ids, s32 id, u64 time)
{
	order_add(ids, time, (void *)(intptr_t)id); /* NOLINT(performance-no-int-to-ptr) */
}

static void end_task(struct tasks *tasks, struct task *task, u64 time)
{
	if (!task || !task->process)
		return;
	LIST_REMOVE(task, siblings);
	task->process = NULL;
	task->ended = time;
	forget_later(&tasks->old_tids, task->tid, time);
}

static void end_process(struct tasks *tasks, struct process *process, u64 time)
{
	if (!process || process->ended != TIME_NEVER)
		return;
	while (!LIST_EMPTY(&process->threads))
		end_task(tasks, LIST_FIRST(&process->threads), time);
	process->ended = time;
	forget_later(&tasks->old_pids, process->pid, time);
}

static struct task *start_task(struct tasks *tasks, struct process *process, s32 tid, const char *comm,
			       u64 time)
{
	struct task *task = NEW(struct task);

	*task = (struct task){
		.pid = process->pid, .tid = tid, .born = time, .ended = TIME_NEVER, .process = process
	};
	memcpy(task->comm, comm, strnlen(comm, COMM_SIZE - 1));
	task->earlier = map_get(&tasks->by_tid, tid);
	end_task(tasks, task->earlier, time);
	map_put(&tasks->by_tid, tid, task);
	LIST_INSERT_HEAD(&process->threads, task, siblings);
	return task;
}

static struct process *start_process(struct tasks *tasks, s32 pid, u64 time, const struct process *parent)
{
	struct process *process = process_new(tasks->dsos, pid, time, parent);

	process->earlier = map_get(&tasks->by_pid, pid);
	end_process(tasks, process->earlier, time);
	map_put(&tasks->by_pid, pid, process);
	return process;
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
		forget_later(&tasks->old_pids, process->pid, time);
}

static void follow_exit(struct tasks *tasks, s32 pid, s32 tid, u64 time)
{
	struct process *process = map_get(&tasks->by_pid, pid);

	end_task(tasks, map_get(&tasks->by_tid, tid), time);
	if (process && LIST_EMPTY(&process->threads))
		end_process(tasks, process, time);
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
		reading->process = start_process(tasks, record->pid, reading->time, NULL);
		process_take_root(reading->process);
	}
	if (record->type == PERF_RECORD_COMM)
		start_task(tasks, reading->process, record->tid, record->comm, reading->time)->from_proc =
			true;
	else if (record->type == PERF_RECORD_MMAP2)
		add_mapping(tasks, reading->process, &record->mmap, reading->time);
	else
		follow_exit(tasks, record->pid, record->tid, clock_now());
}

/* The latest process with this id, from /proc if the records have not told enough. */
static struct process *latest_process(struct tasks *tasks, s32 pid)
{
	struct process *known = pid > 0 ? map_get(&tasks->by_pid, pid) : NULL;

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

	return process && process->ended == TIME_NEVER ? process : start_process(tasks, pid, time, process);
}

static void follow_fork(struct tasks *tasks, const struct record *record)
{
	const struct task *known = map_get(&tasks->by_tid, record->tid);
	struct process *process;

	/* /proc was read after this fork, and knows better. */
	if (known && known->process && known->from_proc && known->process->pid == record->pid)
		return;
	struct process *parent = latest_process(tasks, record->parent.pid);
	const struct task *forker = map_get(&tasks->by_tid, record->parent.tid);

	process_settle_root(parent);
	if (record->pid == record->parent.pid) {
		process = living_process(tasks, record->pid, record->time);
	} else if (!parent && tasks->live) {
		/* The parent is outside our PID namespace, or has gone. */
		process = start_process(tasks, record->pid, record->time, NULL);
		end_process(tasks, process, record->time);
		process->stale = true;
		return;
	} else {
		bool made_up_by_perf = record->misc & PERF_RECORD_MISC_FORK_EXEC;

		process = start_process(tasks, record->pid, record->time, made_up_by_perf ? NULL : parent);
	}
	start_task(tasks, process, record->tid, forker ? forker->comm : "", record->time);
}

static struct process *follow_exec(struct tasks *tasks, s32 pid, u64 time)
{
	/* A recording's chains go on into the old program until execve() returns, so it stays underneath. */
	struct process *process =
		start_process(tasks, pid, time, tasks->live ? NULL : map_get(&tasks->by_pid, pid));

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
		process_settle_root(map_get(&tasks->by_pid, *pid));
	tasks->execs.count = 0;
}

static void follow_comm(struct tasks *tasks, const struct record *record)
{
	struct process *process = record->misc & PERF_RECORD_MISC_COMM_EXEC
					  ? follow_exec(tasks, record->pid, record->time)
					  : living_process(tasks, record->pid, record->time);

	start_task(tasks, process, record->tid, record->comm, record->time);
}

static void distrust(struct tasks *tasks, struct process *process, u64 time)
{
	end_process(tasks, process, time);
	process->stale = true;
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

void tasks_distrust(struct tasks *tasks, u64 time)
{
	map_for_each(entry, &tasks->by_pid)
		distrust(tasks, entry->pointer, time);
}

living_threads tasks_list_living(struct tasks *tasks)
{
	AUTO_VEC VEC(s32) pids = { 0 };
	living_threads threads = { 0 };

	map_for_each(entry, &tasks->by_pid)
		vec_push(&pids, (s32)entry->key);
	vec_for_each(pid, &pids) {
		struct process *process = latest_process(tasks, *pid);

		for (const struct task *task = LIST_FIRST(&process->threads); task;
		     task = LIST_NEXT(task, siblings))
			vec_push(&threads, (struct living_thread){ process, task->tid, task->comm });
	}
	return threads;
}

static void forget_tid(struct tasks *tasks, s32 tid, u64 time)
{
	struct task *latest = map_get(&tasks->by_tid, tid), **link = &latest;

	while (*link && (*link)->ended >= time)
		link = &(*link)->earlier;
	free_task_chain(MOVE(*link));
	if (!latest)
		map_remove(&tasks->by_tid, tid);
}

static void forget_pid(struct tasks *tasks, s32 pid, u64 time)
{
	struct process *latest = map_get(&tasks->by_pid, pid), **link = &latest;

	for (; *link && (*link)->ended >= time; link = &(*link)->earlier)
		process_forget(*link, time);
	free_process_chain(MOVE(*link));
	if (!latest)
		map_remove(&tasks->by_pid, pid);
}

static void forget_each(struct tasks *tasks, struct order *ids, u64 time,
			void (*forget)(struct tasks *tasks, s32 id, u64 time))
{
	AUTO_MAP struct map done = { 0 };

	for (s32 id; time && (id = (s32)(intptr_t)order_take(ids, time - 1));)
		if (!map_insert(&done, id)->number++)
			forget(tasks, id, time);
}

static void visit_living(struct tasks *tasks, void (*visit)(const struct process *, struct map *),
			 struct map *set)
{
	map_for_each(entry, &tasks->by_pid)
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
	forget_each(tasks, &tasks->old_tids, time, forget_tid);
	forget_each(tasks, &tasks->old_pids, time, forget_pid);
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
	const struct task *task = map_get(&tasks->by_tid, tid);

	return task ? task->pid : tid;
}

const char *tasks_comm(struct tasks *tasks, s32 pid, s32 tid, u64 time)
{
	const struct task *task = map_get(&tasks->by_tid, tid);

	if (!task || !task->process) {
		latest_process(tasks, pid);
		task = map_get(&tasks->by_tid, tid);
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
