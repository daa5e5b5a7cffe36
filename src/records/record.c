#include "records/record.h"

enum {
	WORD = sizeof(u64),
	FIRST_USER_TYPE = 64,	   /* from here on they are perf's own records, which have no sample_id */
	BRANCH_COUNTERS = 1 << 19, /* PERF_SAMPLE_BRANCH_COUNTERS, which older headers lack */
	BUILD_ID_ROOM = 20,
};

/* The one-word fields before a sample's time and before its id; those of a sample_id after each. */
#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define BEFORE_ID (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define AFTER_TIME (PERF_SAMPLE_ID | AFTER_ID)
#define SAMPLE_ID (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | AFTER_TIME)

size_t record_formats_add(struct record_formats *formats, const struct perf_event_attr *attr, size_t event)
{
	vec_push(&formats->list, (struct record_format){ *attr, event });
	return formats->list.count - 1;
}

void record_formats_add_id(struct record_formats *formats, u64 id, size_t index)
{
	map_insert(&formats->by_id, id)->number = index;
}

/* If any member logs its counter in the branches, the kernel adds the counters to every member's samples. */
void record_formats_group(struct record_formats *formats, size_t first, size_t end)
{
	u64 counters = 0;

	for (size_t i = first; i < end; i++)
		counters |= formats->list.items[i].attr.branch_sample_type & BRANCH_COUNTERS;
	for (size_t i = first; i < end; i++)
		formats->list.items[i].attr.branch_sample_type |= counters;
}

void record_formats_free(struct record_formats *formats)
{
	vec_free(&formats->list);
	map_free(&formats->by_id);
}

static size_t size_of_fields(u64 fields)
{
	size_t size = 0;

	/* There are few, and for the baseline x86-64 the builtin is a call. */
	for (; fields; fields &= fields - 1)
		size += WORD;
	return size;
}

static struct cursor read_header(const struct record_formats *formats, const void *bytes, size_t size,
				 struct perf_event_header *header)
{
	struct cursor cursor = { .bytes = bytes, .size = size, .swap = formats->swap };

	header->type = cursor_u32(&cursor);
	header->misc = cursor_u16(&cursor);
	header->size = cursor_u16(&cursor);
	return cursor;
}

static bool has_sample_id(const struct perf_event_attr *attr, u32 type)
{
	return attr->sample_id_all && type < FIRST_USER_TYPE;
}

/* The word that follows `before` in a sample, or that `after` follows in any other record. 0 if absent. */
static u64 peek_field(struct cursor body, const struct perf_event_attr *attr, u32 type, u64 before, u64 after)
{
	if (type == PERF_RECORD_SAMPLE)
		cursor_take(&body, size_of_fields(attr->sample_type & before));
	else if (has_sample_id(attr, type))
		cursor_seek(&body, body.size - WORD - size_of_fields(attr->sample_type & after));
	else
		return 0;
	return cursor_u64(&body);
}

/* All the events of one source keep their id in the same place. */
static const struct record_format *find_format(const struct record_formats *formats, struct cursor body,
					       u32 type)
{
	const struct record_format *first = formats->list.items;
	u64 id;

	if (formats->list.count == 1)
		return first;
	if (first->attr.sample_type & PERF_SAMPLE_IDENTIFIER)
		id = peek_field(body, &first->attr, type, 0, 0);
	else if (first->attr.sample_type & PERF_SAMPLE_ID)
		id = peek_field(body, &first->attr, type, BEFORE_ID, AFTER_ID);
	else
		return first;
	const struct map_entry *entry = map_find(&formats->by_id, id);

	return entry ? first + entry->number : first;
}

u64 record_time(const struct record_formats *formats, const void *bytes, size_t size)
{
	struct perf_event_header header;
	struct cursor body = read_header(formats, bytes, size, &header);
	const struct perf_event_attr *attr = &find_format(formats, body, header.type)->attr;

	if (!(attr->sample_type & PERF_SAMPLE_TIME))
		return 0;
	return peek_field(body, attr, header.type, BEFORE_TIME, AFTER_TIME);
}

static u64 word_if(struct cursor *cursor, u64 present)
{
	return present ? cursor_u64(cursor) : 0;
}

static struct record_words take_words(struct cursor *cursor, u64 items, u64 words_each)
{
	if (items > cursor->size)
		cursor->failed = true;
	const u8 *bytes = cursor_take(cursor, items * words_each * WORD);

	return (struct record_words){ bytes, bytes ? items * words_each : 0 };
}

static void read_task_ids(struct cursor *cursor, struct record *out)
{
	out->pid = (s32)cursor_u32(cursor);
	out->tid = (s32)cursor_u32(cursor);
}

