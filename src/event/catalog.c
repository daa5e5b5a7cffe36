#include "event/catalog.h"

#include <fnmatch.h>

#include "base/text.h"
#include "event/generic.h"
#include "event/pfm.h"

#define NO_GROUP "No_group"

struct search {
	struct catalog *catalog;
	char *glob; /* or NULL */
	struct error *failure;
};

static void entry_free(struct catalog_entry *entry)
{
	free(entry->name);
	free(entry->alias);
	free(entry->pmu);
	free(entry->scale_unit);
	free(entry->encoding);
}

static bool matches(const struct search *search, const char *text)
{
	return !search->glob || (text && fnmatch(search->glob, text, FNM_CASEFOLD) == 0);
}

static bool is_wanted_pmu(const struct search *search, const char *pmu)
{
	const char *glob = search->catalog->pmu_glob;

	return !glob || (pmu && fnmatch(glob, pmu, 0) == 0);
}

/* Takes the entry's strings. With a `probe`, it is kept only if that event opens. */
static void offer(struct search *search, const char *probe, struct catalog_entry entry)
{
	if ((matches(search, entry.name) || matches(search, entry.alias) || matches(search, entry.topic)) &&
	    is_wanted_pmu(search, entry.pmu) && (!probe || search->catalog->opens(probe)))
		vec_push(&search->catalog->entries, entry);
	else
		entry_free(&entry);
}

static struct catalog_entry generic_entry(const struct generic_event *event, const char *type)
{
	return (struct catalog_entry){ .name = mem_string(event->name),
				       .alias = mem_string_or_null(event->other_name),
				       .topic = event->tool ? "tool" : NULL,
				       .type = type };
}

static void add_hardware(struct search *search)
{
	for (const struct generic_event *event = generic_events; event->name; event++)
		if (generic_is_hardware(event))
			offer(search, event->name, generic_entry(event, "Hardware event"));
}

static void add_software(struct search *search)
{
	for (const struct generic_event *event = generic_events; event->name; event++)
		if (!generic_is_hardware(event))
			offer(search, NULL,
			      generic_entry(event, event->tool ? "Tool event" : "Software event"));
}

static void add_caches(struct search *search)
{
	AUTO_STRVEC strvec names = { 0 };

	generic_cache_names(&names);
	vec_for_each(pmu, pmu_set_cores(&search->catalog->machine.pmus)) {
		vec_for_each(name, &names) {
			char *alias = mem_format("%s/%s/", (*pmu)->name, *name);

			offer(search, alias,
			      (struct catalog_entry){ mem_string(*name), alias, mem_string((*pmu)->name),
						      "cache", .type = "Hardware cache event" });
		}
	}
}

/* Calls `add` for each PMU, or for the first of each family under the family's name. */
static void for_each_pmu(struct search *search, void (*add)(struct search *, struct pmu *, const char *name))
{
	AUTO_STRVEC strvec seen = { 0 };

	vec_for_each(each, pmu_set_all(&search->catalog->machine.pmus)) {
		struct pmu *pmu = *each;

		pmu_load(pmu);
		bool whole = pmu->core || search->catalog->each_instance;
		AUTO_FREE char *name =
			mem_string_n(pmu->name, whole ? strlen(pmu->name) : pmu_family_length(pmu));

		if (strvec_has(&seen, name))
			continue;
		add(search, pmu, name);
		vec_push(&seen, MOVE(name));
	}
}

/* As in "imc/reads,channel=?/": with the terms that the user must fill in. */
static char *spell_pmu_event(const char *pmu, const char *name, const char *definition)
{
	AUTO_STRVEC strvec terms = { 0 };
	struct strbuf text = { 0 };

	strbuf_format(&text, "%s/%s", pmu, name);
	strvec_split(&terms, definition, ", ");
	vec_for_each(term, &terms)
		if (text_ends_with(*term, "=?"))
			strbuf_format(&text, ",%s", *term);
	strbuf_add_char(&text, '/');
	return strbuf_take(&text);
}

static char *spell_scale(double scale, const char *unit)
{
	return *unit || scale != 1 ? mem_format("%G%s", scale, unit) : NULL;
}

static void add_table_event(struct search *search, const struct pmu_event *event, const char *pmu_name)
{
	const struct table_event *entry = event->entry;

	if (entry->deprecated && !search->catalog->deprecated)
		return;
	offer(search, NULL,
	      (struct catalog_entry){
		      .name = mem_string(entry->name),
		      .pmu = mem_string(pmu_name),
		      .topic = entry->topic,
		      .type = "Kernel PMU event",
		      .scale_unit = spell_scale(entry->scale, entry->unit),
		      .encoding = search->catalog->encodings ? mem_format("%s/%s/", pmu_name, entry->terms)
							     : NULL,
		      .description = entry->description,
		      .long_description = entry->long_description,
		      .is_deprecated = entry->deprecated,
	      });
}

