/* A run of `kvm stat record` or `kvm stat live`. */
#pragma once

#include "model/exits.h"
#include "target/target.h"

struct exits_plan {
	struct target *target;
	char **command;
	int period_seconds;
	/* Called each period, and `last` at the end, with all so far. It may empty `exits`. */
	struct error *(*deliver)(void *context, struct exits *exits, bool last);
	void *context;
};

MUST_CHECK struct error *exits_run(const struct exits_plan *plan, int *exit_status);
