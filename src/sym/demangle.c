#include "sym/demangle.h"

#include <setjmp.h>

#include "base/mem.h"
#include "base/strbuf.h"
#include "base/text.h"

/* Last, since it defines ARRAY_SIZE too. */
#include <libiberty/demangle.h>

/*
 * libiberty refuses C++ names over 1 KB unless its limit is lifted, and then takes about 100 bytes of stack
 * for each byte of the name.
 */
enum {
	MANGLED_LIMIT = 16 << 10,
	READABLE_LIMIT = 256 << 10,
};

struct output {
	struct strbuf text;
	jmp_buf too_long;
};

/* Back-references let a short name stand for an endless one. libiberty holds no heap memory as it prints. */
static void add_piece(const char *piece, size_t length, void *context)
{
	struct output *output = context;

	if (output->text.length + length > READABLE_LIMIT)
		longjmp(output->too_long, 1);
	strbuf_add_bytes(&output->text, piece, length);
}

static bool print(const char *name, struct output *output)
{
	if (setjmp(output->too_long))
		return false;
	/* Rust goes first: its legacy names are also valid C++, but keep their escapes and hash that way. */
	if (rust_demangle_callback(name, 0, add_piece, output))
		return true;
	strbuf_truncate(&output->text, 0);
	return cplus_demangle_v3_callback(name, DMGL_NO_RECURSE_LIMIT, add_piece, output);
}

char *demangle(const char *name)
{
	size_t length = strcspn(name, "@"); /* "@plt" and versions stay as they are */

	if ((!text_after(name, "_Z") && !text_after(name, "_R")) || length > MANGLED_LIMIT)
		return NULL;
	AUTO_FREE char *bare = mem_string_n(name, length);
	struct output output = { 0 };

	if (!print(bare, &output)) {
		strbuf_free(&output.text);
		return NULL;
	}
	strbuf_add(&output.text, name + length);
	return strbuf_take(&output.text);
}

u32 demangle_function(struct profile *profile, struct map *known, const char *name, u64 start)
{
	struct map_entry *entry = map_insert(known, (uintptr_t)name);

	if (!entry->number || profile->functions.items[entry->number].start != start) {
		AUTO_FREE char *readable = name ? demangle(name) : NULL;

		entry->number = profile_function(profile, readable, name, start);
	}
	return entry->number;
}
