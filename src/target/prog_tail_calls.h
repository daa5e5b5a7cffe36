/*
 * Which programs take part in tail calls. A tail call jumps past the callee's entry, so neither probes nor
 * the kernel's statistics see the callee, and both charge its work to the first program of the chain.
 */
#pragma once

#include "base/map.h"
#include "target/prog.h"

/* All zero is an empty one. */
struct prog_tail_calls {
	struct map callees;  /* by program id: the id of a program array that holds it */
	struct map arrays;   /* the ids of the program arrays that hold any */
	struct map extended; /* the ids of the programs in which another replaces a function */
};

/* Replaces what `calls` held. */
void prog_tail_calls_scan(struct prog_tail_calls *calls);
void prog_tail_calls_free(struct prog_tail_calls *calls);

/* A program that replaces a function of another (freplace) is entered in the same unseen way. */
static inline bool prog_is_tail_called(const struct prog_tail_calls *calls, const struct prog *prog)
{
	return prog->type == BPF_PROG_TYPE_EXT || map_find(&calls->callees, prog->id);
}

/* Likewise true of a program that is extended. */
bool prog_makes_tail_calls(const struct prog_tail_calls *calls, const struct prog *prog);

typedef VEC(u32) prog_ids;

/* Appends the programs in a map, if it is a program array. */
void prog_array_members(u32 map_id, prog_ids *out);
