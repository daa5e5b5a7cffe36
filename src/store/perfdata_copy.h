/* Writes a recording out again as it is read, in file or pipe form, with records and build-ids added. */
#pragma once

#include "store/perfdata.h"
#include "store/perfdata_writer.h"

/* Set the first two, and leave the rest zero. */
struct perfdata_copy {
	struct perfdata *from;
	struct perfdata_destination to;

	struct perfdata_writer *writer;
	struct perfdata_header header; /* borrows from the original all but its build-ids */
	struct intern listed;	       /* their cpumodes and paths */
	size_t copied_ids;
	VEC(struct perfdata_section) traces; /* where the AUXTRACE records are */
};

/* Takes each of perf's own records, and copies those that the writer does not make itself. */
MUST_CHECK struct error *perfdata_copy_own_record(struct perfdata_copy *copy,
						  const struct perfdata_record *record);
MUST_CHECK struct error *perfdata_copy_write(struct perfdata_copy *copy, const void *records, size_t size);
/* Adds to the table of build-ids, unless that has the path. */
MUST_CHECK struct error *perfdata_copy_list(struct perfdata_copy *copy,
					    const struct perfdata_build_id *entry);
MUST_CHECK struct error *perfdata_copy_finish(struct perfdata_copy *copy);
void perfdata_copy_free(struct perfdata_copy *copy);
