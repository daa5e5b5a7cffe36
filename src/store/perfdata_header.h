/* What a perf.data says of itself. A file has it all at the start; a pipe tells it in records. */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"
#include "model/profile.h"
#include "records/record.h"
#include "store/perfdata_format.h"
#include "sym/build_id.h"

struct perfdata_event {
	struct perf_event_attr attr; /* in our byte order; `size` is as recorded */
	VEC(u64) ids;
	char *name;	  /* never NULL: made from the attr until the recording gives one */
	bool is_named;	  /* by the recording */
	u32 leader;	  /* of its group, as an index; its own if it is in none */
	char *group_name; /* of a leader, or NULL */
};

struct perfdata_build_id {
	char *path;
	struct build_id id;
	u16 cpumode; /* PERF_RECORD_MISC_ */
};

/* All zero is an empty one. */
struct perfdata_header {
	VEC(struct perfdata_event) events;
	struct record_formats formats; /* one for each event, and the byte order */
	VEC(struct perfdata_build_id) build_ids;
	struct strbuf features[PERFDATA_FEATURE_BITS]; /* as recorded; `text` is NULL if absent */
	struct tracing *tracing;		       /* NULL without FEATURE_TRACING_DATA */
};

void perfdata_header_free(struct perfdata_header *header);

/* `attr` and `ids` are as recorded. */
MUST_CHECK struct error *perfdata_header_add_event(struct perfdata_header *header, struct cursor attr,
						   struct cursor ids);
/* Add the events first. */
MUST_CHECK struct error *perfdata_header_add_feature(struct perfdata_header *header, u64 feature,
						     const void *bytes, size_t size);
/* Takes what a record has to add, if anything. */
MUST_CHECK struct error *perfdata_header_follow(struct perfdata_header *header, u32 type,
						struct cursor record);

/* Empty if the feature is absent. */
struct cursor perfdata_feature(const struct perfdata_header *header, enum perfdata_feature feature);
/* A feature's next string, or "" if it is malformed. */
const char *perfdata_take_string(struct cursor *cursor);
/* The value of a feature that is one string, or "". */
const char *perfdata_feature_text(const struct perfdata_header *header, enum perfdata_feature feature);
/* Gives a profile the events that it lacks so far, their names and groups, and the lines of --header. */
void perfdata_header_describe(const struct perfdata_header *header, struct profile *profile);
/* The words that made the recording, between spaces. The caller frees it. */
char *perfdata_command_line(const struct perfdata_header *header);
