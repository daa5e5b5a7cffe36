/* Works out what one metric needs on this machine: the metrics that it refers to, constants and events. */
#pragma once

#include "event/metric_plan.h"

/*
 * Fills in the formulas of `metric`, whose event inputs are indexes in `needs`. That gets at least one event.
 */
MUST_CHECK struct error *metric_bind(struct resolver *machine, struct metric_scope scope,
				     struct planned_metric *metric, struct event_list *needs);
void planned_metric_free(struct planned_metric *metric);
