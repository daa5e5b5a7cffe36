/*
 * Estimates what a hook costs around a program: the trap and the dispatch. It attaches an empty program to a
 * hook of the same kind that tally can fire itself, and times that with the program and without.
 */
#pragma once

#include "base/map.h"
#include "target/prog.h"

/* All zero is an empty one. */
struct prog_hook_costs {
	struct map by_experiment; /* picoseconds, since each is made only once */
	struct map by_program;	  /* the experiment that stands for its hooks */
};

/* Finds out what every loaded program is attached to. */
void prog_hook_costs_survey(struct prog_hook_costs *costs);
/* In ns a run. Negative if there is no estimate. The first call for a kind of hook can take 0.1 s. */
double prog_hook_cost(struct prog_hook_costs *costs, const struct prog *prog);
void prog_hook_costs_free(struct prog_hook_costs *costs);
