/* What the measuring of BPF programs must know of the machine's instructions. */
#pragma once

#include "base/util.h"

/*
 * The kernel emulates some probed instructions and single-steps the others, which takes a second trap. So a
 * uprobe is timed on a function of tally's that starts with the same kind of instruction. The first row that
 * matches the probed code's first four bytes applies.
 */
struct arch_decoy {
	u32 mask, value;
	void (*function)(void);
};

extern const struct arch_decoy arch_decoys[];
/* The kernel's function behind getpgid(). */
extern const char arch_getpgid[];
/* Whether the PMU can interrupt code that has interrupts off. */
extern const bool arch_pmu_has_nmi;

/* How many instructions straight-line code runs, its return included, or 0 if that takes a disassembler. */
u32 arch_instructions_to_return(const u32 *code, size_t words);
