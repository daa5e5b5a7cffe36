/* The build-ids of a recording of either kind. */
#pragma once

#include "store/load.h"

/* Has no `cpumode`; an id of size 0 is unknown. */
typedef VEC(struct perfdata_build_id) build_id_list;

/* With `only_hit`, or if a stream has no table, it reads the records for the files that samples lie in. */
MUST_CHECK struct error *build_id_list_read(struct stored *stored, bool only_hit, build_id_list *out);
void build_id_list_free(build_id_list *list);
