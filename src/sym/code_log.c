#include "sym/code_log.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/clock.h"
#include "base/locked.h"
#include "sym/bpf_code.h"
#include "sym/tenancy.h"

/* One function. The kernel's records and our listing may both tell of it, in either order. */
struct stay {
	struct tenant tenant; /* whose ticket is the stay's own address */
	struct code code;
	u32 program_id;
	bool was_seen_to_leave; /* by a record, which has the exact time */
	struct build_id id;	/* once it is in the cache */
	struct stay *next;
};

typedef VEC(struct strbuf) images;

#define stays_for_each(stay, entry) for (struct stay *stay = (entry)->pointer; stay; stay = stay->next)

static struct stay *find_or_add(struct code_log *log, u64 address, u32 size, const struct code *code,
				u64 time)
{
	struct stay **link = (struct stay **)&map_insert(&log->by_address, address)->pointer;

	for (; *link; link = &(*link)->next)
		if ((code_is_named(&(*link)->code, code->name) || code_is_named(code, (*link)->code.name)) &&
		    (!(*link)->tenant.departure || (*link)->tenant.departure > time))
			return *link;
	struct stay *stay = NEW(struct stay);

	stay->code.name = mem_string(code->name);
	stay->tenant = (struct tenant){ .start = address,
					.size = size,
					.arrival = time,
					.name_hash = hash_bytes(code->name, strlen(code->name)),
					.ticket = (uintptr_t)stay };
	*link = stay;
	return stay;
}

void code_log_add(struct code_log *log, u64 address, u32 size, const char *name, u64 time)
{
	LOCKED(&log->lock);
	/* A listing knows only when the load began. */
	find_or_add(log, address, size, &(struct code){ .name = (char *)name }, time)->tenant.arrival = time;
}

void code_log_remove(struct code_log *log, u64 address, u64 time)
{
	struct stay *oldest = NULL;

	LOCKED(&log->lock);
	for (struct stay *stay = map_get(&log->by_address, address); stay; stay = stay->next)
		if (!stay->was_seen_to_leave && stay->tenant.arrival <= time &&
		    (!stay->tenant.departure || stay->tenant.departure > time) &&
		    (!oldest || stay->tenant.arrival < oldest->tenant.arrival))
			oldest = stay;
	if (oldest) {
		oldest->tenant.departure = time;
		oldest->was_seen_to_leave = true;
		map_remove(&log->programs, oldest->program_id);
	}
}

void code_log_add_program(struct code_log *log, u32 program_id)
{
	pthread_mutex_lock(&log->lock);
	bool is_known = map_find(&log->programs, program_id);

	pthread_mutex_unlock(&log->lock);
	if (is_known)
		return;
	bpf_functions functions = bpf_code_read(program_id);

	pthread_mutex_lock(&log->lock);
	vec_for_each(function, &functions) {
		struct stay *stay = find_or_add(log, function->address, function->size, &function->code,
						function->load_time);

		code_free(&stay->code);
		stay->code = function->code;
		stay->tenant.name_hash = hash_bytes(stay->code.name, strlen(stay->code.name));
		stay->program_id = program_id;
		map_insert(&log->programs, program_id);
	}
	pthread_mutex_unlock(&log->lock);
	vec_free(&functions);
}

/* Events on single tasks tell nothing of other processes' programs. */
static void notice_departures(struct code_log *log, const struct map *loaded, u64 listed_at)
{
	LOCKED(&log->lock);
	map_for_each(entry, &log->by_address) {
		stays_for_each(stay, entry) {
			if (!stay->program_id || stay->tenant.departure ||
			    stay->tenant.arrival >= listed_at || map_find(loaded, stay->program_id))
				continue;
			stay->tenant.departure = clock_now();
			map_remove(&log->programs, stay->program_id);
		}
	}
}

