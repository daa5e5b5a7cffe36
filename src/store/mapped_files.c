#include "store/mapped_files.h"

#include <sys/sysmacros.h>

#include "base/text.h"
#include "records/sample.h"
#include "sym/kernel.h"

static u64 key_of(const struct image *image)
{
	return image->hash + (image->inode_generation << 24);
}

struct mapped_file *mapped_files_find(const struct mapped_files *files, const struct image *image)
{
	return map_get(&files->by_key, key_of(image));
}

static struct mapped_file *file_new(struct mapped_files *files, const struct record *record,
				    const struct image *image, u16 cpumode)
{
	struct mapped_file *file = NEW(struct mapped_file);
	/* The kernel's path ends in the name of a symbol. */
	const char *path = text_after(image->path, KERNEL_OBJECT) ? KERNEL_OBJECT : image->path;

	*file = (struct mapped_file){ .path = intern_text(&files->paths, intern_string(&files->paths, path)),
				      .id = image->build_id,
				      .cpumode = cpumode,
				      .start = record->mmap.start,
				      .end = record->mmap.length ? record->mmap.start + record->mmap.length
								 : UINT64_MAX,
				      .is_anonymous = image->anonymous };
	vec_push(&files->all, file);
	if (cpumode == PERF_RECORD_MISC_KERNEL)
		vec_push(&files->in_kernel, file);
	return file;
}

struct mapped_file *mapped_files_add(struct mapped_files *files, const struct record *record)
{
	u16 cpumode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
	    !record->mmap.executable || cpumode > PERF_RECORD_MISC_USER)
		return NULL;
	struct image *image = image_get(&files->images, &record->mmap);
	struct map_entry *entry = map_insert(&files->by_key, key_of(image));

	if (!entry->pointer)
		entry->pointer = file_new(files, record, image, cpumode ?: PERF_RECORD_MISC_USER);
	image_release(image);
	return entry->pointer;
}

const struct perfdata_build_id *mapped_files_listed(struct mapped_files *files, const char *path)
{
	const struct perfdata_header *header = &files->replay->file->header;

	for (; files->known_ids < header->build_ids.count; files->known_ids++) {
		const struct perfdata_build_id *entry = &header->build_ids.items[files->known_ids];
		/* Where perf has found the kernel's file, it lists the kernel by that. */
		bool is_kernel =
			entry->cpumode == PERF_RECORD_MISC_KERNEL && strstr(basename(entry->path), "vmlinux");

		if (entry->cpumode <= PERF_RECORD_MISC_USER)
			map_insert(&files->ids,
				   intern_string(&files->paths, is_kernel ? KERNEL_OBJECT : entry->path))
				->number = files->known_ids;
	}
	const struct map_entry *found = map_find(&files->ids, intern_find(&files->paths, path, strlen(path)));

	return found ? &header->build_ids.items[found->number] : NULL;
}

/* The range of the kernel or of a module may take in other modules. */
static struct mapped_file *kernel_file_at(const struct mapped_files *files, u64 address)
{
	struct mapped_file *found = NULL;

	vec_for_each(file, &files->in_kernel)
		if ((*file)->start <= address && address < (*file)->end &&
		    (!found || (*file)->start >= found->start))
			found = *file;
	return found;
}

void mapped_files_visit(struct mapped_files *files, const struct record *sample, mapped_file_visitor *visit,
			void *context)
{
	struct machine *machine = files->replay->machine;
	u64 time = sample->time == UINT64_MAX ? files->replay->now : MAX(files->replay->now, sample->time);
	const struct process *process = tasks_process(machine->tasks, sample->pid, time);
	const struct mapping *mapping = NULL;
	struct sample_stacks stacks;

	sample_find_stacks(machine, sample, time, &stacks);
	if (stacks.foreign_mode && stacks.foreign_mode != CPUMODE_USER)
		return;
	sample_start_at_ip(sample, &stacks);
	for (size_t i = 0; i < stacks.kernel.depth; i++) {
		struct mapped_file *file = kernel_file_at(files, stacks.kernel.frames[i]);

		if (file)
			visit(context, file, NULL, NULL);
	}
	for (size_t i = 0; process && i < stacks.user.depth; i++) {
		u64 address = stacks.user.frames[i];

		if (mapping && mapping->start <= address && address < mapping->end)
			continue;
		mapping = process_mapping(process, address, time);
		struct mapped_file *file = mapping ? mapped_files_find(files, mapping->image) : NULL;

		if (file)
			visit(context, file, process, mapping);
	}
}

void mapped_files_free(struct mapped_files *files)
{
	vec_for_each(file, &files->all)
		free(*file);
	vec_free(&files->all);
	vec_free(&files->in_kernel);
	map_free(&files->by_key);
	map_free(&files->images);
	map_free(&files->ids);
	intern_free(&files->paths);
}

struct dso_mapping mapped_files_describe(const struct record *record)
{
	const struct record_mmap *mmap = &record->mmap;

	return (struct dso_mapping){ .pid = record->pid,
				     .start = mmap->start,
				     .end = mmap->start + mmap->length,
				     .path = mmap->path,
				     .device = makedev(mmap->major, mmap->minor),
				     .inode = mmap->inode,
				     .generation = mmap->inode_generation };
}
