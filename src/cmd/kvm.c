#include "base/log.h"
#include "cli/input_options.h"
#include "cli/pager.h"
#include "cli/subcommand.h"
#include "cmd/commands.h"
#include "live/exits.h"
#include "live/record_file.h"
#include "out/emit.h"
#include "out/exits_text.h"
#include "out/terminal.h"
#include "store/exits_profile.h"
#include "store/load.h"
#include "store/pprof.h"

#define DEFAULT_FILE DEFAULT_RECORDING ".guest"

enum {
	SAVE_SECONDS = 5
};

struct kvm_settings {
	const char *path;
	struct target_options target;
	struct exits_view view;
	int display_seconds;
	bool force;
	bool text; /* --stdio, which is all there is */
};

#define OPTION_SETTINGS struct kvm_settings
#define OPT_INPUT OPT_STRING('i', "input", path, "FILE", "read this file (default " DEFAULT_FILE ")")
#define OPT_OUTPUT OPT_STRING('o', "output", path, "FILE", "write this file (default " DEFAULT_FILE ")")
#define NO_GUEST_CODE "tally times a guest's exits, and does not sample its code."

static const struct option kvm_options[] = {
	OPT_INPUT,
	OPT_OUTPUT,
	OPT_VERBOSITY,
	OPT_REFUSED(0, "guest", NO_GUEST_CODE),
	OPT_REFUSED(0, "guest-code", NO_GUEST_CODE),
	OPT_REFUSED(0, "guestkallsyms", NO_GUEST_CODE),
	OPT_REFUSED(0, "guestmodules", NO_GUEST_CODE),
	OPT_REFUSED(0, "guestmount", NO_GUEST_CODE),
	OPT_REFUSED(0, "guestvmlinux", NO_GUEST_CODE),
	OPT_REFUSED(0, "host", "Use `tally record`."),
	OPT_END,
};

static const struct option target_options[] = {
	OPT_FLAG('a', "all-cpus", target.all_cpus, "watch every VM, as happens without a command"),
	OPT_LIST('p', "pid", target.pids, "PID,...",
		 "watch the VMs of these processes and their descendants"),
	OPT_VERBOSITY,
	OPT_REFUSED('m', "mmap-pages", "Exits are summed in the kernel, so there is no ring to size."),
	OPT_REFUSED(0, "proc-map-timeout", NULL),
	OPT_END,
};

static const struct option view_options[] = {
	OPT_CHOICE(0, "event", view.kind, "vmexit|mmio|ioport", exit_kind_names,
		   "show exits by reason, or the accesses among them"),
	OPT_INT(0, "vcpu", view.vcpu, "N", -1, "show only this vCPU"),
	OPT_FLAG(0, "per-vcpu", view.per_vcpu, "show a table for each vCPU of each VM"),
	OPT_CHOICE('k', "key", view.sort_key, "KEY", exit_sort_keys,
		   "sort by sample (the default), time, max_t, min_t, mean_t or ev_name"),
	OPT_FLAG(0, "stdio", text, "print text, as tally always does here"),
	OPT_END,
};

static const struct option record_options[] = { OPT_ROWS(target_options), OPT_OUTPUT, OPT_END };

static const struct option report_options[] = {
	OPT_ROWS(view_options),
	OPT_INPUT,
	OPT_STRING('p', "pid", view.pids, "PID,...", "show only the VMs of these processes"),
	OPT_FORCE(force),
	OPT_END,
};

static const struct option live_options[] = {
	OPT_ROWS(target_options),
	OPT_ROWS(view_options),
	OPT_INT('d', "display", display_seconds, "SECONDS", 1,
		"show the exits of each period of this length (default 1)"),
	OPT_REFUSED(0, "duration", "Single exits do not leave the kernel; see the column Max Time."),
	OPT_END,
};

static const struct command record_exits = { .name = "kvm stat record",
					     .summary = "sum the exits into a file",
					     .operands = "[-- COMMAND]",
					     .options = record_options,
					     .runs_command = true };
static const struct command report_exits = { .name = "kvm stat report",
					     .summary = "show such a file",
					     .options = report_options };
static const struct command live_exits = { .name = "kvm stat live",
					   .summary = "show the exits as they happen",
					   .operands = "[-- COMMAND]",
					   .options = live_options,
					   .runs_command = true };
static const struct command *const subcommands[] = { &record_exits, &report_exits, &live_exits, NULL };

static struct error *save(void *file, struct exits *exits, bool last)
{
	AUTO(profile_free) struct profile *profile = exits_to_profile(exits);
	AUTO_STRBUF struct strbuf bytes = { 0 };

	pprof_encode(profile, PPROF_SMALL, &bytes);
	TRY(record_file_write(file, bytes.text, bytes.length));
	if (last)
		log_note("%llu exits; wrote %s", profile->events.items[EXIT_VMEXIT].samples,
			 ((struct record_file *)file)->path);
	return NULL;
}

static struct error *show(void *view, struct exits *exits, bool last)
{
	AUTO_STRBUF struct strbuf text = { 0 };

	strbuf_add(&text, isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "");
	exits_print(exits, view, &text);
	exits_free(exits);
	return emit_refresh(&text);
}

static struct error *watch(struct kvm_settings *settings, struct invocation *call, bool live)
{
	AUTO_VALUE(target_free) struct target target = { 0 };
	AUTO_VALUE(record_file_close) struct record_file file = { 0 };
	struct exits_plan plan = { &target, call->words, settings->display_seconds, show, &settings->view };

	TRY(target_resolve(&settings->target, call->words[0], &target));
	if (!live) {
		TRY(record_file_open(&file, settings->path));
		plan = (struct exits_plan){ &target, call->words, SAVE_SECONDS, save, &file };
	}
	return exits_run(&plan, &call->exit_status);
}

static struct error *report(const struct kvm_settings *settings, struct invocation *call)
{
	AUTO(profile_free) struct profile *profile = NULL;
	AUTO_VALUE(exits_free) struct exits exits = { 0 };
	AUTO_STRBUF struct strbuf text = { 0 };

	if (settings->view.pids && settings->view.pids[strspn(settings->view.pids, "0123456789, ")])
		return error_new(EINVAL, "--pid: '%s' is not a list of process ids", settings->view.pids);
	struct error *err = load_profile(settings->path, settings->force, NULL, &profile);

	if (err)
		return err->code == ENOENT ? error_remedy(err, "Make one with `tally kvm stat record`.")
					   : err;
	TRY(error_prefix(exits_from_profile(profile, &exits), "cannot read %s", settings->path));
	exits_print(&exits, &settings->view, &text);
	pager_start(call);
	fputs(strbuf_text(&text), stdout);
	return NULL;
}

static void free_settings(struct kvm_settings *settings)
{
	target_options_free(&settings->target);
}

static struct error *run(struct invocation *call)
{
	AUTO_VALUE(free_settings)
	struct kvm_settings settings = { .path = DEFAULT_FILE, .view.vcpu = -1, .display_seconds = 1 };
	const struct command *chosen = NULL;

	TRY(subcommand_parse(&kvm_command, call, &settings, &chosen));
	if (call->finished)
		return NULL;
	return chosen == &report_exits ? report(&settings, call)
				       : watch(&settings, call, chosen == &live_exits);
}

const struct command kvm_command = {
	.name = "kvm",
	.summary = "count and time the exits of KVM guests",
	.operands = "stat record|report|live [OPTIONS]",
	.options = kvm_options,
	.subcommands = subcommands,
	.runs_command = true,
	.run = run,
};
