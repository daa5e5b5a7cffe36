#include "cli/input_options.h"
#include "out/script.h"

#include "cli/filter_options.h"
#include "cli/history_options.h"
#include "cli/interrupt.h"
#include "cli/itrace_options.h"
#include "cli/pager.h"
#include "cmd/commands.h"
#include "out/record_text.h"
#include "out/report_books.h"
#include "store/load.h"

struct script_settings {
	const char *input;
	bool force, header, header_only, dump;
	struct script_style style;
	struct history_options history;
};

static struct error *parse_fields(void *field, const char *value, bool negated)
{
	if (negated)
		*(struct script_fields *)field = (struct script_fields){ 0 };
	return negated ? NULL : script_fields_parse(field, value);
}

#define SHOW(name, kind, help) OPT_FLAG(0, "show-" name "-events", style.shows[kind], "also print " help)
#define NO_SCRIPTS "Read the output of --json in your script."

#define OPTION_SETTINGS struct script_settings
static const struct option options[] = {
	OPT_RECORDING(input),
	OPT_INCLUDE(history, history_option_rows),
	OPT_FORCE(force),
	OPT_CALLBACK('F', "fields", style.fields, "FIELD,...", parse_fields,
		     "the fields to print; +FIELD adds and -FIELD removes"),
	OPT_FLAG(0, "json", style.json, "print a JSON object a line"),
	OPT_FLAG(0, "ns", style.nanoseconds, "print times to the nanosecond"),
	OPT_SELECT(0, "reltime", style.clock, SCRIPT_TIME_SINCE_FIRST, "print times since the first entry"),
	OPT_SELECT(0, "deltatime", style.clock, SCRIPT_TIME_SINCE_LAST, "print times since the entry before"),
	OPT_FLAG('G', "hide-call-graph", style.hide_chains, "print only each sample's own address"),
	OPT_INT(0, "max-stack", style.max_stack, "N", 1, "print at most this many frames"),
	OPT_FLAG(0, "inline", style.inlines, "look up inlined functions, and show them as frames"),
	OPT_FLAG(0, "no-demangle", style.no_demangle, "show names as symbol tables have them"),
	OPT_STRING(0, "time", style.replay.times, "RANGES",
		   "only START,STOP in seconds, or 10%/2, or 0%-10%"),
	OPT_CALLBACK('C', "cpu", style.filter.cpus, "LIST", filter_parse_cpus, "only these CPUs"),
	OPT_CALLBACK('c', "comms", style.filter.comms, "NAME,...", filter_parse_names, "only these commands"),
	OPT_INCLUDE(style.filter, filter_task_rows),
	OPT_CALLBACK(0, "dsos", style.filter.files, "NAME,...", filter_parse_names,
		     "only these shared objects"),
	OPT_CALLBACK('S', "symbols", style.filter.symbols, "NAME,...", filter_parse_names,
		     "only these functions"),
	SHOW("task", SHOW_TASKS, "forks, exits and new names"),
	SHOW("mmap", SHOW_MMAPS, "mappings"),
	SHOW("switch", SHOW_SWITCHES, "context switches"),
	SHOW("namespace", SHOW_NAMESPACES, "tasks' namespaces"),
	SHOW("cgroup", SHOW_CGROUPS, "new cgroups"),
	SHOW("lost", SHOW_LOSSES, "lost records"),
	SHOW("bpf", SHOW_BPF, "loads and unloads of BPF programs"),
	SHOW("text-poke", SHOW_TEXT_POKES, "changes to the kernel's code"),
	SHOW("round", SHOW_ROUNDS, "the end of each read of the rings"),
	OPT_FLAG(0, "header", header, "describe the recording first"),
	OPT_FLAG(0, "header-only", header_only, "only describe the recording"),
	OPT_FLAG('D', "dump-raw-trace", dump, "print each record of a perf.data"),
	OPT_READABLE(0, "symfs", style.replay.symfs, "FOLDER",
		     "look for binaries and debug files under this folder"),
	OPT_KALLSYMS(style.replay.kallsyms),
	OPT_INCLUDE(style.replay.itrace, itrace_option_rows),
	OPT_VERBOSITY,
	OPT_REFUSED('a', "all-cpus", NULL),
	OPT_REFUSED('d', "debug-mode", NULL),
	OPT_REFUSED('g', "gen-script", NO_SCRIPTS),
	OPT_REFUSED('I', "show-info", NULL),
	OPT_REFUSED('k', "vmlinux", "Use --kallsyms."),
	OPT_REFUSED('L', "Latency", NULL),
	OPT_REFUSED('l', "list", NO_SCRIPTS),
	OPT_REFUSED('s', "script", NO_SCRIPTS),
	OPT_REFUSED(0, "dlfilter", NO_SCRIPTS),
	OPT_REFUSED(0, "dump-unsorted-raw-trace", "-D keeps the order of the file."),
	OPT_REFUSED(0, "addr-range", NULL),
	OPT_REFUSED(0, "addr2line", NULL),
	OPT_REFUSED(0, "call-ret-trace", NULL),
	OPT_REFUSED(0, "call-trace", NULL),
	OPT_REFUSED(0, "demangle-kernel", NULL),
	OPT_REFUSED(0, "dlarg", NULL),
	OPT_REFUSED(0, "full-source-path", NULL),
	OPT_REFUSED(0, "graph-function", NULL),
	OPT_REFUSED(0, "guest-code", NULL),
	OPT_REFUSED(0, "guestkallsyms", NULL),
	OPT_REFUSED(0, "guestmodules", NULL),
	OPT_REFUSED(0, "guestmount", NULL),
	OPT_REFUSED(0, "guestvmlinux", NULL),
	OPT_REFUSED(0, "insn-trace", NULL),
	OPT_REFUSED(0, "list-dlfilters", NULL),
	OPT_REFUSED(0, "max-blocks", NULL),
	OPT_REFUSED(0, "per-event-dump", NULL),
	OPT_REFUSED(0, "show-kernel-path", NULL),
	OPT_REFUSED(0, "show-on-off-events", NULL),
	OPT_REFUSED(0, "stitch-lbr", NULL),
	OPT_REFUSED(0, "stop-bt", NULL),
	OPT_REFUSED(0, "switch-off", NULL),
	OPT_REFUSED(0, "switch-on", NULL),
	OPT_REFUSED(0, "xed", NULL),
	OPT_END,
};

