/* Rows for the files that commands read. */
#pragma once

#include "cli/options.h"

/* A `const char *` that names a file or a folder, which must be readable. */
#define OPT_READABLE(letter, name, field, value, help) \
	OPT_CALLBACK(letter, name, field, value, input_parse_readable, help)
struct error *input_parse_readable(void *field, const char *value, bool negated);

#define OPT_RECORDING(field) OPT_STRING('i', "input", field, "FILE", "the recording, or - for standard input")
#define OPT_FORCE(field) OPT_FLAG('f', "force", field, "read a file that belongs to another user")
#define OPT_KALLSYMS(field) OPT_READABLE(0, "kallsyms", field, "FILE", "name kernel code from this file")
