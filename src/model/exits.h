/* The exits of KVM guests: how many there were and how long they took, by VM, vCPU and reason. */
#pragma once

#include "base/intern.h"

#include "bpf/exits_maps.h"

/* By enum exit_kind, as --event takes them. Ends with NULL. */
extern const char *const exit_kind_names[];

struct exit_times {
	u64 count;
	u64 timed; /* those whose end was seen: the rest is about them */
	u64 ns, least_ns, most_ns;
	double squares; /* of their durations */
};

struct exit_row {
	enum exit_kind kind;
	u32 pid, vcpu;
	const char *reason; /* lasts as long as the row */
	struct exit_times times;
};

/* All zero is an empty one. */
struct exits {
	VEC(struct exit_row) rows;
	struct intern keys;
	u64 lost[EXIT_KINDS];
};

/* Adds to the row with the same kind, VM, vCPU and reason. */
void exits_add(struct exits *exits, const struct exit_row *row);
void exits_free(struct exits *exits);

double exit_times_mean(const struct exit_times *times);
/* The standard deviation of one duration. */
double exit_times_deviation(const struct exit_times *times);
/* Sets `squares` to what gives this deviation. */
void exit_times_set_deviation(struct exit_times *times, double deviation);