static struct error *check_settings(const struct script_settings *settings)
{
	if (settings->style.json && (settings->header || settings->header_only || settings->dump))
		return error_new(EINVAL, "--header and -D are for text, not for --json");
	return NULL;
}

static struct error *write_counts(const struct script_settings *settings, struct perfdata *file)
{
	const struct script_style *style = &settings->style;

	if (style->json || script_fields_named(&style->fields) || style->replay.times ||
	    filter_is_set(&style->filter))
		return error_remedy(
			error_new(EINVAL, "%s holds counts, which take no -F, --json or filter", file->name),
			"`tally stat report` has views of it, and -x and -j.");
	return script_write_counts(file, stdout);
}

static struct error *script(struct script_settings *settings, struct invocation *call)
{
	AUTO_VALUE(stored_free) struct stored stored = { 0 };
	struct history_query query = { .force = settings->force,
				       .coarsening.filter = &settings->style.filter };
	AUTO_FREE char *name = NULL;

	TRY(history_options_load(&settings->history, settings->input, query, &stored, &name));
	if (history_is_asked(&settings->history))
		report_books_note_gaps(stored.profile);
	interrupt_ends_input(&stored);
	if (settings->dump && !stored.stream)
		return error_remedy(
			error_new(EINVAL, "the recording holds only sums, and no records to dump"),
			"Record with --stream.");
	/* A pager would hold back what a running recording sends. */
	if (!stored.stream || stored.stream->sources.items[0].seekable)
		pager_start(call);
	if (settings->header || settings->header_only) {
		TRY(load_description(&stored));
		report_books_write_header(stored.profile, stdout);
	}
	if (settings->header_only)
		return NULL;
	if (settings->dump)
		return record_text_write_dump(stored.stream, stdout);
	if (stored.stream)
		TRY(error_prefix(perfdata_complete_header(stored.stream), "cannot read %s",
				 stored.stream->name));
	if (stored.stream && perfdata_holds_counts(stored.stream))
		return write_counts(settings, stored.stream);
	settings->style.replay.filter = &settings->style.filter;
	return stored.stream ? script_write_stream(stored.stream, &settings->style, stdout)
			     : script_write_rows(stored.profile, &settings->style, stdout);
}

static struct error *run(struct invocation *call)
{
	struct script_settings settings = { 0 };
	struct error *err = options_parse(&script_command, call, &settings);

	if (!err && !call->finished)
		err = check_settings(&settings) ?: script(&settings, call);
	filter_free(&settings.style.filter);
	return err;
}

const struct command script_command = {
	.name = "script",
	.summary = "print a recording's samples, one by one",
	.description =
		"Prints each sample of a perf.data in order of time, as `perf script` does; from a pipe, as "
		"they arrive. For an aggregate file it prints each row once, with the sum of its periods.\n\n"
		"The fields are comm, tid, pid, time, cpu, event, period, ip, sym, symoff, dso, addr, trace, "
		"cgroup, srcline, weight, data_src, brstack and brstacksym.\n\n"
		"  tally script -i perf.data -F +pid,-dso\n"
		"  tally script | stackcollapse-perf.pl\n"
		"  tally record -e 'sched:*' -a -o - | tally script -i - --json",
	.options = options,
	.run = run,
};
