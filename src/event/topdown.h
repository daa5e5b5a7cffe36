/* Intel's topdown-* events are read out of one register, and open only in a group that `slots` leads. */
#pragma once

#include "event/event.h"
#include "event/pmu.h"

/* Whether it is `slots`, or an event that needs it, under whatever name. */
bool topdown_has(struct pmu_set *pmus, const struct event *event);
/* Whether two such events may share a leader, whose modifiers hold for its whole group. */
bool topdown_can_share(const struct event *a, const struct event *b);
/* The `slots` event that can lead it. */
struct event topdown_leader(const struct event *member);
/* Puts such events, from `first` on, into groups that `slots` leads, and adds that where it is missing. */
void topdown_regroup(struct pmu_set *pmus, struct event_list *list, size_t first);
/* A lasting copy of the name if it is that of a level-1 event, else NULL. */
const char *topdown_name(const char *name);
/* Appends the level-1 events, between commas, if a PMU has them and `slots`. */
void topdown_add_default(struct pmu_set *pmus, struct strbuf *events);
