/* Fetches files from the servers in DEBUGINFOD_URLS, into libdebuginfod's own cache. Any thread may call it.
 */
#pragma once

#include "sym/elf_file.h"

enum debuginfod_wanted {
	DEBUGINFOD_DEBUG_FILE,
	DEBUGINFOD_EXECUTABLE,
};

/* NULL if no server is set or none has it. `title` names the file in the progress that is shown. */
struct elf_file *debuginfod_fetch(const struct build_id *id, enum debuginfod_wanted wanted,
				  const char *title);
