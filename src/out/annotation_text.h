/* An annotation as `perf annotate --stdio` lays it out. */
#pragma once

#include "model/annotation.h"

struct annotation_style {
	enum share_kind shares;
	bool show_samples, show_period; /* in place of shares */
	bool source;			/* source lines between the instructions */
	bool print_lines;		/* a summary by line, and the place of each hot instruction */
	bool full_paths;
	bool raw; /* each instruction's bytes */
	bool colour;
};

/* Appends a function that has instructions. */
void annotation_text_add(const struct listing *listing, const struct annotation *function,
			 const struct annotation_style *style, struct strbuf *out);
