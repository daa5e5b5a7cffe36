#include "store/inject_jit.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "sym/jitdump_file.h"

struct function {
	char *path;
	struct build_id id;
	u64 mapped_size;
};

/* One process's jitdump, while it has records to give. */
struct dump {
	struct jitdump file;
	struct jitdump_walk next;
	struct record marker; /* the mapping that announced it; only its numbers hold */
	u64 life;
	char *folder;
	int folder_fd;
	mode_t mode;
	VEC(struct function) functions;
	struct map by_index; /* an index in `functions` */
};

static void dump_free(struct dump *dump)
{
	close_fd(&dump->file.window.fd);
	close_fd(&dump->folder_fd);
	window_free(&dump->file.window);
	vec_for_each(function, &dump->functions)
		free(function->path);
	vec_free(&dump->functions);
	map_free(&dump->by_index);
	free(dump->folder);
	free(dump);
}
DEFINE_AUTO(struct dump, dump_free)

void jit_injector_free(struct jit_injector *jit)
{
	vec_for_each(entry, &jit->due.heap)
		dump_free(entry->item);
	order_free(&jit->due);
	map_free(&jit->lives);
	map_free(&jit->seen);
	map_free(&jit->name_uses);
}

void jit_injector_learn(struct jit_injector *jit, const struct perfdata_record *record)
{
	struct cursor body = perfdata_body(jit->replay->file, record);

	if (record->type != PERFDATA_TIME_CONV)
		return;
	jit->cycles.shift = cursor_u64(&body) % 64;
	jit->cycles.multiplier = cursor_u64(&body);
	jit->cycles.zero = cursor_u64(&body);
}

/* Of its next record, by the recording's clock. */
static u64 time_of(const struct jit_injector *jit, const struct dump *dump)
{
	u64 time = dump->next.record.time;

	if (!dump->file.has_cpu_clock)
		return time;
	return jit->cycles.zero +
	       (u64)((unsigned __int128)time * jit->cycles.multiplier >> jit->cycles.shift);
}

/* Takes the dump over. */
static void queue_next(struct jit_injector *jit, struct dump *dump)
{
	if (jitdump_next(&dump->file, &dump->next))
		order_add(&jit->due, time_of(jit, dump), dump);
	else
		dump_free(dump);
}

static struct error *check_clock(const struct jit_injector *jit, const struct dump *dump, const char *path)
{
	const struct perfdata *file = jit->replay->file;

	if (dump->file.has_cpu_clock && !jit->cycles.multiplier)
		return error_new(EINVAL, "%s is timed in CPU cycles, which %s cannot convert", path,
				 file->name);
	vec_for_each(event, &file->header.events) {
		const struct perf_event_attr *attr = &event->attr;

		if (!attr->sample_id_all || !(attr->sample_type & PERF_SAMPLE_TIME) ||
		    (!dump->file.has_cpu_clock && (!attr->use_clockid || attr->clockid != CLOCK_MONOTONIC)))
			return error_remedy(error_new(EINVAL, "%s is not timed by the same clock as %s",
						      file->name, path),
					    "Record with `-k mono`.");
	}
	return NULL;
}

/* A container's folders are never written to: they are not ours to trust, and go when it does. */
static struct error *choose_folder(const struct jit_injector *jit, struct dump *dump, const char *path,
				   bool is_here)
{
	dump->folder = mem_string_n(path, strrchr(path, '/') - path);
	if (is_here)
		dump->folder_fd = file_direct_folder(AT_FDCWD, *dump->folder ? dump->folder : "/");
	if (dump->folder_fd >= 0 && !faccessat(dump->folder_fd, ".", W_OK, AT_EACCESS))
		return NULL;
	close_fd(&dump->folder_fd);
	dump->folder_fd = file_own_folder(AT_FDCWD, jit->folder, O_NOFOLLOW);
	free(MOVE_LEAVING(dump->folder, dump->folder_fd < 0 ? NULL : realpath(jit->folder, NULL)));
	if (dump->folder)
		return NULL;
	return error_remedy(
		error_system(errno, "cannot write the JIT's functions to %s", jit->folder),
		"It must be a folder of your own, and no symlink. Remove it, or choose another -o.");
}

static struct error *open_dump(struct jit_injector *jit, const struct record *marker)
{
	struct dso_mapping mapping = mapped_files_describe(marker);
	u64 life = map_insert(&jit->lives, marker->pid)->number;
	/* A marker without a time was read from /proc, where a child still shows its parent's. */
	const u64 identity[] = { marker->time ? marker->pid : 0, life, mapping.device, mapping.inode };
	struct stat status;
	bool is_here;

	if (map_insert(&jit->seen, hash_bytes(identity, sizeof(identity)))->number++)
		return NULL;
	AUTO(dump_free) struct dump *dump = NEW(struct dump);

	mapping.time = marker->time;
	int fd = dsos_open_jitdump(jit->replay->dsos, &mapping, &is_here);

	*dump = (struct dump){ .file.window.fd = fd, .marker = *marker, .life = life, .folder_fd = -1 };
	if (fd < 0) {
		log_note("process %d's code stays unnamed: its %s is gone or cannot be read. If you have a "
			 "copy at that path under some folder, give that as --symfs",
			 marker->pid, mapping.path);
		return NULL;
	}
	if (fstat(fd, &status) || !jitdump_open(&dump->file, fd)) {
		log_note("process %d's code stays unnamed: its %s is no jitdump", marker->pid, mapping.path);
		return NULL;
	}
	dump->mode = (status.st_mode & 0644) | 0600; /* the code is as private as the dump */
	TRY(check_clock(jit, dump, mapping.path));
	TRY(choose_folder(jit, dump, mapping.path, is_here));
	log_verbose("process %d: the functions of %s go to %s/", marker->pid, mapping.path, dump->folder);
	jit->dumps++;
	queue_next(jit, MOVE(dump));
	return NULL;
}

