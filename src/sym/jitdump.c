#include "sym/jitdump.h"

#include "base/clock.h"
#include "sym/jitdump_file.h"
#include "sym/tenancy.h"

/* A JVM's agent hears of a function on another thread, some time after it begins to run. */
#define ANNOUNCEMENT_GRACE NS_PER_SECOND

/* A sampled function. */
struct function {
	struct jitdump_function records;
	const char *name;
	struct build_id id;
};

/* A load's ticket is its offset. A move's is its function's index, with this mark. */
#define MOVED (1ULL << 63)

static void offer_code(struct jitdump *dump, u64 latest, const struct inquiry *inquiry,
		       struct tenancy *tenancies)
{
	struct jitdump_walk walk = { 0 };
	const struct jitdump_record *record = &walk.record;

	while (jitdump_next(dump, &walk) && effort_spend(inquiry->effort, 1)) {
		if (!inquiry_has_any_in(inquiry, record->address, record->code_size))
			continue;
		bool has_time = !dump->has_cpu_clock && record->time <= latest;
		bool is_load = record->type == JITDUMP_LOAD;
		const char *name = is_load ? jitdump_function_name(dump, record->offset) : NULL;
		struct tenant tenant = { .start = record->address,
					 .size = record->code_size,
					 .arrival = has_time ? record->time : 0,
					 .name_hash = name ? hash_bytes(name, strlen(name))
							   : record->index | MOVED,
					 .ticket = is_load ? record->offset : record->index | MOVED };

		tenancy_offer(inquiry, tenancies, &tenant, ANNOUNCEMENT_GRACE);
	}
}

/* `functions` is keyed by ticket. */
static void find_records(struct jitdump *dump, const struct map *functions)
{
	for (struct jitdump_walk walk = { 0 }; jitdump_next(dump, &walk);) {
		if (walk.record.type != JITDUMP_LOAD)
			continue;
		struct function *loaded = map_get(functions, walk.record.offset),
				*moved = map_get(functions, walk.record.index | MOVED);

		if (loaded)
			loaded->records = walk.function;
		if (moved)
			moved->records = walk.function;
	}
}

static void cache_function(struct jitdump *dump, struct function *function, struct cache *cache)
{
	AUTO_CODE struct code code = { 0 };
	AUTO_STRBUF struct strbuf image = { 0 };

	if (!jitdump_read_code(dump, &function->records, &code) ||
	    !effort_spend(dump->window.effort, (code.bytes.length + code.eh_frame.length) / 4 +
						       code.lines.count * code.files.count))
		return;
	function->id = code_elf_write(&code, &image);
	code_elf_store(&image, cache);
}

static void read_function(struct jitdump *dump, struct function *function, const struct inquiry *inquiry,
			  struct cache *cache)
{
	const char *name =
		function->records.load ? jitdump_function_name(dump, function->records.load) : NULL;

	if (!name || !name[0])
		return;
	function->name = inquiry_keep(inquiry, name);
	if (cache)
		cache_function(dump, function, cache);
}

void jitdump_name(int fd, u64 latest, struct inquiry *inquiry, struct cache *cache)
{
	AUTO_FREE struct tenancy *tenancies = NEW_ARRAY(struct tenancy, inquiry->questions.count);
	AUTO_FREE struct function *storage = NEW_ARRAY(struct function, inquiry->questions.count);
	AUTO_MAP struct map functions = { 0 };
	struct jitdump dump;

	if (jitdump_open(&dump, fd)) {
		dump.window.effort = inquiry->effort;
		offer_code(&dump, latest, inquiry, tenancies);
	}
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
