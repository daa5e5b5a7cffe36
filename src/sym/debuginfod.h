/* Fetches files from the servers in DEBUGINFOD_URLS, into libdebuginfod's own cache. */
#pragma once

#include "sym/elf_file.h"

/* All zero to begin with. One thread at a time. */
struct debuginfod {
	u64 resting_until; /* after a failure, so that a dead server is not waited for once a file */
};

enum debuginfod_wanted {
	DEBUGINFOD_DEBUG_FILE,
	DEBUGINFOD_EXECUTABLE,
};

/* NULL if no server is set or none has it. `title` names the file in the progress that is shown. */
struct elf_file *debuginfod_fetch(struct debuginfod *servers, const struct build_id *id,
				  enum debuginfod_wanted wanted, const char *title);
