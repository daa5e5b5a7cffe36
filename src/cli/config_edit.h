/* Changes a configuration file. */
#pragma once

#include "base/error.h"

/* Sets one key in a file, and leaves every other byte of it as it is. */
MUST_CHECK struct error *config_set(const char *path, const char *key, const char *value);
