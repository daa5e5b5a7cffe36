/*
 * Takes out of a linked BPF program what its read-only data makes dead. The verifier would too, but only
 * after several passes over all of it, and would leave the loads and tests of that data in.
 */
#pragma once

#include <linux/bpf.h>

#include "base/vec.h"

/* Of instruction set v3. Offsets are in instructions. */
struct linked_program {
	VEC(struct bpf_insn) code;
	VEC(struct bpf_func_info) functions;
	VEC(struct bpf_line_info) lines;
};

void linked_program_free(struct linked_program *program);

struct frozen_map {
	int fd;
	const char *bytes;
	size_t size;
};

void kernel_prune(struct linked_program *program, const struct frozen_map *constants);
