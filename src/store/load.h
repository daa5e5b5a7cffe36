/* Opens a recording of either kind, which it tells apart by content. */
#pragma once

#include "model/filter.h"
#include "store/perfdata.h"
#include "sym/machine_code.h"

#define DEFAULT_RECORDING "tally.data"

/* What to read when the user names nothing: tally.data, else perf.data if that exists. */
const char *load_default_path(void);

/* load_stored() sets one of the two. */
struct stored {
	struct profile *profile; /* of an aggregate file */
	struct perfdata *stream; /* whose records are still to be read */
};

void stored_free(struct stored *stored);
/*
 * "-" is standard input. As in perf, a file that belongs to neither this user nor root is refused unless
 * `force` is set. Errors name the file.
 */
MUST_CHECK struct error *load_stored(const char *path, bool force, struct stored *out);
/* Gives a stream a profile with its events and its header, but no rows. Its records can still be read. */
MUST_CHECK struct error *load_description(struct stored *stored);
/* Adds the code that a stream has brought, once its records have been read. */
void load_code_search(const struct stored *stored, struct code_search *search);
/* As load_stored(), and adds a stream up. `filter`, or NULL, is as in struct replay_options. */
MUST_CHECK struct error *load_profile(const char *path, bool force, const struct filter *filter,
				      struct profile **out);

/* Two parts of load_stored(), for files that are found another way. Their errors do not name the file. */
MUST_CHECK struct error *load_check_owner(uid_t owner);
MUST_CHECK struct error *load_pprof(int fd, struct profile **out);
