/* Who keeps each BPF program loaded: processes and pins, directly or through a link, an event or an array. */
#pragma once

#include <sys/types.h>

#include "target/prog.h"

struct prog_holder {
	u32 prog_id;
	pid_t pid;    /* 0 for a pin */
	int event_fd; /* the process's perf event that the program is attached to, or -1 */
	char *pin;    /* NULL for a process */
};

typedef VEC(struct prog_holder) prog_holders;

/* Each of these appends. One holder can appear several times for one program. */
void prog_holders_of_process(pid_t pid, prog_holders *out);
/* Of every other process that is called `comm`, or of all if that is NULL. */
void prog_holders_of_processes(const char *comm, prog_holders *out);
/* Of a pin, or of all the pins below a folder. */
void prog_holders_of_pins(const char *path, prog_holders *out);
/* Of all the pins on every BPF file system that is mounted here. */
void prog_holders_of_all_pins(prog_holders *out);

void prog_holders_free(prog_holders *holders);
#define AUTO_PROG_HOLDERS AUTO_VALUE(prog_holders_free)
