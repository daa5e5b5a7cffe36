/* What several modules read of /proc. */
#pragma once

#include "target/target.h"

/* Appends the entries of a folder that are numbers, in the kernel's order. */
void proc_list_ids(const char *path, id_list *out);
/* Appends the fields of a task's `stat` that follow its name. False if it has gone. */
bool proc_read_stat(pid_t id, bool whole_process, strvec *out);
/* Whether tally sees every task, and by the kernel's own ids. False if /proc does not say. */
bool proc_in_initial_pid_namespace(void);