bool code_log_list_programs(struct code_log *log)
{
	AUTO_MAP struct map loaded = { 0 };
	u64 start = clock_now();
	u32 id = 0;

	while (!bpf_prog_get_next_id(id, &id))
		map_insert(&loaded, id);
	if (errno != ENOENT)
		return false;
	notice_departures(log, &loaded, start);
	map_for_each(entry, &loaded)
		code_log_add_program(log, entry->key);
	return true;
}

static void drop_stays(struct map_entry *entry, u64 before)
{
	for (struct stay **link = (struct stay **)&entry->pointer; *link;) {
		struct stay *stay = *link;

		if ((stay->tenant.departure ?: UINT64_MAX - 1) >= before) {
			link = &stay->next;
			continue;
		}
		*link = stay->next;
		code_free(&stay->code);
		free(stay);
	}
}

void code_log_list_present(struct code_log *log, kernel_code_sink *sink, void *context)
{
	LOCKED(&log->lock);
	map_for_each(entry, &log->by_address)
		stays_for_each(stay, entry)
			if (!stay->tenant.departure)
				sink(context, stay->tenant.start, stay->tenant.size, stay->code.name);
}

bool code_log_is_named(struct code_log *log, u64 start, const char *name)
{
	LOCKED(&log->lock);
	for (struct stay *stay = map_get(&log->by_address, start); stay; stay = stay->next)
		if (!stay->tenant.departure && code_is_named(&stay->code, name))
			return true;
	return false;
}

void code_log_forget_before(struct code_log *log, u64 time)
{
	AUTO_VEC VEC(u64) empty = { 0 };

	LOCKED(&log->lock);
	map_for_each(entry, &log->by_address) {
		drop_stays(entry, MIN(time, UINT64_MAX - 1));
		if (!entry->pointer)
			vec_push(&empty, entry->key);
	}
	vec_for_each(address, &empty)
		map_remove(&log->by_address, *address);
}

/* `to_cache` may be NULL. */
static void answer(const struct inquiry *inquiry, const struct question *question, struct stay *stay,
		   images *to_cache)
{
	struct place *place = question->place;

	question_answer(question, inquiry_keep(inquiry, stay->code.name), stay->tenant.start,
			stay->tenant.size);
	place->object = place->name;
	place->object_id = (struct build_id){ 0 };
	if (to_cache && !stay->id.size && stay->code.bytes.length)
		stay->id = code_elf_write(&stay->code, vec_extend(to_cache, 1));
	if (stay->id.size)
		code_elf_refer(place, &stay->id);
}

void code_log_name(struct code_log *log, struct inquiry *inquiry, struct cache *cache)
{
	AUTO_FREE struct tenancy *tenancies = NEW_ARRAY(struct tenancy, inquiry->questions.count);
	AUTO_VEC images to_cache = { 0 };

	pthread_mutex_lock(&log->lock);
	map_for_each(entry, &log->by_address)
		stays_for_each(stay, entry)
			tenancy_offer(inquiry, tenancies, &stay->tenant, 0);
	for (size_t i = 0; i < inquiry->questions.count; i++) {
		const struct question *question = &inquiry->questions.items[i];
		const struct tenant *tenant = tenancy_settle(&tenancies[i], question->place);

		if (tenant) // NOLINTNEXTLINE(performance-no-int-to-ptr)
			answer(inquiry, question, (struct stay *)(uintptr_t)tenant->ticket,
			       cache ? &to_cache : NULL);
	}
	pthread_mutex_unlock(&log->lock);
	vec_for_each(image, &to_cache) {
		code_elf_store(image, cache);
		strbuf_free(image);
	}
	inquiry_drop_named(inquiry);
}

void code_log_free(struct code_log *log)
{
	map_for_each(entry, &log->by_address)
		drop_stays(entry, UINT64_MAX);
	map_free(&log->by_address);
	map_free(&log->programs);
	pthread_mutex_destroy(&log->lock);
}
