/* Pairs and sums the exits of KVM guests in the kernel. */
#pragma once

#include "model/exits.h"
#include "target/target.h"

struct exit_timer;

/* Counts from now on: in every VM for a target of CPUs, else in its processes and their descendants. */
MUST_CHECK struct error *exit_timer_open(const struct target *target, struct exit_timer **out);
/* Adds what has been summed since the last call. */
MUST_CHECK struct error *exit_timer_drain(struct exit_timer *timer, struct exits *exits);
void exit_timer_close(struct exit_timer *timer);
DEFINE_AUTO(struct exit_timer, exit_timer_close)
