/* Copies a perf.data, and adds build-ids and the mappings of JIT code. */
#pragma once

#include "store/build_id_list.h"
#include "store/perfdata_writer.h"

enum inject_ids {
	INJECT_NO_IDS,
	INJECT_HIT_IN_TABLE, /* of the files that samples lie in */
	INJECT_ALL_IN_TABLE,
	INJECT_HIT_IN_MAPPINGS, /* and the other mappings of code are dropped */
	INJECT_ALL_IN_MAPPINGS,
};

/* Zero means the default. All is borrowed. */
struct inject_options {
	enum inject_ids ids;
	build_id_list known; /* they take the place of whatever would be found for those paths */
	bool jit;
	const char *jit_folder; /* see store/inject_jit.h */
	const char *symfs;
};

MUST_CHECK struct error *inject_run(struct perfdata *from, struct perfdata_destination to,
				    const struct inject_options *options);
