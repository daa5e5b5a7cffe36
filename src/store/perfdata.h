/*
 * Reads perf.data in file, pipe and directory form: its header, then its records as they were written.
 * store/replay.h builds on this to give samples in order of time.
 */
#pragma once

#include "store/perfdata_header.h"
#include "store/perfdata_source.h"

enum {
	PERFDATA_MAGIC_SIZE = sizeof(u64)
};

struct perfdata {
	struct perfdata_header header; /* in pipe form, it grows as the records are read */
	char *name;		       /* for messages */
	char *kallsyms;		       /* the path of the copy that `perf record --kcore` keeps, or NULL */
	bool is_pipe;		       /* in pipe form, even if it was saved to a file */
	u64 counts[PERFDATA_TYPE_END]; /* of the records read so far, by type */

	VEC(struct perfdata_source) sources; /* several in directory form */
	size_t current;
	bool is_unfinished; /* its writer never came back to the header */
	bool lacks_features;
	VEC(struct perfdata_record) read_ahead; /* each with a copy of its bytes */
	size_t read_ahead_given;
	u8 moved_record[2 * sizeof(u64)];
};

bool perfdata_has_magic(const char magic[static PERFDATA_MAGIC_SIZE]);
/*
 * For store/load.h, which opens recordings. Takes `fd` over, from which `magic` has been read. `folder` is
 * the path of a recording in directory form, or NULL.
 */
MUST_CHECK struct error *perfdata_open(int fd, const char *magic, const char *name, const char *folder,
				       struct perfdata **out);
void perfdata_close(struct perfdata *file);
DEFINE_AUTO(struct perfdata, perfdata_close)

/*
 * Sets `out->bytes` to NULL at the end. A recording that was cut ends at its last whole record, with a note.
 */
MUST_CHECK struct error *perfdata_next(struct perfdata *file, struct perfdata_record *out);
/* What follows the record's header. */
struct cursor perfdata_body(const struct perfdata *file, const struct perfdata_record *record);
/* In pipe form, reads ahead until the header is whole. perfdata_next() still gives every record. */
MUST_CHECK struct error *perfdata_complete_header(struct perfdata *file);
/* Whether it is from `stat record`. The header must be whole. */
bool perfdata_holds_counts(const struct perfdata *file);
/* Reads a pipe to its end, so that its writer meets no SIGPIPE. */
MUST_CHECK struct error *perfdata_drain(struct perfdata *file);
/* As in perf, less "PERF_RECORD_"; NULL for an unknown type. */
const char *perfdata_type_name(u32 type);
