/* Folded stacks, as flame-graph tools read them: "comm;outermost;...;leaf SAMPLES". */
#pragma once

#include "model/profile.h"

/* One event's stacks, in order of name. The caller checks `out` for errors. */
void folded_write(const struct profile *profile, u32 event, FILE *out);
