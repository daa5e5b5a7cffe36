#include "sym/jitdump.h"

#include "base/clock.h"
#include "sym/code_elf.h"
#include "sym/tenancy.h"
#include "sym/window.h"

#define MAGIC 0x4A695444
#define FILE_LIMIT (16ULL << 30)
/* A JVM's agent hears of a function on another thread, some time after it begins to run. */
#define ANNOUNCEMENT_GRACE NS_PER_SECOND

enum {
	HEADER_BYTES = 40,
	PREFIX_BYTES = 16,
	LOAD_BYTES = PREFIX_BYTES + 40, /* before the name */
	MOVE_BYTES = PREFIX_BYTES + 48,
	FLAG_CPU_CLOCK = 1,
};

enum record_type {
	CODE_LOAD,
	CODE_MOVE,
	DEBUG_INFO,
};

struct record {
	u64 offset;
	u32 type, size;
	u64 time;
	u64 address, code_size;
	u64 index; /* the function's, which it keeps when it moves */
};

struct dump {
	struct window window;
	u64 first_record;
	bool has_times; /* on our clock */
};

/* A sampled function. */
struct function {
	u64 load, debug_info; /* the offsets of its records; 0 if absent */
	const char *name;
	struct build_id id;
};

static bool read_header(struct dump *dump)
{
	struct cursor in = window_view(&dump->window, 0, HEADER_BYTES);
	u32 magic = cursor_u32(&in);

	dump->window.swap = in.swap = magic == __builtin_bswap32(MAGIC);
	cursor_u32(&in); /* the version */
	dump->first_record = cursor_u32(&in);
	cursor_take(&in, 12); /* the machine and the pid */
	u64 created = cursor_u64(&in);

	/* The format names no clock. A file from the future was stamped by another than CLOCK_MONOTONIC. */
	dump->has_times = !(cursor_u64(&in) & FLAG_CPU_CLOCK) && created <= clock_now();
	return !in.failed && (magic == MAGIC || in.swap) && dump->first_record >= HEADER_BYTES;
}

static bool read_record(struct dump *dump, u64 offset, struct record *out)
{
	struct cursor in = window_view(&dump->window, offset, MOVE_BYTES);

	*out = (struct record){ .offset = offset, .type = cursor_u32(&in) };
	out->size = cursor_u32(&in);
	out->time = cursor_u64(&in);
	if (out->type == CODE_LOAD || out->type == CODE_MOVE) {
		cursor_take(&in, 16); /* pid, tid and vma */
		if (out->type == CODE_MOVE)
			cursor_u64(&in); /* where it was */
		out->address = cursor_u64(&in);
		out->code_size = cursor_u64(&in);
		out->index = cursor_u64(&in);
	} else if (out->type == DEBUG_INFO) {
		out->address = cursor_u64(&in);
	}
	return !in.failed && out->size >= in.offset && offset < FILE_LIMIT;
}

/* A load's ticket is its offset. A move's is its function's index, with this mark. */
#define MOVED (1ULL << 63)

static void offer_code(struct dump *dump, const struct inquiry *inquiry, struct tenancy *tenancies)
{
	struct record record;

	for (u64 at = dump->first_record; read_record(dump, at, &record); at += record.size) {
		struct tenant tenant = { .start = record.address,
					 .size = record.code_size,
					 .arrival = dump->has_times ? record.time : 0,
					 .name_hash = record.index | MOVED,
					 .ticket = record.type == CODE_MOVE ? record.index | MOVED : at };

		if (!inquiry_has_any_in(inquiry, tenant.start, tenant.size))
			continue;
		const char *name =
			record.type == CODE_LOAD ? window_string(&dump->window, at + LOAD_BYTES) : NULL;

		if (name)
			tenant.name_hash = hash_bytes(name, strlen(name));
		tenancy_offer(inquiry, tenancies, &tenant, ANNOUNCEMENT_GRACE);
	}
}

