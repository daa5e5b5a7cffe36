/* What `stat` and `stat report` share: the options that choose a view and a format, and the printing. */
#pragma once

#include "cli/options.h"
#include "live/stat_file.h"
#include "out/stat_print.h"

struct stat_display {
	struct stat_style style;
	const char *path;
	int fd;
	bool append;

	FILE *file;
	struct stat_printer *printer;
};

#define STAT_DISPLAY_DEFAULTS                       \
	{                                           \
		.style.big_numbers = true, .fd = -1 \
	}

/* For OPT_INCLUDE on a struct stat_view and on a struct stat_display. */
extern const struct option stat_view_rows[], stat_display_rows[];

MUST_CHECK struct error *stat_display_open(struct stat_display *display);
struct stat_output stat_display_output(struct stat_display *display);
void stat_display_close(struct stat_display *display);

extern const struct command stat_report_command;

/* `view` and `display` have the options that came before the word `report`. */
MUST_CHECK struct error *stat_report(struct invocation *call, struct stat_view view,
				     struct stat_display *display);
