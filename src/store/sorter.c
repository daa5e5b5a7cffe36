#include "store/sorter.h"

#include "base/file.h"

#define OVERFLOW_LIMIT (64ULL << 30)

enum {
	CHUNK_SIZE = 120 << 10, /* small enough that malloc() recycles it */
	HELD_OF_A_FILE = 4 << 20,
	HELD_OF_A_PIPE = 64 << 20,
	RUN_LIMIT = 4 << 20,
};

/* Records that were next to each other. */
struct chunk {
	u8 *bytes; /* NULL while it is dropped */
	u32 size, room;
	int fd; /* where it can be read again, or -1 */
	u64 offset;
	bool overflowed;
	u32 runs;
};

struct sorter_run {
	struct chunk *chunk;
	u32 at, end;
	u64 rank; /* equal times keep the order of the file */
};

static void drop(struct sorter *sorter, struct chunk *chunk)
{
	if (chunk->bytes)
		sorter->held -= chunk->room;
	free(MOVE(chunk->bytes));
}

static void run_free(struct sorter *sorter, struct sorter_run *run)
{
	if (!run)
		return;
	struct chunk *chunk = run->chunk;

	free(run);
	if (--chunk->runs)
		return;
	if (chunk->overflowed) {
		fallocate(chunk->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)chunk->offset,
			  chunk->size);
		sorter->overflow_held -= chunk->size;
	}
	drop(sorter, chunk);
	free(chunk);
}

void sorter_free(struct sorter *sorter)
{
	vec_for_each(entry, &sorter->runs.heap)
		run_free(sorter, entry->item);
	run_free(sorter, sorter->spent);
	order_free(&sorter->runs);
	if (sorter->overflow)
		fclose(sorter->overflow);
}

static struct error *write_to_overflow(struct sorter *sorter, struct chunk *chunk)
{
	sorter->overflow = sorter->overflow ?: tmpfile();
	if (sorter->overflow_held > OVERFLOW_LIMIT)
		return error_remedy(error_new(EFBIG,
					      "more than %llu GiB of its records wait to be put in order",
					      OVERFLOW_LIMIT >> 30),
				    "Record with --switch-output, or without -z and to a file.");
	if (!sorter->overflow || !file_write_all(fileno(sorter->overflow), chunk->bytes, chunk->size))
		return error_system(errno, "cannot keep its records in /tmp to put them in order");
	chunk->fd = fileno(sorter->overflow);
	chunk->offset = sorter->overflow_end;
	chunk->overflowed = true;
	sorter->overflow_end += chunk->size;
	sorter->overflow_held += chunk->size;
	return NULL;
}

static struct error *close_chunk(struct sorter *sorter)
{
	struct chunk *chunk = MOVE(sorter->open)->chunk;

	if (sorter->held > (chunk->fd < 0 ? HELD_OF_A_PIPE : HELD_OF_A_FILE)) {
		if (chunk->fd < 0)
			TRY(write_to_overflow(sorter, chunk));
		drop(sorter, chunk);
	}
	return NULL;
}

static bool can_join(const struct chunk *chunk, const struct perfdata_record *record)
{
	return chunk->size + record->size <= CHUNK_SIZE && chunk->fd == record->fd &&
	       (record->fd < 0 || chunk->offset + chunk->size == record->offset);
}

static void append(struct sorter *sorter, struct chunk *chunk, const struct perfdata_record *record)
{
	if (chunk->size + record->size > chunk->room) {
		u32 room = MIN(8 * (chunk->size + record->size), CHUNK_SIZE);

		chunk->bytes = mem_resize(chunk->bytes, room, 1);
		sorter->held += room - MOVE_LEAVING(chunk->room, room);
	}
	memcpy(chunk->bytes + chunk->size, record->bytes, record->size);
	chunk->size += record->size;
}

static struct error *start_run(struct sorter *sorter, const struct perfdata_record *record, u64 time)
{
	if (sorter->runs.heap.count >= RUN_LIMIT)
		return error_remedy(
			error_new(EFBIG, "more than %d of its records are out of order", RUN_LIMIT),
			"If the file is not damaged, record with --switch-output.");
	struct chunk *chunk = sorter->open ? sorter->open->chunk : NEW(struct chunk);

	if (!chunk->runs++) {
		chunk->fd = record->fd;
		chunk->offset = record->offset;
	}
	sorter->open = NEW(struct sorter_run);
	*sorter->open = (struct sorter_run){ chunk, chunk->size, chunk->size, sorter->runs_made++ };
	order_add_ranked(&sorter->runs, time, sorter->open->rank, sorter->open);
	return NULL;
}

struct error *sorter_add(struct sorter *sorter, const struct perfdata_record *record, u64 time)
{
	if (sorter->open && !can_join(sorter->open->chunk, record))
		TRY(close_chunk(sorter));
	if (!sorter->open || time < sorter->last_time)
		TRY(start_run(sorter, record, time));
	append(sorter, sorter->open->chunk, record);
	sorter->open->end += record->size;
	sorter->last_time = time;
	return NULL;
}

static struct error *changed(void)
{
	return error_new(EIO, "it changed while it was being read");
}

static struct error *read_again(struct sorter *sorter, struct chunk *chunk)
{
	chunk->room = chunk->size;
	chunk->bytes = mem_resize(NULL, chunk->room, 1);
	sorter->held += chunk->room;
	return pread(chunk->fd, chunk->bytes, chunk->size, (off_t)chunk->offset) == chunk->size ? NULL
												: changed();
}

/* Empty if the run does not hold it. */
static struct cursor first_record(const struct sorter *sorter, const struct sorter_run *run)
{
	struct cursor record = { run->chunk->bytes + run->at, run->end - run->at,
				 .swap = sorter->formats->swap };
	struct cursor header = record;

	cursor_take(&header, offsetof(struct perf_event_header, size));
	size_t size = cursor_u16(&header);

	record.size = size <= record.size ? size : 0;
	return record;
}

struct error *sorter_take(struct sorter *sorter, u64 until, struct cursor *out)
{
	run_free(sorter, MOVE(sorter->spent));
	if (sorter->open)
		TRY(close_chunk(sorter));
	struct sorter_run *run = sorter->spent = order_take(&sorter->runs, until);

	out->size = 0;
	if (!run)
		return NULL;
	if (!run->chunk->bytes)
		TRY(read_again(sorter, run->chunk));
	*out = first_record(sorter, run);
	if (!out->size)
		return changed();
	run->at += out->size;
	if (run->at < run->end) {
		struct cursor next = first_record(sorter, run);

		order_add_ranked(&sorter->runs, record_time(sorter->formats, next.bytes, next.size),
				 run->rank, MOVE(sorter->spent));
	}
	return NULL;
}
