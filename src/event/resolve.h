/* Finds what one event's name stands for on this machine. */
#pragma once

#include "event/event.h"
#include "event/pmu.h"
#include "event/syntax.h"
#include "event/tracefs.h"

/* What has been read of the machine so far. All zero is a new one. */
struct resolver {
	struct pmu_set pmus;
	struct tracefs tracefs;
};

/*
 * Appends the event, or several for a wildcard, each as its own leader and without its modifiers. After a
 * failure the last one may be half built.
 */
MUST_CHECK struct error *resolve_event(struct resolver *resolver, const struct event_syntax *syntax,
				       struct event_list *list);
void resolver_free(struct resolver *resolver);