static void add_events_of(struct search *search, struct pmu *pmu, const char *pmu_name)
{
	vec_for_each(name, pmu_event_names(pmu)) {
		AUTO_VALUE(pmu_event_free) struct pmu_event event = { 0 };

		if (!pmu_read_event(pmu, *name, &event))
			continue;
		if (event.entry) {
			add_table_event(search, &event, pmu_name);
			continue;
		}
		char *spelling = spell_pmu_event(pmu_name, *name, event.terms);

		offer(search, NULL,
		      (struct catalog_entry){
			      .name = pmu->core ? mem_string(*name) : spelling,
			      .alias = pmu->core ? spelling : NULL,
			      .pmu = mem_string(pmu_name),
			      .type = "Kernel PMU event",
			      .scale_unit = spell_scale(event.scale, event.unit ?: ""),
			      .encoding = mem_format("%s/%s/", pmu_name, event.terms),
		      });
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct catalog_entry *a = left, *b = right;

	return strcmp(a->topic, b->topic) ?: strcmp(a->name, b->name) ?: strverscmp(a->pmu ?: "", b->pmu ?: "");
}

/* Those without a topic come first, and keep their order. */
static void sort_by_topic(struct catalog *catalog, size_t first)
{
	AUTO_VEC VEC(struct catalog_entry) sorted = { 0 };
	struct catalog_entry *entries = catalog->entries.items;
	size_t kept = first;

	for (size_t i = first; i < catalog->entries.count; i++) {
		if (entries[i].topic)
			vec_push(&sorted, entries[i]);
		else
			entries[kept++] = entries[i];
	}
	vec_sort(&sorted, compare_entries);
	vec_for_each(entry, &sorted)
		entries[kept++] = *entry;
}

static void add_pmu_events(struct search *search)
{
	size_t first = search->catalog->entries.count;

	search->failure = search->failure ?: pmu_set_load_tables(&search->catalog->machine.pmus);
	for_each_pmu(search, add_events_of);
	sort_by_topic(search->catalog, first);
}

static const char *keep_group(struct catalog *catalog, const char *name)
{
	u32 number = intern_string(&catalog->groups, name);

	return intern_text(&catalog->groups, number);
}

static void add_metrics(struct search *search)
{
	struct catalog *catalog = search->catalog;
	size_t first = catalog->entries.count;

	search->failure = search->failure ?: pmu_set_load_tables(&catalog->machine.pmus);
	vec_for_each(metric, &catalog->machine.pmus.tables.metrics) {
		AUTO_STRVEC strvec groups = { 0 };

		strvec_split(&groups, *metric->groups ? metric->groups : NO_GROUP, ";");
		vec_for_each(group, &groups)
			offer(search, NULL,
			      (struct catalog_entry){ .name = mem_string(metric->name),
						      .pmu = mem_string_or_null(metric->pmu),
						      .topic = keep_group(catalog, *group),
						      .type = "Metric",
						      .scale_unit = spell_scale(metric->scale, metric->unit),
						      .description = metric->description,
						      .long_description = metric->long_description,
						      .metric = metric });
	}
	sort_by_topic(catalog, first);
}

/* Keeps the first metric of each group, and makes it stand for the group. */
static void add_metric_groups(struct search *search)
{
	struct catalog *catalog = search->catalog;
	size_t first = catalog->entries.count, kept = first;
	const char *last = NULL;

	add_metrics(search);
	for (size_t i = first; i < catalog->entries.count; i++) {
		const char *group = catalog->entries.items[i].topic;

		entry_free(&catalog->entries.items[i]);
		if (group != last && !text_equal(group, NO_GROUP))
			catalog->entries.items[kept++] =
				(struct catalog_entry){ mem_string(group), .type = "Metric group",
							.is_group = true };
		last = group;
	}
	catalog->entries.count = kept;
}

static void offer_pfm_event(void *context, const char *name, const char *description)
{
	offer(context, NULL,
	      (struct catalog_entry){ mem_string(name), .topic = "libpfm4", .type = "libpfm4 event",
				      .description = description });
}

static void add_pfm_events(struct search *search)
{
	search->failure = pfm_list(offer_pfm_event, search);
}

static void offer_template(struct search *search, const char *spelling, const char *type)
{
	offer(search, NULL,
	      (struct catalog_entry){ mem_string(spelling), .type = type, .is_template = true });
}

static void add_terms_of(struct search *search, struct pmu *pmu, const char *pmu_name)
{
	AUTO_STRVEC strvec names = { 0 };
	AUTO_STRBUF struct strbuf terms = { 0 };
	struct pmu_format format;

	pmu_format_names(pmu, &names);
	vec_for_each(name, &names) {
		if (!pmu_read_format(pmu, *name, &format))
			continue;
		u64 limit = pmu_format_limit(format);

		strbuf_format(&terms, "%s%s", terms.length ? "," : "", *name);
		if (limit > 1)
			strbuf_format(&terms, limit > UINT8_MAX ? "=0..%#llx" : "=0..%llu", limit);
	}
	AUTO_FREE char *spelling = mem_format("%s/%s/modifier", pmu_name, strbuf_text(&terms));

	if (terms.length)
		offer_template(search, spelling, "Raw event descriptor");
}

static void add_descriptors(struct search *search)
{
	if (search->glob)
		return;
	offer_template(search, "rNNN", "Raw event descriptor");
	for_each_pmu(search, add_terms_of);
	offer_template(search, "mem:<addr>[/len][:access]", "Hardware breakpoint");
}

static void add_tracepoints(struct search *search)
{
	struct tracefs *tracefs = &search->catalog->machine.tracefs;
	struct catalog *catalog = search->catalog;
	AUTO_STRVEC strvec names = { 0 };
	AUTO_VEC tracepoint_ids ids = { 0 };

	if (catalog->no_tracepoints || !is_wanted_pmu(search, NULL))
		return;
	catalog->no_tracepoints = tracefs_open(tracefs);
	if (!catalog->no_tracepoints)
		tracefs_match(tracefs, "*", "*", &names, catalog->encodings ? &ids : NULL);
	for (size_t i = 0; i < names.count; i++) {
		struct catalog_entry entry = { MOVE(names.items[i]), .type = "Tracepoint event" };

		if (i < ids.count && ids.items[i] >= 0)
			entry.encoding = mem_format("tracepoint/config=%#llx/", ids.items[i]);
		offer(search, NULL, entry);
	}
}

/* In the order of the whole list. */
static const struct category {
	const char *name, *other_name;
	void (*add)(struct search *search); /* NULL for one of perf's that tally lacks */
	bool only_by_name;
} categories[] = {
	{ "hw", "hardware", add_hardware, false },
	{ "sw", "software", add_software, false },
	{ "cache", "hwcache", add_caches, false },
	{ "pmu", "pmu", add_pmu_events, false },
	{ "raw", "raw", add_descriptors, false },
	{ "tracepoint", "tracepoints", add_tracepoints, false },
	{ "metric", "metrics", add_metrics, false },
	{ "metricgroup", "metricgroups", add_metric_groups, true },
	{ "sdt", "sdt", NULL, true },
	{ "pfm", "pfm", add_pfm_events, true },
};

static const struct category *find_category(const char *word)
{
	for (size_t i = 0; word && i < ARRAY_SIZE(categories); i++)
		if (text_equal(word, categories[i].name) || text_equal(word, categories[i].other_name))
			return &categories[i];
	return NULL;
}

static struct error *add_selected(struct catalog *catalog, const char *word)
{
	const struct category *chosen = find_category(word);
	struct search search = { .catalog = catalog };

	if (chosen && !chosen->add)
		return error_remedy(
			error_new(ENOTSUP, "'%s' is a category of perf's that tally does not have", word),
			"The categories are hw, sw, cache, pmu, raw, tracepoint, metric, metricgroup and "
			"pfm.");
	/* As in perf, a word with a colon is a tracepoint's whole name, and any other is part of a name. */
	if (word && !chosen)
		search.glob =
			mem_format(strchr(word, ':') && !text_ends_with(word, ":") ? "%s" : "*%s*", word);
	for (const struct category *each = categories; each < categories + ARRAY_SIZE(categories); each++)
		if (chosen ? each == chosen : !each->only_by_name)
			each->add(&search);
	free(search.glob);
	return search.failure;
}

static bool selects_only_metrics(char *const *words)
{
	for (char *const *word = words; *word; word++) {
		const struct category *category = find_category(*word);

		if (!category || (category->add != add_metrics && category->add != add_metric_groups))
			return false;
	}
	return true;
}

struct error *catalog_fill(struct catalog *catalog, char *const *words)
{
	if (!*words)
		return add_selected(catalog, NULL);
	catalog->machine.pmus.tables.only_metrics = selects_only_metrics(words);
	for (; *words; words++)
		TRY(add_selected(catalog, *words));
	return NULL;
}

void catalog_free(struct catalog *catalog)
{
	vec_for_each(entry, &catalog->entries)
		entry_free(entry);
	vec_free(&catalog->entries);
	error_free(catalog->no_tracepoints);
	resolver_free(&catalog->machine);
	intern_free(&catalog->groups);
}
