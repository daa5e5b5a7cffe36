/* Adds counts up by owner: intervals into their summary, and repeated runs into means with their spread. */
#pragma once

#include "base/intern.h"
#include "base/moments.h"
#include "model/counts.h"

/* Set `total.events` in a zeroed one. */
struct counts_sum {
	struct counts total;
	struct intern owners;	     /* numbered as the rows of `total` */
	VEC(struct moments) moments; /* by row, then by event */
	VEC(u64) next_part;	     /* by row: the first part that may add to it again */
	struct moments elapsed;
	u64 parts;
};

void counts_sum_add(struct counts_sum *sum, const struct counts *part);
/* Turns `total` into the mean of the parts. Nothing can be added afterwards. */
void counts_sum_average(struct counts_sum *sum);
void counts_sum_free(struct counts_sum *sum);
