/* Converts any range of a file's code to unwind rules, reading only what describes that range. */
#pragma once

#include "sym/elf_file.h"

#include "bpf/unwind.h"

/* The rule holds from `start` up to the next row's. */
struct unwind_row {
	u64 start;
	struct unwind_rule rule;
};
typedef VEC(struct unwind_row) unwind_rows;

struct unwind_rules;

/* Holds a reference to `file`. NULL if it is for neither x86-64 nor arm64. */
struct unwind_rules *unwind_rules_open(struct elf_file *file);
void unwind_rules_close(struct unwind_rules *rules);
DEFINE_AUTO(struct unwind_rules, unwind_rules_close)

/* Replaces `out` with the rows for the file offsets from `start` up to `end`. The first is at `start`. */
void unwind_rules_read(struct unwind_rules *rules, u64 start, u64 end, unwind_rows *out);
/* Whether its tables have run out of effort. From then on every row is the frame pointer's. */
bool unwind_rules_gave_up(const struct unwind_rules *rules);
