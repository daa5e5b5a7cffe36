#include "collect/sample_bpf_cache.h"

#include "base/log.h"

#include <sample.skel.h>

typedef VEC(struct cached_mapping) mapping_list;

/* The key's slot, or the free one that it would take. NULL if there is neither. */
static struct directory_slot *find_slot(const struct sample_cache *cache, u64 key)
{
	const struct sample_kernel *kernel = cache->kernel;

	for (u32 probe = 0; probe < SAMPLE_PROBES; probe++) {
		struct directory_slot *slot =
			&kernel->directory.items[((key >> 32) + probe) & kernel->settings.directory_mask];

		if (!slot->key || slot->key == key)
			return slot;
	}
	return NULL;
}

static union directory_run find_run(const struct sample_cache *cache, u64 key)
{
	const struct directory_slot *slot = find_slot(cache, key);

	return (union directory_run){ .word = slot && slot->key ? slot->value : 0 };
}

/* Like all below that add something, it returns false if the cache must start afresh. */
static bool publish(struct sample_cache *cache, u64 key, union directory_run run)
{
	struct directory_slot *slot = find_slot(cache, key);

	if (!slot || (!slot->key && ++cache->used_slots > cache->kernel->directory.count / 2))
		return false;
	__atomic_store_n(&slot->value, run.word, __ATOMIC_RELEASE);
	__atomic_store_n(&slot->key, key, __ATOMIC_RELEASE);
	return true;
}

static void start_afresh(struct sample_cache *cache)
{
	struct sample_kernel *kernel = cache->kernel;

	log_debug("emptying the unwind cache, of %zu keys, %zu mappings, %zu entries and %zu rules",
		  cache->used_slots, cache->used_mappings, cache->used_entries, cache->rules.keys.count);
	for (size_t i = 0; i < kernel->directory.count; i++)
		__atomic_store_n(&kernel->directory.items[i].key, 0, __ATOMIC_RELAXED);
	sample_kernel_settle(kernel);
	kernel->skeleton->bss->cache_epoch++;
	sample_kernel_settle(kernel);
	sample_cache_free(cache);
	*cache = (struct sample_cache){ kernel, cache->unwinder, .is_thrifty = cache->is_thrifty };
}

static int compare_newest_first(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)b, *(const u64 *)a);
}

/* Samples in what is past `limit` miss, and are unwound here. */
static void list_mappings(const struct process *process, size_t limit, mapping_list *out)
{
	AUTO_VEC VEC(u64) births = {};

	vec_for_each(mapping, &process->mappings)
		if (!mapping->image->anonymous)
			vec_push(&births, mapping->born);
	vec_sort(&births, compare_newest_first);
	vec_for_each(mapping, &process->mappings) {
		u32 younger = 0;

		if (mapping->image->anonymous || out->count == limit)
			continue;
		while (younger < MIN(births.count, AGE_LIMIT - 1) && births.items[younger] > mapping->born)
			younger++;
		vec_push(out,
			 (struct cached_mapping){ mapping->start, mapping->end, mapping->offset,
						  mapping->dso ? dso_number(mapping->dso) : FILE_UNOPENED,
						  AGE_LIMIT - younger });
	}
}

/* If the run differs from `list` only in files that have been opened since, adds those and returns true. */
static bool update_in_place(struct sample_cache *cache, union directory_run run, const mapping_list *list)
{
	struct cached_mapping *cached = cache->kernel->mappings.items + run.first;

	if (!run.word || run.count != list->count)
		return false;
	for (size_t i = 0; i < list->count; i++) {
		struct cached_mapping opened = cached[i];

		if (opened.file == FILE_UNOPENED)
			opened.file = list->items[i].file;
		if (memcmp(&opened, &list->items[i], sizeof(opened)) != 0)
			return false;
	}
	for (size_t i = 0; i < list->count; i++)
		__atomic_store_n(&cached[i].file, list->items[i].file, __ATOMIC_RELAXED);
	return true;
}

static bool is_in_reach(struct dso *dso)
{
	AUTO(elf_file_release) struct elf_file *file = dso_elf(dso);

	return file;
}

/* Copies of a file share their rules, so a later process can bring those that an earlier one lacked. */
static bool brings_unread_file(const struct sample_cache *cache, const struct process *process)
{
	vec_for_each(mapping, &process->mappings)
		if (mapping->dso && map_find(&cache->unread, dso_number(mapping->dso)) &&
		    is_in_reach(mapping->dso))
			return true;
	return false;
}

