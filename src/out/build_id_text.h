/* Build-ids with their paths, in perf's lines. */
#pragma once

#include <stdio.h>

#include "sym/build_id.h"

/* The id is padded to `width`. */
void build_id_print(const struct build_id *id, int width, const char *path, FILE *out);
