#include "cli/input_options.h"
#include "cli/output.h"
#include "cmd/stat_display.h"
#include "store/load.h"

struct report_settings {
	const char *input;
	bool force;
	struct stat_view view;
	struct stat_display display;
};

#define OPTION_SETTINGS struct report_settings
static const struct option options[] = {
	OPT_STRING('i', "input", input, "FILE", "read this file, or with - standard input"),
	OPT_FORCE(force),
	OPT_INCLUDE(view, stat_view_rows),
	OPT_INCLUDE(display, stat_display_rows),
	OPT_REFUSED(0, "per-thread", "A recording's threads are added up."),
	OPT_END,
};

const struct command stat_report_command = {
	.name = "stat report",
	.summary = "print such a file, in any view",
	.options = options,
};

static struct error *replay(struct perfdata *file, struct stat_view view, struct stat_display *display)
{
	AUTO_VALUE(counts_reader_free) struct counts_reader reader = { .file = file };
	AUTO_FREE char *command_line = perfdata_command_line(&file->header);
	AUTO_FREE char *subject = mem_format("'%s'", file->is_pipe   ? "pipe"
						     : *command_line ? command_line
								     : file->name);
	struct stat_output output = stat_display_output(display);

	display->style.subject = subject;
	TRY(stat_display_open(display));
	return stat_replay(&reader, view, &output);
}

struct error *stat_report(struct invocation *call, struct stat_view view, struct stat_display *display)
{
	struct report_settings settings = { .view = view, .display = *display };
	AUTO_VALUE(stored_free) struct stored stored = { 0 };

	TRY(options_parse_more(&stat_report_command, call, &settings));
	if (call->finished)
		return NULL;
	*display = settings.display;
	const char *path = settings.input ?: load_default_path();

	if (display->path)
		TRY(output_check_spares(display->path, path));
	TRY(load_stored(path, settings.force, &stored));
	if (!stored.stream)
		return error_remedy(error_new(EINVAL, "%s holds samples, not counts", path),
				    "`tally report` reads it.");
	return replay(stored.stream, settings.view, display);
}
