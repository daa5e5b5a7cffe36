/* The PMUs in sysfs, with their terms and named events. A file is read only when it is needed. */
#pragma once

#include <linux/perf_event.h>

#include "base/cpuset.h"
#include "event/tables.h"

#define INTEL_PT_PMU "intel_pt"
#define ARM_SPE_PMU "arm_spe_" /* and a number */

struct pmu {
	struct pmu_set *set;
	char *name;
	char *folder;
	/* Set by pmu_load(). */
	bool loaded;
	u32 type;
	struct cpuset *cpus; /* from `cpus` or `cpumask`, or NULL */
	bool core;	     /* counts the generic hardware events */
	bool uncore;	     /* has a `cpumask`, and is not SPE */
	/* Set on first use. */
	bool kernel_events_listed, events_listed;
	strvec kernel_events, events;
};
typedef VEC(struct pmu *) pmu_refs;

/* All zero is one that has not looked at sysfs yet. */
struct pmu_set {
	bool listed, cores_found, tables_loaded;
	pmu_refs all, cores;
	struct tables tables;
	struct error *tables_failure; /* from loading them on the way to an event */
};

/* A named event. */
struct pmu_event {
	char *terms;
	char *unit; /* or NULL */
	double scale;
	const struct table_event *entry; /* NULL for one in sysfs */
};

/* Where a term's value goes. */
struct pmu_format {
	unsigned int config; /* 0 for config, 1 for config1... */
	u64 bits;
};

/* In natural order, so that imc_2 comes before imc_10. They may not be loaded yet. */
const pmu_refs *pmu_set_all(struct pmu_set *set);
/* None on a machine without counters, several on a hybrid one. They are loaded. */
const pmu_refs *pmu_set_cores(struct pmu_set *set);
/* Loaded, or NULL. */
struct pmu *pmu_set_find_type(struct pmu_set *set, u32 type);
/* Appends the PMU called `name`, or else those that it matches. */
void pmu_set_match(struct pmu_set *set, const char *name, pmu_refs *out);
bool pmu_set_is_core(struct pmu_set *set, const char *name);
/* Fills `set->tables` for this CPU, once. A failure is returned once, here, whoever caused the loading. */
MUST_CHECK struct error *pmu_set_load_tables(struct pmu_set *set);
void pmu_set_free(struct pmu_set *set);

void pmu_load(struct pmu *pmu);
/* Loads each, and puts core PMUs in the one order that all events of a group must share: big cores first. */
void pmu_load_in_order(pmu_refs *pmus);
/* As a glob, or without "uncore_" and the number of the instance. */
bool pmu_matches(const struct pmu *pmu, const char *typed);
/* The length of its name without the number of the instance, as in uncore_imc_3. */
size_t pmu_family_length(const struct pmu *pmu);
/* Those in sysfs. */
const strvec *pmu_kernel_event_names(struct pmu *pmu);
/* Those in sysfs, then those of the tables. */
const strvec *pmu_event_names(struct pmu *pmu);
/* Case does not matter in these three. The first looks only at sysfs, and so loads no tables. */
bool pmu_has_kernel_event(struct pmu *pmu, const char *name);
bool pmu_has_event(struct pmu *pmu, const char *name);
bool pmu_read_event(struct pmu *pmu, const char *name, struct pmu_event *out);
void pmu_event_free(struct pmu_event *event);
void pmu_format_names(const struct pmu *pmu, strvec *out);
/* False if it has no such term. */
bool pmu_read_format(const struct pmu *pmu, const char *name, struct pmu_format *out);
/* The greatest value that fits. */
u64 pmu_format_limit(struct pmu_format format);
