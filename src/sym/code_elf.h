/* Wraps one generated function (JIT or BPF) in an ELF file, so that any tool can show its code and lines. */
#pragma once

#include "base/strbuf.h"
#include "sym/cache.h"
#include "sym/place.h"

/* Where the code is in the file, and also its address there. */
enum {
	CODE_ELF_START = 0x100
};

struct code_line {
	u32 offset; /* in the function; the line holds from here on */
	u32 line;
	u32 file; /* in `files` */
};

/* All zero is an empty one. */
struct code {
	char *name;
	char *alias; /* a second name that the kernel has for it, or NULL */
	struct strbuf bytes;
	VEC(struct code_line) lines; /* in order of offset */
	strvec files;
	struct strbuf texts; /* of lines, where the code came with them */
	struct strbuf eh_frame,
		eh_frame_hdr; /* made to follow the code in this order, from a multiple of 8 */
	u64 mapped_rules;     /* how much of those two follows it in memory as well */
};

void code_add_line(struct code *code, u32 offset, const char *file, u32 line);
void code_add_text(struct code *code, const char *file, u32 line, const char *text);
bool code_is_named(const struct code *code, const char *name);
void code_free(struct code *code);
#define AUTO_CODE AUTO_VALUE(code_free)

/* Appends the file to the empty `out`. Its build-id comes from its contents. */
struct build_id code_elf_write(const struct code *code, struct strbuf *out);
void code_elf_store(const struct strbuf *image, struct cache *cache);
/* Points a named place at its function's file. */
void code_elf_refer(struct place *place, const struct build_id *id);

/* The texts of source lines that such a file holds. All zero is none. */
struct code_texts {
	char *bytes;
	struct map by_line;
};

void code_texts_read(const struct elf_file *file, struct code_texts *out);
/* NULL if it is not there. */
const char *code_texts_find(const struct code_texts *texts, const char *file, u32 line);
void code_texts_free(struct code_texts *texts);
