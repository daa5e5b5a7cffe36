/* The sort keys of branches and of memory accesses. model/sort_key.h finds them with its own. */
#pragma once

#include "model/sort_key.h"

/* Ends with one that has no name. */
extern const struct sort_key hardware_keys[];
