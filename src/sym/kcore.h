/* A copy of the running kernel's code, patches and all, in the form that perf decodes traces by. */
#pragma once

#include "base/error.h"

/* Makes `folder`, with the files kallsyms, modules and kcore. */
MUST_CHECK struct error *kcore_copy(const char *folder);
/* Whether it can be read at all. */
MUST_CHECK struct error *kcore_check(void);
