/* Adds one profile to another. */
#pragma once

#include "model/profile.h"

/*
 * Adds the rows, branches and books of `from` to those of the events with the same names, which it adds if
 * need be. Only the frames that the rows use are copied. The durations add up, the earlier start stands, and
 * `into` gets the facts of the header that it lacks.
 */
void profile_merge(struct profile *into, const struct profile *from);
