/* The named events of a PMU: the kernel's, in sysfs, and then those of the tables. */
#include <ctype.h>

#include "base/file.h"
#include "base/text.h"
#include "event/cpu_id.h"
#include "event/generic.h"
#include "event/pmu.h"
#include "event/table_files.h"

static const struct tables *tables_of(struct pmu_set *set)
{
	if (set->tables_loaded)
		return &set->tables;
	AUTO_FREE char *cpu_id = cpu_id_read();

	set->tables_loaded = true;
	set->tables.hybrid = pmu_set_is_core(set, "cpu_core");
	set->tables_failure = table_files_load(&set->tables, cpu_id);
	return &set->tables;
}

struct error *pmu_set_load_tables(struct pmu_set *set)
{
	tables_of(set);
	return MOVE(set->tables_failure);
}

const strvec *pmu_kernel_event_names(struct pmu *pmu)
{
	AUTO_STRVEC strvec files = { 0 };

	if (pmu->kernel_events_listed)
		return &pmu->kernel_events;
	pmu->kernel_events_listed = true;
	file_list(&files, "%s/events", pmu->folder);
	vec_for_each(file, &files)
		if (!text_ends_with(*file, ".scale") && !text_ends_with(*file, ".unit") &&
		    !text_ends_with(*file, ".per-pkg") && !text_ends_with(*file, ".snapshot"))
			vec_push(&pmu->kernel_events, MOVE(*file));
	return &pmu->kernel_events;
}

static const char *find_file(struct pmu *pmu, const char *name)
{
	vec_for_each(file, pmu_kernel_event_names(pmu))
		if (strcasecmp(*file, name) == 0)
			return *file;
	return NULL;
}

static bool is_for(const struct table_event *entry, struct pmu *pmu)
{
	return entry->pmu ? pmu_matches(pmu, entry->pmu) : pmu_set_is_core(pmu->set, pmu->name);
}

static const struct table_event *find_entry(struct pmu *pmu, const char *name)
{
	struct generic_event generic;

	/* Neither cpu/event=0x3c/ nor cpu/cycles/ is worth loading tables for. */
	if (isdigit((unsigned char)*name) || generic_find(name, &generic))
		return NULL;
	const struct tables *tables = tables_of(pmu->set);
	const struct table_event *entry = tables_find_event(tables, name);

	for (; entry && entry <= &vec_last(&tables->events) && strcasecmp(entry->name, name) == 0; entry++)
		if (is_for(entry, pmu))
			return entry;
	return NULL;
}

const strvec *pmu_event_names(struct pmu *pmu)
{
	const struct table_event *previous = NULL;
	const char *last = "";
	bool applies = false;

	if (pmu->events_listed)
		return &pmu->events;
	pmu->events_listed = true;
	vec_for_each(file, pmu_kernel_event_names(pmu))
		vec_push(&pmu->events, mem_string(*file));
	vec_for_each(entry, &tables_of(pmu->set)->events) {
		/* A table keeps one copy of each PMU's name, and neighbours mostly have the same. */
		if (!previous || previous->pmu != entry->pmu)
			applies = is_for(entry, pmu);
		previous = entry;
		if (!applies || text_equal(entry->name, last) || find_file(pmu, entry->name))
			continue;
		last = entry->name;
		vec_push(&pmu->events, mem_string(entry->name));
	}
	return &pmu->events;
}

bool pmu_has_kernel_event(struct pmu *pmu, const char *name)
{
	return find_file(pmu, name) != NULL;
}

bool pmu_has_event(struct pmu *pmu, const char *name)
{
	return find_file(pmu, name) || find_entry(pmu, name);
}

bool pmu_read_event(struct pmu *pmu, const char *name, struct pmu_event *out)
{
	const char *file = find_file(pmu, name);
	const struct table_event *entry = file ? NULL : find_entry(pmu, name);
	char *terms = file ? file_read("%s/events/%s", pmu->folder, file) : NULL;

	if (entry)
		*out = (struct pmu_event){ mem_string(entry->terms),
					   *entry->unit ? mem_string(entry->unit) : NULL, entry->scale,
					   entry };
	if (!terms)
		return entry != NULL;
	AUTO_FREE char *scale = file_read("%s/events/%s.scale", pmu->folder, file);

	*out = (struct pmu_event){ .terms = terms,
				   .unit = file_read("%s/events/%s.unit", pmu->folder, file),
				   .scale = scale ? strtod(scale, NULL) : 1 };
	return true;
}

void pmu_event_free(struct pmu_event *event)
{
	free(event->terms);
	free(event->unit);
}