static bool add_mappings(struct sample_cache *cache, const struct sample_message *message,
			 const struct process *process)
{
	size_t capacity = cache->kernel->mappings.count;
	u64 generation = process ? sample_mix(process->born, process->generation) : 1;
	const struct map_entry *known = map_find(&cache->generations, message->process);
	union directory_run run = find_run(cache, message->process);
	AUTO_VEC mapping_list list = {};

	if (!message->missed && known && known->number == generation)
		return true;
	if (process && brings_unread_file(cache, process))
		return false;
	if (process)
		list_mappings(process, MIN(capacity / 2, MAPPING_RUN_LIMIT), &list);
	if (message->missed || !run.word)
		run.stamp = message->stamp;
	if (!run.first || !update_in_place(cache, run, &list)) {
		/* A run is known by its place, so an empty one takes a place too, and none has 0. */
		run.first = cache->used_mappings + 1;
		run.count = list.count;
		cache->used_mappings += MAX(list.count, 1);
		if (cache->used_mappings >= capacity)
			return false;
		for (size_t i = 0; i < list.count; i++)
			cache->kernel->mappings.items[run.first + i] = list.items[i];
	}
	map_insert(&cache->generations, message->process)->number = generation;
	return publish(cache, message->process, run);
}

/* RULE_LIMIT or more if there is no room. */
static u32 rule_number(struct sample_cache *cache, const struct unwind_rule *rule)
{
	const struct unwind_rule by_frame_pointer = { .kind = UNWIND_FRAME_POINTER };
	size_t known = cache->rules.keys.count;

	if (!known)
		intern_bytes(&cache->rules, &by_frame_pointer, sizeof(by_frame_pointer));

	u32 number = intern_bytes(&cache->rules, rule, sizeof(*rule));

	if (number >= known && number < RULE_LIMIT)
		cache->kernel->rule_tables.items->rules[number] = *rule;
	return number;
}

static bool add_range(struct sample_cache *cache, struct dso *dso, u64 offset)
{
	u64 key = range_key(dso_number(dso), offset);
	u64 start = offset >> RANGE_BITS << RANGE_BITS;

	if (find_run(cache, key).word)
		return true;

	struct unwind_rules *rules = unwinder_rules(cache->unwinder, dso);

	if (!rules && !is_in_reach(dso))
		map_insert(&cache->unread, dso_number(dso));
	cache->rows.count = 0;
	if (rules)
		unwind_rules_read(rules, start, start + (1 << RANGE_BITS), &cache->rows);
	else
		vec_push(&cache->rows, (struct unwind_row){ .start = start });

	union directory_run run = { .first = cache->used_entries, .count = cache->rows.count };

	if (cache->used_entries + run.count > cache->kernel->entries.count * ENTRY_BLOCK)
		return false;
	vec_for_each(row, &cache->rows) {
		u32 number = rule_number(cache, &row->rule);
		size_t at = cache->used_entries++;

		if (number >= RULE_LIMIT)
			return false;
		cache->kernel->entries.items[at / ENTRY_BLOCK].entries[at % ENTRY_BLOCK] =
			(struct rule_entry){ row->start - start, number };
	}
	return publish(cache, key, run);
}

static struct mapping *file_mapping(const struct process *process, u64 address, u64 time)
{
	struct mapping *mapping = process ? process_mapping(process, address, time) : NULL;

	return mapping && !mapping->image->anonymous ? mapping : NULL;
}

static bool add_ranges(struct sample_cache *cache, const struct sample_message *message,
		       struct process *process, const u64 *frames)
{
	/* A range costs more than finishing a stack here, so take one at a time, for lasting processes. */
	bool saves = cache->is_thrifty && message->result == UNWIND_WHOLE;
	size_t entries = cache->used_entries;

	if (saves && !map_find(&cache->generations, message->process))
		return true;
	for (size_t i = 0; i < message->user_depth && !(saves && cache->used_entries > entries); i++) {
		struct mapping *mapping = file_mapping(process, frames[i], message->time);

		if (mapping &&
		    !add_range(cache, process_dso(process, mapping), mapping_offset(mapping, frames[i])))
			return false;
	}
	return true;
}

static bool confirm_inode(struct sample_cache *cache, const struct sample_message *message,
			  struct process *process)
{
	struct mapping *mapping = file_mapping(process, message->checked_address, message->time);
	u32 file = mapping ? dso_number(process_dso(process, mapping)) : 0;

	return publish(cache, inode_key(file, message->checked_inode), (union directory_run){ .count = 1 });
}

static bool update(struct sample_cache *cache, const struct sample_message *message, struct process *process,
		   const u64 *frames)
{
	if (message->stale && !confirm_inode(cache, message, process))
		return false;
	if (message->missed && cache->kernel->settings.rules && !add_ranges(cache, message, process, frames))
		return false;
	return add_mappings(cache, message, process);
}

void sample_cache_update(struct sample_cache *cache, const struct sample_message *message,
			 struct process *process, const u64 *user_frames)
{
	/* The next miss starts to fill it again. */
	if (!update(cache, message, process, user_frames))
		start_afresh(cache);
}

void sample_cache_free(struct sample_cache *cache)
{
	intern_free(&cache->rules);
	map_free(&cache->generations);
	map_free(&cache->unread);
	vec_free(&cache->rows);
}
