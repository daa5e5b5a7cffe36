/*
 * Lets the probes read a software event with one load on Linux 6.1, which cannot cast an address to a
 * pointer. It can keep a pointer in a map, though, and a program on one of the kernel's functions gets one.
 */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* All zero is a closed one. */
struct prog_pointers {
	struct prog_pointers_bpf *skeleton;
	int map_fd;
	pthread_t detacher;
	bool has_detacher;
};

/* Each CPU gets room for PROG_KEPT_EVENTS. False where that function takes no program, as on arm64. */
bool prog_pointers_open(struct prog_pointers *pointers, u32 cpus);
void prog_pointers_close(struct prog_pointers *pointers);
/* `address` is that of the struct perf_event behind `fd`. */
MUST_CHECK struct error *prog_pointers_keep(struct prog_pointers *pointers, int cpu, u32 index, int fd,
					    u64 address);
/*
 * Call once the first events are kept. Leaving that function takes 0.3 s, which then pass beside the run.
 * After a CPU has come online the program stays, or each further CPU would wait as long.
 */
void prog_pointers_detach(struct prog_pointers *pointers);
