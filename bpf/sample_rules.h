/*
 * Lookups in the cache of mappings and rules. Functions that are not static are verified once, on their own,
 * however often they are called; they must check their pointers.
 */
#pragma once

#include "bpf/sample_code.h"

enum {
	NOT_FOUND = -1,
	AGE_SHIFT = 16,
	TAG_SHIFT = 24,
};

__noinline int directory_find(u64 key, union directory_run *out)
{
	for (u32 probe = 0; out && probe < SAMPLE_PROBES; probe++) {
		struct directory_slot *slot =
			item_at(&directory, ((key >> 32) + probe) & settings.directory_mask);

		if (!slot || !slot->key)
			break;
		if (slot->key == key) {
			out->word = READ_ONCE(slot->value);
			return out->word != 0;
		}
	}
	return false;
}

/*
 * Its index in `mappings`. These searches move an index that the verifier knows nothing about: from a
 * constant, Linux 6.1 would follow each of the 2^16 paths.
 */
__noinline int find_mapping(u32 at, u32 end, u64 address)
{
	struct cached_mapping *mapping;

	for (u32 stride = MAPPING_RUN_LIMIT / 2; stride; stride /= 2) {
		mapping = at + stride < end ? item_at(&mappings, at + stride) : NULL;
		if (mapping && mapping->start <= address)
			at += stride;
	}
	mapping = at < end ? item_at(&mappings, at) : NULL;
	return mapping && mapping->start <= address && address < mapping->end ? (int)at : NOT_FOUND;
}

static __always_inline struct cached_mapping *mapping_at(const struct walk *walk, u64 address)
{
	union directory_run run = walk->mappings;

	return item_at(&mappings, find_mapping(run.first, run.first + run.count, address));
}

static __always_inline struct rule_entry *entry_at(u32 index)
{
	struct entry_block *block = item_at(&entries, index / ENTRY_BLOCK);

	return block ? &block->entries[index % ENTRY_BLOCK] : NULL;
}

/* Its index in `rules`. */
__noinline int find_entry_rule(u32 at, u32 end, u32 offset)
{
	struct rule_entry *entry;

	for (u32 stride = 1 << (RANGE_BITS - 1); stride; stride /= 2) {
		entry = at + stride < end ? entry_at(at + stride) : NULL;
		if (entry && entry->offset <= offset)
			at += stride;
	}
	entry = entry_at(at);
	return entry ? entry->rule : NOT_FOUND;
}

static __always_inline int find_file_rule(u32 file, u64 offset)
{
	union directory_run run = {};

	if (!directory_find(range_key(file, offset), &run))
		return NOT_FOUND;
	return find_entry_rule(run.first, run.first + run.count, offset % (1 << RANGE_BITS));
}

/* The rule's index, with the mapping's age above it. Outside every file both are 0: use the frame pointer. */
__noinline int find_rule(struct walk *walk, u64 address)
{
	if (!walk)
		return NOT_FOUND;

	struct cached_mapping *mapping = mapping_at(walk, address);

	if (!mapping)
		return 0;

	int rule = settings.rules ? find_file_rule(mapping->file, address - mapping->start + mapping->offset)
				  : 0;

	return rule < 0 ? NOT_FOUND : (int)(mapping->age << AGE_SHIFT) | rule;
}

static __always_inline int find_cached_rule(struct walk *walk, struct rule_tables *tables, u64 address)
{
	u64 hash = sample_mix(walk->generation, address);
	u64 *slot = &tables->address_cache[hash >> (64 - ADDRESS_CACHE_BITS)];
	u64 tag = hash << TAG_SHIFT;
	u64 *near = &walk->near_cache[hash >> (64 - NEAR_CACHE_BITS)];
	u64 found = *near ^ tag;

	if (!(found >> TAG_SHIFT))
		return found;
	found = READ_ONCE(*slot) ^ tag;
	if (!(found >> TAG_SHIFT)) {
		*near = found ^ tag;
		return found;
	}

	int rule = find_rule(walk, address);

	if (rule >= 0)
		WRITE_ONCE(*slot, tag | (u32)rule);
	return rule;
}

/* Whether the kernel has something else at this address than the cache has. */
static __always_inline bool differs_at(struct walk *walk, u64 address)
{
	struct vma_facts seen = {};

	if (!find_vma(address, &walk->tree_node, &seen))
		return false;

	const struct cached_mapping *mapping = mapping_at(walk, address);
	u64 inode = inode_hash(&seen);
	union directory_run confirmed = {};

	walk->message.checked_address = address;
	walk->message.checked_inode = inode;
	if (!mapping)
		return inode && !directory_find(inode_key(0, inode), &confirmed);
	if (inode && file_base(&seen) != mapping->start - mapping->offset)
		return true;
	return !directory_find(inode_key(mapping->file, inode), &confirmed);
}

/* The same, but a page that was right stays so until the process touches its mappings. */
__noinline int is_stale_at(struct walk *walk, u64 address)
{
	if (!walk || !address)
		return false;

	u64 changes = mm_change_count(bpf_get_current_task_btf()->mm);
	u64 page = sample_mix(walk->generation, address >> settings.page_shift);
	u64 *checked = &walk->checked_pages[page % CHECKED_PAGES];

	if (changes && *checked == page + changes)
		return false;
	if (differs_at(walk, address))
		return true;
	*checked = page + changes;
	return false;
}
