/* Our side of bpf/sample_branches.h. */
#pragma once

#include "collect/sample_bpf_stack.h"

/* Marks a value in a table's map of keys as a branch of its batch. */
#define BRANCH_ROW (1ULL << 63)

/* Counts the branches of a MESSAGE_BRANCHES, and enters their keys in `rows`. */
void sample_branches_take(struct sample_finisher *finisher, const struct sample_message *message,
			  struct batch *batch, struct map *rows);
