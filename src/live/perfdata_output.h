/* Where a command writes a perf.data: a file, which takes the place of an earlier one, or a pipe. */
#pragma once

#include "live/record_file.h"
#include "store/perfdata_writer.h"

/* All zero is one that is not open. */
struct perfdata_output {
	struct record_file file;
	struct perfdata_destination to;
};

/*
 * Checks that `path`, which is borrowed, can be written, and changes no file yet. "-" takes standard output
 * over, and leaves standard error in its place for a launched command.
 */
MUST_CHECK struct error *perfdata_output_open(struct perfdata_output *output, const char *path);
/* Puts an empty file in place. `to` is then ready for a writer. */
MUST_CHECK struct error *perfdata_output_create(struct perfdata_output *output);
/* After a failure: removes the file, and puts the earlier one back. */
void perfdata_output_undo(struct perfdata_output *output);
void perfdata_output_close(struct perfdata_output *output);
