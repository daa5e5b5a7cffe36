/* What the pprof writer and reader share: the field numbers of profile.proto, and tally's comments. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "model/profile.h"

/* It rises only for a change that an older reader would get wrong. */
#define PPROF_VERSION 1
#define PPROF_VERSION_COMMENT "# tally format "

enum pprof_profile_field {
	PPROF_SAMPLE_TYPE = 1,
	PPROF_SAMPLE,
	PPROF_MAPPING,
	PPROF_LOCATION,
	PPROF_FUNCTION,
	PPROF_STRING,
	PPROF_TIME = 9,
	PPROF_DURATION,
	PPROF_PERIOD_TYPE,
	PPROF_PERIOD,
	PPROF_COMMENT,
	PPROF_DEFAULT_SAMPLE_TYPE,
	PPROF_FIELD_END
};

/* The fields of the messages within. Those numbered TALLY_FIELD are tally's own, which others skip. */
enum {
	TALLY_FIELD = 2000,

	VALUE_TYPE_NAME = 1,
	VALUE_TYPE_UNIT,

	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL,

	SAMPLE_LABEL_KEY = 1,
	SAMPLE_LABEL_TEXT,
	SAMPLE_LABEL_NUMBER,
	SAMPLE_LABEL_UNIT,

	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_FILE_OFFSET,
	MAPPING_PATH,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_CPUMODE = TALLY_FIELD,

	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE,

	LINE_FUNCTION = 1,
	LINE_NUMBER,

	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYSTEM_NAME,
	FUNCTION_SOURCE,
	FUNCTION_START = TALLY_FIELD,
};

/* Appends the comments that follow the version: the header, and each event's attr and books. */
void pprof_comments_format(const struct profile *profile, strvec *out);
/* Takes in one of those, once the events exist. One that it does not know is from a later release. */
void pprof_comment_parse(struct profile *profile, const char *comment);
