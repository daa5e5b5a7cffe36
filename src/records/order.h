/*
 * Puts records in order of time. It holds only references: one for each source in a merge of sorted sources,
 * such as rings, or those of the last two rounds of a file. All zero is an empty one.
 */
#pragma once

#include "base/vec.h"

struct order_entry {
	u64 time;
	u64 sequence; /* equal times keep the order in which they were added */
	void *item;
};

struct order {
	VEC(struct order_entry) heap;
	u64 added;
};

void order_add(struct order *order, u64 time, void *item);
/* Equal times go by `rank`, not by when they were added. */
void order_add_ranked(struct order *order, u64 time, u64 rank, void *item);
/* Removes the earliest item. NULL if there is none up to and including `until`. */
void *order_take(struct order *order, u64 until);
void order_free(struct order *order);
