#include "out/script.h"

#include "base/file.h"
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
#define REFUSED(name) OPT_REFUSED(0, name, NULL)
#define NO_SCRIPTS "Read the output of --json in your script."

#define OPTION_SETTINGS struct script_settings
static const struct option options[] = {
	OPT_STRING('i', "input", input, "FILE", "the recording, or - for standard input"),
	OPT_INCLUDE(history, history_option_rows),
	OPT_FLAG('f', "force", force, "read a file that belongs to another user"),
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
	OPT_CALLBACK(0, "pid", style.filter.pids, "PID,...", filter_parse_ids, "only these processes"),
	OPT_CALLBACK(0, "tid", style.filter.tids, "TID,...", filter_parse_ids, "only these threads"),
	OPT_CALLBACK(0, "cgroup", style.filter.cgroups, "PATH,...", filter_parse_names,
		     "only these cgroups and those below them"),
	OPT_CALLBACK(0, "container", style.filter.containers, "NAME,...", filter_parse_names,
		     "only these containers"),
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
	OPT_STRING(0, "symfs", style.replay.symfs, "FOLDER",
		   "look for binaries and debug files under this folder"),
	OPT_STRING(0, "kallsyms", style.replay.kallsyms, "FILE", "name kernel code from this file"),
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
	REFUSED("addr-range"),
	REFUSED("addr2line"),
	REFUSED("call-ret-trace"),
	REFUSED("call-trace"),
	REFUSED("demangle-kernel"),
	REFUSED("dlarg"),
	REFUSED("full-source-path"),
	REFUSED("graph-function"),
	REFUSED("guest-code"),
	REFUSED("guestkallsyms"),
	REFUSED("guestmodules"),
	REFUSED("guestmount"),
	REFUSED("guestvmlinux"),
	REFUSED("insn-trace"),
	REFUSED("list-dlfilters"),
	REFUSED("max-blocks"),
	REFUSED("per-event-dump"),
	REFUSED("show-kernel-path"),
	REFUSED("show-on-off-events"),
	REFUSED("stitch-lbr"),
	REFUSED("stop-bt"),
	REFUSED("switch-off"),
	REFUSED("switch-on"),
	REFUSED("xed"),
	OPT_END,
};

static struct error *check_settings(const struct script_settings *settings)
{
	if (settings->style.json && (settings->header || settings->header_only || settings->dump))
		return error_new(EINVAL, "--header and -D are for text, not for --json");
	TRY(file_check_readable(settings->style.replay.symfs));
	return file_check_readable(settings->style.replay.kallsyms);
}

static struct error *write_counts(const struct script_settings *settings, struct perfdata *file)
{
	const struct script_style *style = &settings->style;
	const struct filter *filter = &style->filter;

	if (style->json || script_fields_named(&style->fields) || style->replay.times || filter->cpus.count ||
	    filter->pids.count || filter->tids.count || filter->comms.count || filter->cgroups.count ||
	    filter->containers.count)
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
	settings->style.replay.cpus = &settings->style.filter.cpus;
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
		"they "
		"arrive. For an aggregate file it prints each row once, with the sum of its periods.\n\n"
		"The fields are comm, tid, pid, time, cpu, event, period, ip, sym, symoff, dso, addr, trace, "
		"cgroup, srcline, weight, data_src, brstack and brstacksym.\n\n"
		"  tally script -i perf.data -F +pid,-dso\n"
		"  tally script | stackcollapse-perf.pl\n"
		"  tally record -e 'sched:*' -a -o - | tally script -i - --json",
	.options = options,
	.run = run,
};
