/* Events that write a trace to an AUX area in place of samples: Intel PT and Arm SPE. */
#pragma once

#include "event/pmu.h"
#include "event/sampling.h"

/* The terms that such a PMU's events have unless they say otherwise, or "". The caller frees them. */
char *aux_default_terms(const struct pmu *pmu);
bool event_has_aux(const struct event *event);
/* The first in the list, or NULL. */
const struct event *aux_event_of(const struct event_list *list);
/* If there is one, gives it a period, and the options all that a decoder needs beside the trace. */
MUST_CHECK struct error *aux_settle(struct event_list *list, struct sampling_options *options);
