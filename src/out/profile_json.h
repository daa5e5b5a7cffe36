/* A whole profile as one JSON document, which docs/flame-graphs.md describes. */
#pragma once

#include "model/profile.h"

/* The caller checks `out` for errors. */
void profile_json_write(const struct profile *profile, FILE *out);
