/* Gives both engines the row for an owner at a place, in perf's order. */
#pragma once

#include "base/map.h"
#include "collect/counter.h"

struct counted_place {
	struct cpu_place place;
	int cpus;
};

struct count_rows {
	const struct counter_request *request;
	VEC(struct counted_place) places; /* one for the machine, unless the view splits it */
	struct map place_of_cpu;
	const enum count_state *states; /* by event: what a new row starts as. NULL leaves it to the reads. */
	u64 next_order;
	bool unsorted;
};

/* One owner's rows, by place. */
struct row_group {
	struct owner owner; /* copied into each new row */
	size_t first_event, end_event;
	u64 order;
	VEC(struct counts_row *) rows; /* NULL until asked for */
};

void count_rows_init(struct count_rows *rows, const struct counter_request *request);
/* The index of the place of an online CPU, which counts towards it from now on. */
size_t count_rows_place(struct count_rows *rows, int cpu);
/* A group for all events, which prints after the earlier ones. It borrows what `owner` points at. */
struct row_group count_rows_group(struct count_rows *rows, struct owner owner);
struct counts_row *count_rows_get(struct count_rows *rows, struct row_group *group, size_t place);
/* Gives the group a row at every place, so that it prints though nothing was charged to it. */
void count_rows_show(struct count_rows *rows, struct row_group *group);
/* Call at the end of a read. */
void count_rows_finish(struct count_rows *rows);
void count_rows_free(struct count_rows *rows);
