/* An annotation as `perf annotate --stdio` lays it out. */
#pragma once

#include "model/annotation.h"

/* As in perf. */
#define WARM_SHARE 0.5
#define HOT_SHARE 5.0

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
/*
 * Parts of that, escaped: an instruction, after its bytes if `raw`; and a line's text, with spaces for tabs.
 */
void annotation_text_add_code(const struct annotation *function, const struct instruction *instruction,
			      bool raw, struct strbuf *out);
void annotation_text_add_source(const char *text, struct strbuf *out);
