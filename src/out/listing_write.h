/* Writes the annotations of a profile's functions, hottest first. */
#pragma once

#include "model/report_layout.h"
#include "out/annotation_text.h"
#include "sym/annotator.h"

enum listing_format {
	LISTING_TEXT,
	LISTING_JSON,
	LISTING_HTML,
};

struct listing_plan {
	enum listing_format format;
	enum choice group; /* whether events stand side by side in text */
	double least_share;
	bool skip_missing; /* say nothing of functions whose code is not found */
	const char *title; /* of the recording */
	struct annotation_style style;
};

/* Code that is missing is an error only if no other was shown. */
MUST_CHECK struct error *listing_write(const struct profile *profile, struct annotator *annotator,
				       const struct listing_plan *plan, FILE *out);