static bool starts_afresh(const struct record *record)
{
	if (record->type == PERF_RECORD_COMM)
		return record->misc & PERF_RECORD_MISC_COMM_EXEC;
	/* With that flag, perf has made it up for a process that was running already. */
	return record->type == PERF_RECORD_FORK && record->pid != record->parent.pid &&
	       !(record->misc & PERF_RECORD_MISC_FORK_EXEC);
}

struct error *jit_injector_follow(struct jit_injector *jit, const struct record *record)
{
	struct map_entry *life = starts_afresh(record) ? map_find(&jit->lives, record->pid) : NULL;

	if (life)
		life->number++;
	if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) && record->pid > 0 &&
	    dso_path_is_jitdump(record->mmap.path))
		return open_dump(jit, record);
	return NULL;
}

/* Whatever has the name is removed, never opened: so no link, hard or symbolic, leads the write elsewhere. */
static bool create_file(const struct dump *dump, const char *name, const struct strbuf *contents)
{
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	AUTO_CLOSE int fd = openat(dump->folder_fd, name, flags, dump->mode);

	if (fd < 0 && errno == EEXIST && !unlinkat(dump->folder_fd, name, 0))
		fd = openat(dump->folder_fd, name, flags, dump->mode);
	return fd >= 0 && file_write_all(fd, contents->text, contents->length) && !close(MOVE_FD(fd));
}

/* Process ids come round again, and so may a runtime's indexes. */
static char *function_path(struct jit_injector *jit, const struct dump *dump, s32 pid)
{
	u64 index = dump->next.record.index;
	u64 uses = map_insert(&jit->name_uses, (u64)pid << 40 ^ index)->number++;

	return uses ? mem_format("%s/jitted-%d-%llu.%llu.so", dump->folder, pid, index, uses)
		    : mem_format("%s/jitted-%d-%llu.so", dump->folder, pid, index);
}

static struct error *write_function(struct jit_injector *jit, struct dump *dump, s32 pid)
{
	AUTO_CODE struct code code = { 0 };
	AUTO_STRBUF struct strbuf image = { 0 };
	u64 index = dump->next.record.index, size = dump->next.record.code_size;

	map_remove(&dump->by_index, index);
	if (!size || !jitdump_read_code(&dump->file, &dump->next.function, &code))
		return NULL;
	/* perf's unwinder reads the rules through the mapping. */
	const struct function function = { function_path(jit, dump, pid), code_elf_write(&code, &image),
					   code.mapped_rules ? roundup(size, 8) + code.mapped_rules : size };

	map_insert(&dump->by_index, index)->number = dump->functions.count;
	vec_push(&dump->functions, function);
	jit->functions++;
	if (!create_file(dump, basename(function.path), &image))
		return error_system(errno, "cannot write %s", function.path);
	return NULL;
}

/* In a PID namespace, a record's ids mean nothing to the recording. False if its process cannot be told. */
static bool find_task(const struct jit_injector *jit, const struct dump *dump, struct record *mapping)
{
	const struct jitdump_record *record = &dump->next.record;
	bool shares_our_ids = dump->file.pid == dump->marker.pid;
	bool is_of_child = record->pid > 0 && record->pid != dump->file.pid;

	if (is_of_child &&
	    (!shares_our_ids || !tasks_process(jit->replay->machine->tasks, record->pid, mapping->time)))
		return false;
	if (shares_our_ids && record->pid > 0 && record->tid > 0) {
		mapping->pid = record->pid;
		mapping->tid = record->tid;
	}
	return true;
}

static struct error *give_next(struct jit_injector *jit, struct dump *dump)
{
	const struct jitdump_record *record = &dump->next.record;
	struct record mapping = dump->marker;

	mapping.type = PERF_RECORD_MMAP2;
	mapping.misc = PERF_RECORD_MISC_USER;
	mapping.time = MAX(time_of(jit, dump), jit->replay->now);
	if (!find_task(jit, dump, &mapping))
		return NULL;
	if (record->type == JITDUMP_LOAD)
		TRY(write_function(jit, dump, mapping.pid));
	const struct map_entry *known = map_find(&dump->by_index, record->index);

	if (!known)
		return NULL;
	const struct function *function = &dump->functions.items[known->number];

	mapping.mmap = (struct record_mmap){ .start = record->address,
					     .length = function->mapped_size,
					     .offset = CODE_ELF_START,
					     .build_id = function->id.bytes,
					     .build_id_size = function->id.size,
					     .executable = true,
					     .path = function->path };
	return jit->add_mapping(jit->context, &mapping);
}

struct error *jit_injector_advance(struct jit_injector *jit, u64 time)
{
	for (;;) {
		AUTO(dump_free) struct dump *dump = order_take(&jit->due, time);

		if (!dump)
			return NULL;
		if (map_find(&jit->lives, dump->marker.pid)->number != dump->life)
			continue;
		TRY(give_next(jit, dump));
		queue_next(jit, MOVE(dump));
	}
}
