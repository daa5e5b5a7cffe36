#include "base/log.h"
#include "cli/output.h"
#include "cmd/commands.h"
#include "collect/event_open.h"
#include "out/list_print.h"

struct list_settings {
	struct list_style style;
	bool json, names_only, deprecated;
	const char *unit, *output;
};

#define OPTION_SETTINGS struct list_settings
static const struct option options[] = {
	OPT_FLAG('j', "json", json, "print JSON"),
	OPT_STRING('o', "output", output, "FILE", "write to this file"),
	OPT_FLAG(0, "details", style.details,
		 "also print the encodings of events and the expressions of metrics"),
	OPT_STRING(0, "unit", unit, "PMU", "only the events of the PMUs that this glob matches"),
	OPT_FLAG(0, "raw-dump", names_only, "print only the names, on one line"),
	OPT_FLAG('v', "long-desc", style.long_descriptions,
		 "print long descriptions, and each instance of a PMU that has several"),
	OPT_FLAG('d', "desc", style.descriptions, "print descriptions (the default)"),
	OPT_FLAG(0, "deprecated", deprecated, "also list the events that their vendor has deprecated"),
	OPT_REFUSED(0, "debug", NULL),
	OPT_REFUSED(0, "cputype", "Use --unit."),
	OPT_END,
};

static bool opens(const char *event)
{
	AUTO(error_free)
	struct error *err = event_open_try(event, (struct event_site){ .cpu = -1, .group_fd = -1 });

	return !err;
}

static void print(const struct list_settings *settings, const struct catalog *catalog, FILE *out)
{
	if (settings->json)
		list_print_json(catalog, out);
	else if (settings->names_only)
		list_print_names(catalog, out);
	else
		list_print_text(catalog, settings->style, out);
}

static struct error *run(struct invocation *call)
{
	struct list_settings settings = { .style.descriptions = true };

	TRY(options_parse(&list_command, call, &settings));
	if (call->finished)
		return NULL;
	if (settings.json && settings.names_only)
		return error_new(EINVAL, "-j and --raw-dump are two formats; give only one");
	AUTO_VALUE(catalog_free)
	struct catalog catalog = {
		.opens = opens,
		.pmu_glob = settings.unit,
		.encodings = settings.json || settings.style.details,
		.each_instance = settings.json || settings.style.long_descriptions,
		.deprecated = settings.deprecated,
	};

	TRY(catalog_fill(&catalog, call->words));
	if (catalog.no_tracepoints && !catalog.entries.count)
		return error_prefix(MOVE(catalog.no_tracepoints), "cannot list tracepoints");
	if (catalog.no_tracepoints)
		log_note("tracepoints are left out: %s", catalog.no_tracepoints->message);
	else if (!catalog.entries.count)
		log_note("no such event is available here; `tally check` says what this machine and user "
			 "lack");
	TRY(output_open(call, settings.output, (const char *[]){ NULL }));
	print(&settings, &catalog, stdout);
	return NULL;
}

const struct command list_command = {
	.name = "list",
	.summary = "list the events and metrics of this machine",
	.operands = "[hw|sw|cache|pmu|raw|tracepoint|metric|metricgroup|pfm|PATTERN]...",
	.description = "Lists the names that -e and -M take. A pattern is a glob that matches any part of a "
		       "name, or with a colon the whole name of a tracepoint. Hardware and cache events are "
		       "listed only if they open.\n\n"
		       "    tally list sw\n"
		       "    tally list 'sched:*'\n"
		       "    tally list -j pmu",
	.options = options,
	.run = run,
};
