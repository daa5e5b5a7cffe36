#include "records/process.h"

#include <sys/sysmacros.h>

static struct mapping mapping_copy(const struct mapping *mapping)
{
	image_hold(mapping->image);
	dso_hold(mapping->dso);
	return *mapping;
}

static void mapping_release(struct mapping *mapping)
{
	image_release(mapping->image);
	dso_release(mapping->dso);
}

struct process *process_new(struct dsos *dsos, s32 pid, u64 time, const struct process *parent)
{
	struct process *process = NEW(struct process);

	*process = (struct process){ .pid = pid, .born = time, .ended = TIME_NEVER, .dsos = dsos };
	if (!parent)
		return process;
	process->root = root_hold(parent->root);
	process->real_mappings = parent->real_mappings;
	vec_reserve(&process->mappings, parent->mappings.count);
	vec_for_each(mapping, &parent->mappings)
		vec_push(&process->mappings, mapping_copy(mapping));
	return process;
}

void process_free(struct process *process)
{
	vec_for_each(mapping, &process->mappings)
		mapping_release(mapping);
	vec_for_each(mapping, &process->replaced)
		mapping_release(mapping);
	vec_free(&process->mappings);
	vec_free(&process->replaced);
	dso_release(process->jit);
	root_release(process->root);
	free(process);
}

void process_take_root(struct process *process)
{
	struct root *root = process->ended == TIME_NEVER ? dsos_root(process->dsos, process->pid) : NULL;

	process->root_is_due = false;
	if (root)
		root_release(MOVE_LEAVING(process->root, root));
}

void process_settle_root(struct process *process)
{
	if (process && process->root_is_due)
		process_take_root(process);
}

size_t process_first_past(const struct process *process, u64 address)
{
	return vec_count_up_to(&process->mappings, end, address);
}

static struct dso_mapping describe(const struct process *process, const struct mapping *mapping)
{
	const struct image *image = mapping->image;

	return (struct dso_mapping){ .pid = process->pid,
				     .root = process->root,
				     .start = mapping->start,
				     .end = mapping->end,
				     .path = image->path,
				     .build_id = image->build_id,
				     .device = image->device,
				     .inode = image->inode,
				     .generation = image->inode_generation,
				     .time = mapping->born };
}

/* It is random at each exec, and a recording tells it too. An earlier program's may lie underneath. */
static u64 vdso_address(const struct process *process)
{
	const struct mapping *latest = NULL;

	vec_for_each(mapping, &process->mappings)
		if (!strcmp(mapping->image->path, VDSO_OBJECT) && (!latest || mapping->born >= latest->born))
			latest = mapping;
	return latest ? latest->start : 0;
}

static struct dso *jit_of(struct process *process, const struct mapping *mapping)
{
	if (!process->jit) {
		/* It may have changed its root since its exec, and its perf map is in the new one. */
		process_take_root(process);
		struct dso_mapping described = { .pid = process->pid,
						 .root = process->root,
						 .start = vdso_address(process),
						 .time = mapping->born };

		process->jit = dsos_new_jit(process->dsos, &described);
	}
	return process->jit;
}

struct dso *process_dso(struct process *process, struct mapping *mapping)
{
	if (mapping->image->anonymous)
		return jit_of(process, mapping);
	if (!mapping->dso) {
		process_settle_root(process);
		struct dso_mapping described = describe(process, mapping);

		mapping->dso = dsos_open(process->dsos, &described);
	}
	return mapping->dso;
}

void process_list_supplied(const struct process *process, struct map *dsos)
{
	vec_for_each(mapping, &process->mappings)
		if (mapping->dso && dso_supplier(mapping->dso) == process->pid)
			map_insert(dsos, dso_number(mapping->dso));
}

void process_supply_others(const struct process *process, struct map *supplied)
{
	vec_for_each(mapping, &process->mappings) {
		if (!mapping->dso || !dso_supplier(mapping->dso) ||
		    map_find(supplied, dso_number(mapping->dso)))
			continue;
		struct dso_mapping described = describe(process, mapping);

		dso_resupply(mapping->dso, &described);
		map_insert(supplied, dso_number(mapping->dso));
	}
}

