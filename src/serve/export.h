/* Makes a profile fit to leave over HTTP. */
#pragma once

#include "model/filter.h"

/*
 * The part of `whole` that the filter takes, for the caller to free; `whole` loses the rest. It names nothing
 * else, and holds no address that would undo the randomisation of the kernel's or a process's layout.
 */
struct profile *export_profile(struct profile *whole, const struct filter *filter);