/* The run of fields that samples and sample_id have in common. */
static void read_ids_and_cpu(struct cursor *cursor, u64 fields, struct record *out)
{
	if (fields & PERF_SAMPLE_ID)
		out->id = cursor_u64(cursor);
	out->stream_id = word_if(cursor, fields & PERF_SAMPLE_STREAM_ID);
	if (fields & PERF_SAMPLE_CPU) {
		out->cpu = (s32)cursor_u32(cursor);
		cursor_u32(cursor);
	}
}

static struct record_words take_read_values(struct cursor *cursor, u64 format)
{
	u64 times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	u64 words_each = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	size_t start = cursor->offset;

	take_words(cursor, format & PERF_FORMAT_GROUP ? cursor_u64(cursor) : 1, words_each);
	cursor_take(cursor, size_of_fields(times));
	return (struct record_words){ cursor->bytes + start, (cursor->offset - start) / WORD };
}

static void read_branches(struct cursor *cursor, u64 branch_type, struct record_sample *sample)
{
	u64 count = cursor_u64(cursor);

	word_if(cursor, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->branches = take_words(cursor, count, sizeof(struct perf_branch_entry) / WORD);
	sample->branches_are_calls = branch_type & PERF_SAMPLE_BRANCH_CALL_STACK;
	sample->branches_are_all = branch_type & PERF_SAMPLE_BRANCH_ANY;
	if (branch_type & BRANCH_COUNTERS)
		sample->branch_counters = take_words(cursor, count, 1);
}

static void read_registers(struct cursor *cursor, u64 mask, struct record_registers *out)
{
	out->abi = cursor_u64(cursor);
	if (out->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	out->mask = mask;
	out->values = take_words(cursor, __builtin_popcountll(mask), 1);
}

static void read_stack(struct cursor *cursor, struct record_sample *sample)
{
	u64 room = cursor_u64(cursor);

	if (!room)
		return;
	sample->stack = cursor_take(cursor, room);
	sample->stack_size = cursor_u64(cursor);
	if (sample->stack_size > room)
		cursor->failed = true;
}

/* In the order of the kernel's perf_output_sample(), which the comment in perf_event.h departs from. */
static void read_sample(struct cursor *cursor, const struct perf_event_attr *attr, struct record *out)
{
	struct record_sample *sample = &out->sample;
	u64 fields = attr->sample_type;

	out->id = word_if(cursor, fields & PERF_SAMPLE_IDENTIFIER);
	sample->ip = word_if(cursor, fields & PERF_SAMPLE_IP);
	if (fields & PERF_SAMPLE_TID)
		read_task_ids(cursor, out);
	out->time = word_if(cursor, fields & PERF_SAMPLE_TIME);
	sample->address = word_if(cursor, fields & PERF_SAMPLE_ADDR);
	read_ids_and_cpu(cursor, fields, out);
	sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(cursor) : attr->sample_period;
	if (fields & PERF_SAMPLE_READ)
		sample->read = take_read_values(cursor, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->chain = take_words(cursor, cursor_u64(cursor), 1);
	if (fields & PERF_SAMPLE_RAW) {
		sample->raw_size = cursor_u32(cursor);
		sample->raw = cursor_take(cursor, sample->raw_size);
	}
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		read_branches(cursor, attr->branch_sample_type, sample);
	if (fields & PERF_SAMPLE_REGS_USER)
		read_registers(cursor, attr->sample_regs_user, &sample->user_registers);
	if (fields & PERF_SAMPLE_STACK_USER)
		read_stack(cursor, sample);
	sample->weight = word_if(cursor, fields & PERF_SAMPLE_WEIGHT_TYPE);
	sample->data_source = word_if(cursor, fields & PERF_SAMPLE_DATA_SRC);
	sample->transaction = word_if(cursor, fields & PERF_SAMPLE_TRANSACTION);
	if (fields & PERF_SAMPLE_REGS_INTR)
		read_registers(cursor, attr->sample_regs_intr, &sample->interrupt_registers);
	sample->physical_address = word_if(cursor, fields & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = word_if(cursor, fields & PERF_SAMPLE_CGROUP);
	sample->data_page_size = word_if(cursor, fields & PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = word_if(cursor, fields & PERF_SAMPLE_CODE_PAGE_SIZE);
	sample->aux_size = word_if(cursor, fields & PERF_SAMPLE_AUX);
	cursor_take(cursor, sample->aux_size);
}

/* Reads the sample_id at the end of `body`, and cuts it off. */
static void read_sample_id(struct cursor *body, u64 fields, struct record *out)
{
	size_t size = size_of_fields(fields & SAMPLE_ID);
	struct cursor cursor = *body;

	if (size > cursor_left(body)) {
		body->failed = true;
		return;
	}
	body->size -= size;
	cursor_seek(&cursor, body->size);
	if (fields & PERF_SAMPLE_TID)
		read_task_ids(&cursor, out);
	out->time = word_if(&cursor, fields & PERF_SAMPLE_TIME);
	read_ids_and_cpu(&cursor, fields, out);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		out->id = cursor_u64(&cursor);
}

static void read_file_identity(struct cursor *cursor, u16 misc, struct record_mmap *mmap)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		size_t size = cursor_u8(cursor);

		cursor_take(cursor, 3);
		mmap->build_id = cursor_take(cursor, BUILD_ID_ROOM);
		mmap->build_id_size = MIN(size, BUILD_ID_ROOM);
		return;
	}
	mmap->major = cursor_u32(cursor);
	mmap->minor = cursor_u32(cursor);
	mmap->inode = cursor_u64(cursor);
	mmap->inode_generation = cursor_u64(cursor);
}

static void read_mmap(struct cursor *cursor, struct record *out)
{
	struct record_mmap *mmap = &out->mmap;

	read_task_ids(cursor, out);
	mmap->start = cursor_u64(cursor);
	mmap->length = cursor_u64(cursor);
	mmap->offset = cursor_u64(cursor);
	mmap->executable = !(out->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (out->type == PERF_RECORD_MMAP2) {
		read_file_identity(cursor, out->misc, mmap);
		cursor_u64(cursor); /* the protection and the flags */
	}
	mmap->path = cursor_string(cursor);
}

static void read_fork_or_exit(struct cursor *cursor, struct record *out)
{
	out->pid = (s32)cursor_u32(cursor);
	out->parent.pid = (s32)cursor_u32(cursor);
	out->tid = (s32)cursor_u32(cursor);
	out->parent.tid = (s32)cursor_u32(cursor);
}

static void read_ksymbol(struct cursor *cursor, struct record *out)
{
	out->ksymbol.address = cursor_u64(cursor);
	out->ksymbol.length = cursor_u32(cursor);
	out->ksymbol.kind = cursor_u16(cursor);
	out->ksymbol.removed = cursor_u16(cursor) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	out->ksymbol.name = cursor_string(cursor);
}

static void read_side_band(struct cursor *cursor, struct record *out)
{
	switch (out->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		read_mmap(cursor, out);
		break;
	case PERF_RECORD_COMM:
		read_task_ids(cursor, out);
		out->comm = cursor_string(cursor);
		break;
	case PERF_RECORD_NAMESPACES:
		read_task_ids(cursor, out);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		read_fork_or_exit(cursor, out);
		break;
	case PERF_RECORD_LOST:
		out->id = cursor_u64(cursor);
		out->lost = cursor_u64(cursor);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		out->lost = cursor_u64(cursor);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		out->time = cursor_u64(cursor);
		out->id = cursor_u64(cursor);
		out->stream_id = cursor_u64(cursor);
		break;
	case PERF_RECORD_AUX:
		cursor_take(cursor, 2 * sizeof(u64)); /* where its bytes are */
		out->aux_flags = cursor_u64(cursor);
		break;
	case PERF_RECORD_KSYMBOL:
		read_ksymbol(cursor, out);
		break;
	case PERF_RECORD_BPF_EVENT:
		out->bpf.kind = cursor_u16(cursor);
		cursor_u16(cursor);
		out->bpf.program = cursor_u32(cursor);
		break;
	case PERF_RECORD_CGROUP:
		out->cgroup.id = cursor_u64(cursor);
		out->cgroup.path = cursor_string(cursor);
		break;
	default:
		break;
	}
}

bool record_decode(const struct record_formats *formats, const void *bytes, size_t size, struct record *out)
{
	struct perf_event_header header;
	struct cursor body = read_header(formats, bytes, size, &header);
	const struct record_format *format = find_format(formats, body, header.type);

	*out = (struct record){ .bytes = bytes,
				.type = header.type,
				.misc = header.misc,
				.swap = formats->swap,
				.event = format->event,
				.pid = -1,
				.tid = -1,
				.cpu = -1 };
	if (header.type == PERF_RECORD_SAMPLE) {
		read_sample(&body, &format->attr, out);
		return !body.failed;
	}
	if (has_sample_id(&format->attr, header.type))
		read_sample_id(&body, format->attr.sample_type, out);
	read_side_band(&body, out);
	return !body.failed;
}