/* Runtimes switch their code between writable and executable all the time, and each switch is a record. */
static bool already_shows(const struct mapping *old, const struct mapping *added)
{
	const struct image *image = added->image;

	if (old->start > added->start || old->end < added->end)
		return false;
	if (image->anonymous)
		return old->image->anonymous;
	/* Without a build-id, the same inode may have been written to since. */
	return old->image == image && image->build_id.size &&
	       mapping_offset(old, added->start) == added->offset;
}

static struct mapping piece_of(const struct mapping *mapping, u64 start, u64 end)
{
	struct mapping piece = mapping_copy(mapping);

	piece.offset = mapping_offset(mapping, start);
	piece.start = start;
	piece.end = end;
	return piece;
}

/* Puts `added` in place of what it overlaps from `first` on, keeping the parts that stick out. */
static void splice_in(struct process *process, size_t first, const struct mapping *added)
{
	struct mapping pieces[3];
	size_t count = 0, end = first, total = process->mappings.count;
	struct mapping *old = process->mappings.items;

	while (end < total && old[end].start < added->end)
		end++;
	if (end > first && old[first].start < added->start)
		pieces[count++] = piece_of(&old[first], old[first].start, added->start);
	pieces[count++] = mapping_copy(added);
	if (end > first && old[end - 1].end > added->end)
		pieces[count++] = piece_of(&old[end - 1], added->end, old[end - 1].end);
	for (size_t i = first; i < end; i++) {
		old[i].ended = added->born;
		vec_push(&process->replaced, old[i]);
	}
	process->mappings.count = total - (end - first) + count;
	vec_reserve(&process->mappings, process->mappings.count);
	struct mapping *at = process->mappings.items + first;

	memmove(at + count, at + (end - first), (total - end) * sizeof(*at));
	memcpy(at, pieces, count * sizeof(*at));
}

void process_map(struct process *process, const struct record_mmap *mmap, struct image *image, u64 time)
{
	struct mapping added = { .start = mmap->start,
				 .end = mmap->start + mmap->length,
				 .offset = image->anonymous ? mmap->start : mmap->offset,
				 .born = time,
				 .ended = TIME_NEVER,
				 .image = image };
	size_t first = process_first_past(process, added.start);

	if (added.end <= added.start)
		return;
	if (dso_path_is_jitdump(image->path)) {
		struct dso *jit = jit_of(process, &added);
		struct dso_mapping described = describe(process, &added);

		dso_add_jitdump(jit, &described);
	}
	if (first < process->mappings.count && already_shows(&process->mappings.items[first], &added))
		return;
	splice_in(process, first, &added);
	process->generation++;
}

static bool holds(const struct mapping *mapping, u64 address, u64 time)
{
	return mapping->start <= address && address < mapping->end && mapping->born <= time &&
	       time < mapping->ended;
}

struct mapping *process_mapping(const struct process *process, u64 address, u64 time)
{
	size_t index = process_first_past(process, address);

	if (index < process->mappings.count && holds(&process->mappings.items[index], address, time))
		return &process->mappings.items[index];
	for (size_t i = process->replaced.count; i-- && process->replaced.items[i].ended > time;)
		if (holds(&process->replaced.items[i], address, time))
			return &process->replaced.items[i];
	return NULL;
}

struct record_mmap process_describe_mapping(const struct mapping *mapping)
{
	const struct image *image = mapping->image;

	return (struct record_mmap){ .start = mapping->start,
				     .length = mapping->end - mapping->start,
				     .offset = mapping->offset,
				     .major = major(image->device),
				     .minor = minor(image->device),
				     .inode = image->inode,
				     .inode_generation = image->inode_generation,
				     .build_id = image->build_id.bytes,
				     .build_id_size = image->build_id.size,
				     .executable = true,
				     .path = image->path };
}

void process_forget(struct process *process, u64 time)
{
	size_t kept = 0;

	vec_for_each(mapping, &process->replaced) {
		if (mapping->ended < time)
			mapping_release(mapping);
		else
			process->replaced.items[kept++] = *mapping;
	}
	process->replaced.count = kept;
}
