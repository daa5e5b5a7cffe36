/* The choice between the BPF engine and the perf engine, and what every user of a BPF skeleton shares. */
#pragma once

#include "base/error.h"

#define ENGINE_LICENCE "Dual MIT/GPL"

struct bpf_program;

enum engine {
	ENGINE_AUTO,
	ENGINE_BPF,
	ENGINE_PERF,
};

/* For --engine, by enum engine. */
extern const char *const engine_names[];

/* Call before opening a skeleton. libbpf then speaks only under -vv. */
void engine_prepare_libbpf(void);
/*
 * The error for a failed step of opening, loading or attaching, such as "load the counting programs". If a
 * missing feature explains it, it names that feature and the remedy.
 */
MUST_CHECK struct error *engine_bpf_error(int code, const char *step);
/*
 * Takes the BPF engine's failure to start. Under --engine bpf it is returned. Otherwise it becomes a one-line
 * note and NULL is returned: go on with the perf engine.
 */
MUST_CHECK struct error *engine_fall_back(enum engine asked, struct error *bpf_failure);
/* How many bytes of maps fit under the memory limit of tally's cgroup, beside what loading programs takes. */
u64 engine_room_for_maps(void);
/* The error if maps of this size do not. */
MUST_CHECK struct error *engine_check_room(u64 map_bytes, u64 room);
/* The error if that limit is so low that the kernel would kill tally on either engine. */
MUST_CHECK struct error *engine_check_room_to_sample(void);
/* Whether $TALLY_SMALLEST_TABLES asks for maps that overflow, for tests. */
bool engine_wants_smallest_tables(void);
/* Maps the first `size` bytes of an array with BPF_F_MMAPABLE, for munmap(). NULL with errno set. */
void *engine_map_array(int fd, size_t size);
/* Runs a raw_tp program once, in the calling task. False with errno set. */
bool engine_run_program(const struct bpf_program *program, const u64 *arguments, size_t count);
