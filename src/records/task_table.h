/* Who has had each thread id and process id, and when. records/tasks.c decides who starts and ends. */
#pragma once

#include "records/order.h"
#include "records/tasks.h"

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

/* Set `dsos`, which is borrowed; the rest starts as zero. */
struct task_table {
	struct dsos *dsos;
	struct map by_tid, by_pid; /* the latest of each id */
	/* The ids that have something to forget, so that forgetting costs nothing for the rest. */
	struct order old_tids, old_pids;
};

void task_table_free(struct task_table *table);

/* Each ends the one that had the id. `parent` is as for process_new(). */
struct task *task_table_start_task(struct task_table *table, struct process *process, s32 tid,
				   const char *comm, u64 time);
struct process *task_table_start_process(struct task_table *table, s32 pid, u64 time,
					 const struct process *parent);
/* Both accept NULL, and one that has ended. A process takes its threads with it. */
void task_table_end_task(struct task_table *table, struct task *task, u64 time);
void task_table_end_process(struct task_table *table, struct process *process, u64 time);
/* Some of its mappings were replaced at `time`. */
void task_table_note_replaced(struct task_table *table, const struct process *process, u64 time);
/* Frees what ended or was replaced before `time`. */
void task_table_forget(struct task_table *table, u64 time);
