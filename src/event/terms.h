/* What the terms between an event's slashes mean. */
#pragma once

#include "event/event.h"
#include "event/pmu.h"
#include "event/syntax.h"

/*
 * Applies them to the event's last part, and may set its name, unit and scale. With a NULL `pmu`, only the
 * terms that every event has are known.
 */
MUST_CHECK struct error *terms_apply(const term_list *terms, struct pmu *pmu, struct event *event);
/* The name of the PMU's event in sysfs that has this config, or NULL. Borrowed from the PMU. */
const char *terms_name_config(struct pmu *pmu, u64 config);
