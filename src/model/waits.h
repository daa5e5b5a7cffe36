/*
 * Orders a table of time off the CPU by thread. Idle threads wait the most and matter least, so they go last.
 */
#pragma once

#include "model/table.h"

struct thread_waits {
	u64 waited; /* ns off the CPU */
	u64 slept;  /* the part of that in which it did not want to run */
	u64 ran;
	bool idle; /* asleep for at least 99% of its time */
};

/* All zero is an empty one. */
struct waits {
	struct map by_tid;
	VEC(struct thread_waits) threads;
};

/* The table's first event is the time off the CPU, and each of its entries belongs to one thread. */
void waits_order(struct waits *waits, struct table *table);
const struct thread_waits *waits_of(const struct waits *waits, const struct table *table,
				    const struct table_entry *entry);
void waits_free(struct waits *waits);
