#include "sym/jitdump_file.h"

#define MAGIC 0x4A695444
#define V8_MARK 0xDEADBEEF /* in the header's padding */
#define FILE_LIMIT (16ULL << 30)

enum {
	HEADER_BYTES = 40,
	PREFIX_BYTES = 16,
	LOAD_BYTES = PREFIX_BYTES + 40, /* before the name */
	MOVE_BYTES = PREFIX_BYTES + 48,
	FLAG_CPU_CLOCK = 1,
	/* V8 adds to each line's address the size of the ELF header that perf once put before the code. */
	V8_LINE_SHIFT = 64,
};

bool jitdump_open(struct jitdump *dump, int fd)
{
	*dump = (struct jitdump){ .window = { .fd = fd, .block = WINDOW_SCAN } };
	struct cursor in = window_view(&dump->window, 0, HEADER_BYTES);
	u32 magic = cursor_u32(&in);

	dump->window.swap = in.swap = magic == __builtin_bswap32(MAGIC);
	cursor_u32(&in); /* the version */
	dump->first_record = cursor_u32(&in);
	cursor_u32(&in); /* the machine */
	dump->is_from_v8 = cursor_u32(&in) == V8_MARK;
	dump->pid = (s32)cursor_u32(&in);
	cursor_u64(&in); /* when it was made, which V8 gives by another clock than its records' */
	dump->has_cpu_clock = cursor_u64(&in) & FLAG_CPU_CLOCK;
	return !in.failed && (magic == MAGIC || in.swap) && dump->first_record >= HEADER_BYTES;
}

static bool read_record(struct jitdump *dump, u64 offset, struct jitdump_record *out)
{
	struct cursor in = window_view(&dump->window, offset, MOVE_BYTES);

	*out = (struct jitdump_record){ .offset = offset, .type = cursor_u32(&in) };
	out->size = cursor_u32(&in);
	out->time = cursor_u64(&in);
	if (out->type == JITDUMP_LOAD || out->type == JITDUMP_MOVE) {
		out->pid = (s32)cursor_u32(&in);
		out->tid = (s32)cursor_u32(&in);
		cursor_u64(&in); /* the vma */
		if (out->type == JITDUMP_MOVE)
			cursor_u64(&in); /* where it was */
		out->address = cursor_u64(&in);
		out->code_size = cursor_u64(&in);
		out->index = cursor_u64(&in);
	} else if (out->type == JITDUMP_LINES) {
		out->address = cursor_u64(&in);
	}
	return !in.failed && out->size >= in.offset && offset < FILE_LIMIT;
}

/* A function's lines and unwind rules come just before it. */
bool jitdump_next(struct jitdump *dump, struct jitdump_walk *walk)
{
	struct jitdump_record *record = &walk->record, lines = { 0 };
	u64 at = record->offset ? record->offset + record->size : dump->first_record, unwinding = 0;

	for (; read_record(dump, at, record); at += record->size) {
		if (record->type == JITDUMP_LINES)
			lines = *record;
		if (record->type == JITDUMP_UNWINDING)
			unwinding = at;
		if (record->type != JITDUMP_LOAD && record->type != JITDUMP_MOVE)
			continue;
		walk->function =
			(struct jitdump_function){ at, lines.address == record->address ? lines.offset : 0,
						   unwinding };
		return true;
	}
	return false;
}

const char *jitdump_function_name(struct jitdump *dump, u64 load)
{
	return window_string(&dump->window, load + LOAD_BYTES);
}

/* What follows the record's prefix. It has failed if there is no such record. */
static struct cursor view_body(struct jitdump *dump, u64 offset)
{
	struct jitdump_record record;
	struct cursor in = window_view(&dump->window, offset,
				       offset && read_record(dump, offset, &record) ? record.size : 0);

	cursor_take(&in, PREFIX_BYTES);
	return in;
}

static void read_lines(struct jitdump *dump, struct cursor in, struct code *code)
{
	u64 start = cursor_u64(&in) + (dump->is_from_v8 ? V8_LINE_SHIFT : 0);
	const char *file = "";

	for (u64 left = cursor_u64(&in); left && !in.failed; left--) {
		u64 at = cursor_u64(&in) - start;
		u32 line = cursor_u32(&in);

		cursor_u32(&in); /* the column */
		const char *name = cursor_string(&in);

		if (strcmp(name, "\xff") != 0) /* which means "as before" */
			file = name;
		if (!in.failed && at < code->bytes.length)
			code_add_line(code, at, file, line);
	}
	/* Node 20 writes stray memory in place of file names, and then the entries do not fill the record. */
	if (in.failed || cursor_left(&in) > sizeof(u64)) {
		code->lines.count = 0;
		strvec_free(&code->files);
	}
}

static void read_unwinding(struct cursor in, struct code *code)
{
	u64 size = cursor_u64(&in), index_size = cursor_u64(&in), mapped_size = cursor_u64(&in);
	const char *bytes = cursor_take(&in, size);

	if (!bytes || index_size > size)
		return;
	strbuf_add_bytes(&code->eh_frame, bytes, size - index_size);
	strbuf_add_bytes(&code->eh_frame_hdr, bytes + size - index_size, index_size);
	code->mapped_rules = MIN(mapped_size, size);
}

bool jitdump_read_code(struct jitdump *dump, const struct jitdump_function *function, struct code *out)
{
	struct jitdump_record load;
	const char *name =
		read_record(dump, function->load, &load) ? jitdump_function_name(dump, load.offset) : NULL;

	/* Else any number of small records could each claim the same megabytes. */
	if (!name || load.code_size > load.size - LOAD_BYTES)
		return false;
	out->name = mem_string(name);
	struct cursor bytes =
		window_view(&dump->window, load.offset + LOAD_BYTES + strlen(name) + 1, load.code_size);

	if (bytes.size != load.code_size)
		return false;
	strbuf_add_bytes(&out->bytes, bytes.bytes, bytes.size);
	if (function->lines)
		read_lines(dump, view_body(dump, function->lines), out);
	if (function->unwinding)
		read_unwinding(view_body(dump, function->unwinding), out);
	return true;
}
