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
/* Appends the events and groups of a text, just as they are written. */
MUST_CHECK struct error *resolve_text(struct resolver *resolver, const char *text, struct event_list *list);
/* Appends an event in libpfm4's syntax. */
MUST_CHECK struct error *resolve_pfm(struct resolver *resolver, const char *name, struct event_list *list);
/* Whether it is the name of a generic or raw event, or of a PMU's. */
bool resolver_knows(struct resolver *resolver, const char *name);
/* If a table could not be read, that takes the place of `err`, which it may have caused. */
MUST_CHECK struct error *resolver_blame_tables(struct resolver *resolver, struct error *err);
void resolver_free(struct resolver *resolver);
