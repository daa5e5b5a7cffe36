/* The folder of a history, and the names of its files. See docs/file-format.md. */
#pragma once

#include "base/vec.h"

#define HISTORY_FOLDER "history"
#define HISTORY_SYSTEM_BASE "/var/lib/tally"

/* What a file's name says, in whole milliseconds but counted in ns. */
struct history_file {
	u64 start; /* since 1970 */
	u64 duration;
	u64 tick; /* its end, by a clock of the history's own, which only goes forward and never jumps */
};

typedef VEC(struct history_file) history_files;

/* Root's, or one in the user's home. For the caller to free; NULL for a user without a home. */
char *history_default_base(void);
/* For the caller to free. */
char *history_file_name(const struct history_file *file);
/* Replaces `out` by the files that have such names, as they were written. False with errno set. */
bool history_folder_list(int folder_fd, history_files *out);

static inline u64 history_file_end(const struct history_file *file)
{
	return file->start + file->duration;
}
