/* The records of a JIT's jit-PID.dump: each function's name, code and lines, and when it came or moved. */
#pragma once

#include "sym/code_elf.h"
#include "sym/window.h"

enum jitdump_type {
	JITDUMP_LOAD,
	JITDUMP_MOVE,
	JITDUMP_LINES,
	JITDUMP_UNWINDING = 4,
};

/* The offsets of the records that make up a function; 0 if absent. */
struct jitdump_function {
	u64 load, lines, unwinding;
};

struct jitdump_record {
	u64 offset;
	u32 type, size;
	u64 time;
	s32 pid, tid; /* as the process knows them */
	u64 address, code_size;
	u64 index; /* the function's, which it keeps when it moves */
};

/* A walk over the loads and moves. All zero starts one. */
struct jitdump_walk {
	struct jitdump_record record;
	struct jitdump_function function; /* of a load */
};

struct jitdump {
	struct window window;
	u64 first_record;
	s32 pid;	    /* as the process knows it */
	bool has_cpu_clock; /* its times are the CPU's cycle counter; else the format names no clock */
	bool is_from_v8;
};

/* `fd` is borrowed. False if it is no jitdump. Either way, free `dump->window` afterwards. */
bool jitdump_open(struct jitdump *dump, int fd);
/* Steps to the next load or move. False at the end, or at a record that is not whole. */
bool jitdump_next(struct jitdump *dump, struct jitdump_walk *walk);
/* NULL if it has none. It holds until the dump's next use. */
const char *jitdump_function_name(struct jitdump *dump, u64 load);
/* Fills in the empty `out`. False if the function is not all there. */
bool jitdump_read_code(struct jitdump *dump, const struct jitdump_function *function, struct code *out);
