#include "cli/input_options.h"
#include "store/inject.h"

#include <signal.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/filter_options.h"
#include "cmd/commands.h"
#include "live/perfdata_output.h"
#include "store/pprof.h"

struct inject_settings {
	const char *input, *output;
	bool force;
	strvec known;
	struct inject_options inject;
};

#define NO_TRACES "inject copies a hardware trace as it is. report and script decode Arm SPE."
#define KERNEL_BY_ID "The kernel's build-id comes from the recording, or from the running kernel."

#define OPTION_SETTINGS struct inject_settings
static const struct option options[] = {
	OPT_STRING('i', "input", input, "FILE", "the recording (standard input)"),
	OPT_STRING('o', "output", output, "FILE", "where the copy goes (standard output)"),
	OPT_FLAG('j', "jit", inject.jit, "write an ELF file for each function in a jitdump, and map it"),
	OPT_SELECT('b', "build-ids", inject.ids, INJECT_HIT_IN_TABLE,
		   "add the build-ids of the files that samples lie in"),
	OPT_SELECT(0, "buildid-all", inject.ids, INJECT_ALL_IN_TABLE, "add those of all mapped files"),
	OPT_SELECT('B', "mmap2-buildids", inject.ids, INJECT_HIT_IN_MAPPINGS,
		   "put build-ids in the mappings, and drop unused mappings"),
	OPT_SELECT(0, "mmap2-buildid-all", inject.ids, INJECT_ALL_IN_MAPPINGS,
		   "put build-ids in all mappings"),
	OPT_CALLBACK(0, "known-build-ids", known, "ID PATH,...", filter_parse_names,
		     "the build-ids to use for these paths; or file://LIST"),
	OPT_READABLE(0, "symfs", inject.symfs, "DIR",
		     "look for files under this folder, such as a container's root"),
	OPT_FORCE(force),
	OPT_VERBOSITY,
	OPT_REFUSED('s', "sched-stat", "Use `tally record --off-cpu`."),
	OPT_REFUSED(0, "itrace", NO_TRACES),
	OPT_REFUSED(0, "strip", NO_TRACES),
	OPT_REFUSED(0, "vm-time-correlation", NO_TRACES),
	OPT_REFUSED('k', "vmlinux", KERNEL_BY_ID),
	OPT_REFUSED(0, "ignore-vmlinux", KERNEL_BY_ID),
	OPT_REFUSED(0, "kallsyms", KERNEL_BY_ID),
	OPT_REFUSED(0, "guest-data", NULL),
	OPT_REFUSED(0, "guestmount", NULL),
	OPT_END,
};

static void settings_free(struct inject_settings *settings)
{
	strvec_free(&settings->known);
	build_id_list_free(&settings->inject.known);
}

/* A line of buildid-list's is one. */
static struct error *parse_known(char *item, build_id_list *out)
{
	char *text = text_trim(item);
	size_t length = strcspn(text, " \t");
	AUTO_FREE char *hex = mem_string_n(text, length);
	const struct build_id id = build_id_parse(hex);

	if (!id.size || length >= BUILD_ID_TEXT_SIZE || !text[length])
		return error_new(
			EINVAL, "--known-build-ids: '%s' is not a build-id in hex, a space and a path", text);
	vec_push(out, (struct perfdata_build_id){ .path = mem_string(text_trim(text + length)), .id = id });
	return NULL;
}

/* So that a script that runs inject works after either kind of recording. */
static struct error *copy_profile(const struct profile *profile, struct perfdata_destination to)
{
	AUTO_STRBUF struct strbuf bytes = { 0 };

	log_note("an aggregate recording has its JIT names and build-ids already, so nothing is added");
	pprof_encode(profile, PPROF_SMALL, &bytes);
	return file_write_all(to.fd, bytes.text, bytes.length)
		       ? NULL
		       : error_system(errno, "cannot write %s", to.name);
}

static struct error *write_copy(const struct stored *stored, struct perfdata_output *output,
				struct inject_options how)
{
	AUTO_FREE char *folder = mem_format("%s.jit", output->file.real_path ?: DEFAULT_RECORDING);

	how.jit_folder = folder;
	TRY(perfdata_output_create(output));
	TRY(stored->stream ? inject_run(stored->stream, output->to, &how)
			   : copy_profile(stored->profile, output->to));
	/* Network file systems report a full disk only now. */
	return close(MOVE_FD(output->to.fd)) ? error_system(errno, "cannot write %s", output->to.name) : NULL;
}

static struct error *run(struct invocation *call)
{
	AUTO_VALUE(settings_free) struct inject_settings settings = { .input = "-", .output = "-" };
	AUTO_VALUE(perfdata_output_close) struct perfdata_output output = { 0 };
	AUTO_VALUE(stored_free) struct stored stored = { 0 };

	TRY(options_parse(&inject_command, call, &settings));
	if (call->finished)
		return NULL;
	if (text_equal(settings.input, "-") && isatty(STDIN_FILENO))
		return error_remedy(error_new(EINVAL, "inject reads standard input, which is the terminal"),
				    "Name a recording with -i.");
	vec_for_each(item, &settings.known)
		TRY(parse_known(*item, &settings.inject.known));
	TRY(load_stored(settings.input, settings.force, &stored));
	TRY(perfdata_output_open(&output, settings.output));
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_IGN);
	struct error *err = write_copy(&stored, &output, settings.inject);

	if (err)
		perfdata_output_undo(&output);
	return err;
}

const struct command inject_command = {
	.name = "inject",
	.summary = "copy a perf.data, adding JIT code and build-ids",
	.description = "Makes a stream fit to be read later or elsewhere, by tally or by perf. An aggregate "
		       "recording needs no such step.\n\n"
		       "  tally record -k mono -g -- node --perf-prof app.js\n"
		       "  tally inject --jit -i tally.data -o jitted.data",
	.options = options,
	.run = run,
};
