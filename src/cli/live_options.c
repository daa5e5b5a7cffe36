#include "cli/live_options.h"

#include "base/text.h"
#include "collect/counter.h"
#include "event/metric_plan.h"
#include "target/target.h"

#define OPTION_SETTINGS struct target_options
const struct option target_option_rows[] = {
	OPT_FLAG('a', "all-cpus", all_cpus, "watch everything on all CPUs"),
	OPT_STRING('C', "cpu", cpus, "CPUS", "watch everything on these CPUs, as in 0-3,8"),
	OPT_LIST('p', "pid", pids, "PID,...", "watch these running processes"),
	OPT_LIST('t', "tid", tids, "TID,...", "watch these running threads"),
	OPT_FLAG('i', "no-inherit", no_inherit, "leave out new threads and children"),
	OPT_LIST('G', "cgroup", cgroups, "NAME,...", "watch only these cgroups, with those below them"),
	OPT_LIST(0, "container", containers, "NAME|ID", "watch only this container, across restarts"),
	OPT_END,
};

static struct error *add_events(void *field, const char *value, bool negated)
{
	if (!negated)
		return event_list_parse(field, value);
	event_list_free(field);
	return NULL;
}

static struct error *add_pfm_events(void *field, const char *value, bool negated)
{
	return negated ? error_new(EINVAL, "it cannot be turned off") : event_list_parse_pfm(field, value);
}

static struct error *add_filter(void *field, const char *value, bool negated)
{
	return negated ? error_new(EINVAL, "it cannot be turned off") : event_list_filter(field, value);
}

const struct option event_option_rows[] = {
	{ OPTION_CALLBACK, 'e', "event", "EVENT,...", "the events; `tally list` shows them",
	  .parse = add_events, .completer = "list --raw-dump hw sw cache pmu tracepoint" },
	{ OPTION_CALLBACK, 0, "pfm-events", "EVENT,...", "events in the syntax of libpfm4",
	  .parse = add_pfm_events },
	{ OPTION_CALLBACK, 0, "filter", "FILTER",
	  "keep only the hits of the last -e's tracepoints that pass this", .parse = add_filter },
	OPT_END,
};

#undef OPTION_SETTINGS
#define OPTION_SETTINGS struct metric_request
const struct option metric_option_rows[] = {
	OPTION_ROW(OPTION_LIST, 'M', "metrics", names, "NAME,...",
		   "work out these metrics, or groups of them; `tally list metric` shows them",
		   .completer = "list --raw-dump metric metricgroup"),
	OPT_LIST(0, "metric", own, "NAME=EXPR", "work out a metric of your own"),
	OPT_FLAG(0, "topdown", topdown, "show only what the pipeline's slots were spent on"),
	OPT_INT(0, "td-level", topdown_level, "N", 0, "the level of --topdown; 1 by default"),
	OPT_FLAG(0, "metric-no-group", no_group, "count the events of a metric apart, not as a group"),
	OPT_FLAG(0, "metric-no-merge", no_merge, "give each metric hardware events of its own"),
	OPT_REFUSED(0, "metric-no-threshold", "tally works out no thresholds."),
	OPT_END,
};

#undef OPTION_SETTINGS
#define OPTION_SETTINGS struct prog_request
const struct option prog_option_rows[] = {
	OPT_LIST('b', "bpf-prog", selectors, "PROGRAMS",
		 "count inside BPF programs: ids, names, globs, tags, pinned paths, pid:PID, comm:NAME or "
		 "all"),
	OPT_CHOICE(0, "bpf-method", method, "METHOD", prog_method_names,
		   "measure programs only by probes, by the kernel's statistics or by sampling"),
	OPT_FLAG(0, "histogram", histogram, "show how the programs' run times are spread; needs probes"),
	OPT_END,
};
