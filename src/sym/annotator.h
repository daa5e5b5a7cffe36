/* Fills annotations with their instructions, the names that those refer to, and their source lines. */
#pragma once

#include "base/error.h"
#include "model/annotation.h"
#include "sym/machine_code.h"
#include "sym/source_text.h"

struct annotator_options {
	struct code_search code;
	struct source_paths sources;
	bool intel_syntax;
	bool mangled; /* the names of targets */
	bool lines;   /* each instruction's file and line... */
	bool texts;   /* ...and that line's text */
};

struct annotator;

/* It keeps the files that it has used open. `profile` is borrowed. */
MUST_CHECK struct error *annotator_new(const struct profile *profile, const struct annotator_options *options,
				       struct annotator **out);
void annotator_free(struct annotator *annotator);
DEFINE_AUTO(struct annotator, annotator_free)

/*
 * Gives each of these empty annotations its instructions, or sets its `missing`. A call costs two passes over
 * the symbols of each file, so ask for many at once.
 */
void annotator_fill(struct annotator *annotator, struct annotation *functions, size_t count);
