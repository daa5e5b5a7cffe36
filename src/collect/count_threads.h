/* The BPF engine's rows under --per-thread: one for each thread, named while it lives or as it ends. */
#pragma once

#include "collect/count_layout.h"
#include "collect/count_rows.h"

struct count_threads {
	struct count_rows *rows;
	const struct count_layout *layout;
	struct map by_owner;	/* struct counted_thread, by the kernel's owner */
	struct map not_yet_run; /* the same by thread id, until the kernel has given it an owner */
	struct map by_new_id;	/* some of the same, by the owner that an exec made them */
	VEC(u64) ended;		/* owners that have exited */
	size_t drained;		/* how many of those have had their last charge */
	u64 unplaced_ns;	/* time whose thread could not be told */
};

/* Gives a thread its row before it has run. */
void count_threads_expect(struct count_threads *threads, pid_t tid);
/* The members of struct count_sink. */
void count_threads_charge(void *context, u64 owner, size_t place, const u64 *words);
void count_threads_notice(void *context, const struct count_notice *notice);
void count_threads_begin_drain(void *context);
/* Completes the rows at the end of a read. */
void count_threads_report(struct count_threads *threads);
void count_threads_close(struct count_threads *threads);