/* A function's lines come just before it. `functions` is keyed by ticket. */
static void find_records(struct dump *dump, const struct map *functions)
{
	struct record record, debug_info = { 0 };

	for (u64 at = dump->first_record; read_record(dump, at, &record); at += record.size) {
		if (record.type == DEBUG_INFO)
			debug_info = record;
		if (record.type != CODE_LOAD)
			continue;
		struct function *loaded = map_get(functions, at),
				*moved = map_get(functions, record.index | MOVED);
		const struct function found = {
			.load = at, .debug_info = debug_info.address == record.address ? debug_info.offset : 0
		};

		if (loaded)
			*loaded = found;
		if (moved)
			*moved = found;
		debug_info.offset = 0;
	}
}

static void read_lines(struct dump *dump, u64 offset, const struct record *load, struct code *code)
{
	struct record record;
	const char *file = "";

	if (!offset || !read_record(dump, offset, &record))
		return;
	struct cursor in = window_view(&dump->window, offset, record.size);

	cursor_take(&in, PREFIX_BYTES + sizeof(u64));
	for (u64 left = cursor_u64(&in); left && !in.failed; left--) {
		u64 at = cursor_u64(&in) - load->address;
		u32 line = cursor_u32(&in);

		cursor_u32(&in); /* the column */
		const char *name = cursor_string(&in);

		if (strcmp(name, "\xff") != 0) /* which means "as before" */
			file = name;
		if (!in.failed && at < load->code_size)
			code_add_line(code, at, file, line);
	}
}

static void cache_function(struct dump *dump, struct function *function, struct cache *cache)
{
	AUTO_CODE struct code code = { .name = mem_string(function->name) };
	AUTO_STRBUF struct strbuf image = { 0 };
	struct record load;

	if (!read_record(dump, function->load, &load))
		return;
	struct cursor bytes = window_view(&dump->window, function->load + LOAD_BYTES + strlen(code.name) + 1,
					  load.code_size);

	if (bytes.size != load.code_size)
		return;
	strbuf_add_bytes(&code.bytes, bytes.bytes, bytes.size);
	read_lines(dump, function->debug_info, &load, &code);
	function->id = code_elf_write(&code, &image);
	code_elf_store(&image, cache);
}

static void read_function(struct dump *dump, struct function *function, const struct inquiry *inquiry,
			  struct cache *cache)
{
	const char *name = function->load ? window_string(&dump->window, function->load + LOAD_BYTES) : NULL;

	if (!name || !name[0])
		return;
	function->name = inquiry_keep(inquiry, name);
	if (cache)
		cache_function(dump, function, cache);
}

void jitdump_name(int fd, struct inquiry *inquiry, struct cache *cache)
{
	AUTO_FREE struct tenancy *tenancies = NEW_ARRAY(struct tenancy, inquiry->questions.count);
	AUTO_FREE struct function *storage = NEW_ARRAY(struct function, inquiry->questions.count);
	AUTO_MAP struct map functions = { 0 };
	struct dump dump = { .window = { .fd = fd, .block = WINDOW_SCAN } };

	if (read_header(&dump))
		offer_code(&dump, inquiry, tenancies);
	for (size_t i = 0; i < inquiry->questions.count; i++)
		if (tenancy_settle(&tenancies[i], inquiry->questions.items[i].place))
			map_put(&functions, tenancies[i].chosen.ticket, &storage[i]);
	if (functions.count)
		find_records(&dump, &functions);
	dump.window.block = WINDOW_SEARCH;
	map_for_each(entry, &functions)
		read_function(&dump, entry->pointer, inquiry, cache);
	for (size_t i = 0; i < inquiry->questions.count; i++) {
		const struct question *question = &inquiry->questions.items[i];
		const struct tenant *tenant = tenancy_settle(&tenancies[i], question->place);
		const struct function *function = tenant ? map_get(&functions, tenant->ticket) : NULL;

		if (function)
			question_answer(question, function->name, tenant->start, tenant->size);
		if (function && function->id.size)
			code_elf_refer(question->place, &function->id);
	}
	window_free(&dump.window);
	inquiry_drop_named(inquiry);
}
