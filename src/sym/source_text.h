/* The text of source lines. Each file is read once. */
#pragma once

#include "base/intern.h"
#include "base/strbuf.h"
#include "sym/elf_file.h"

/* Zero means the default. The strings are borrowed. */
struct source_paths {
	const char *symfs;
	const char *prefix; /* put before each whole path... */
	int strip;	    /* ...once this many of its folders are removed */
};

/* Set `paths`; the rest starts as zero. */
struct source_texts {
	struct source_paths paths;
	struct intern names;
	VEC(struct source_file) files; /* by name */
};

struct source_file {
	struct strbuf text;
	VEC(u32) starts; /* of each line in `text` */
	time_t written;
};

/* NULL if there is no such file or line. Sets `*is_newer` if the file was written after `code`. */
const char *source_texts_line(struct source_texts *texts, const char *path, u32 number,
			      const struct elf_file *code, bool *is_newer);
void source_texts_free(struct source_texts *texts);
