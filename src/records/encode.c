#include "records/encode.h"

#include <sys/mman.h>

enum {
	WORD = sizeof(u64)
};

void encode_text(struct strbuf *out, const char *text)
{
	size_t length = strlen(text);

	strbuf_add_bytes(out, text, length);
	strbuf_repeat(out, 0, (long)(WORD - length % WORD));
}

size_t encode_start(struct strbuf *out, u32 type, u16 misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };

	strbuf_add_bytes(out, &header, sizeof(header));
	return out->length - sizeof(header);
}

bool encode_end(struct strbuf *out, size_t start)
{
	size_t size = roundup(out->length - start, WORD);

	if (size > UINT16_MAX) {
		strbuf_truncate(out, start);
		return false;
	}
	strbuf_repeat(out, 0, (long)(start + size - out->length));
	memcpy(out->text + start + offsetof(struct perf_event_header, size), &(u16){ size }, sizeof(u16));
	return true;
}

static void encode_pair(struct strbuf *out, u32 first, u32 second)
{
	encode_u32(out, first);
	encode_u32(out, second);
}

static void encode_file_identity(struct strbuf *out, const struct record_mmap *mmap)
{
	struct {
		u8 size, reserved[3], bytes[20];
	} id = { .size = mmap->build_id_size };

	if (id.size) {
		memcpy(id.bytes, mmap->build_id, id.size);
		strbuf_add_bytes(out, &id, sizeof(id));
		return;
	}
	encode_pair(out, mmap->major, mmap->minor);
	encode_u64(out, mmap->inode);
	encode_u64(out, mmap->inode_generation);
}

static void encode_mmap(struct strbuf *out, const struct record *record)
{
	const struct record_mmap *mmap = &record->mmap;

	encode_pair(out, record->pid, record->tid);
	encode_u64(out, mmap->start);
	encode_u64(out, mmap->length);
	encode_u64(out, mmap->offset);
	if (record->type == PERF_RECORD_MMAP2) {
		encode_file_identity(out, mmap);
		encode_pair(out, PROT_READ | (mmap->executable ? PROT_EXEC : 0), MAP_PRIVATE);
	}
	encode_text(out, mmap->path);
}

static void encode_ksymbol(struct strbuf *out, const struct record *record)
{
	u16 kind_and_flags[] = { record->ksymbol.kind,
				 record->ksymbol.removed ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0 };

	encode_u64(out, record->ksymbol.address);
	encode_u32(out, record->ksymbol.length);
	strbuf_add_bytes(out, kind_and_flags, sizeof(kind_and_flags));
	encode_text(out, record->ksymbol.name);
}

static void encode_body(struct strbuf *out, const struct record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		encode_mmap(out, record);
		break;
	case PERF_RECORD_COMM:
		encode_pair(out, record->pid, record->tid);
		encode_text(out, record->comm);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		encode_u64(out, record->lost);
		break;
	case PERF_RECORD_KSYMBOL:
		encode_ksymbol(out, record);
		break;
	case PERF_RECORD_CGROUP:
		encode_u64(out, record->cgroup.id);
		encode_text(out, record->cgroup.path);
		break;
	default:
		break;
	}
}

static void encode_sample_id(struct strbuf *out, const struct record *record, u64 fields)
{
	if (fields & PERF_SAMPLE_TID)
		encode_pair(out, record->pid, record->tid);
	if (fields & PERF_SAMPLE_TIME)
		encode_u64(out, record->time);
	if (fields & PERF_SAMPLE_ID)
		encode_u64(out, record->id);
	if (fields & PERF_SAMPLE_STREAM_ID)
		encode_u64(out, record->stream_id);
	if (fields & PERF_SAMPLE_CPU)
		encode_pair(out, MAX(record->cpu, 0), 0);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		encode_u64(out, record->id);
}

static u16 misc_of(const struct record *record)
{
	if (record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2)
		return record->misc;
	bool has_id = record->type == PERF_RECORD_MMAP2 && record->mmap.build_id_size;

	return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) |
	       (has_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0) |
	       (record->mmap.executable ? 0 : PERF_RECORD_MISC_MMAP_DATA);
}

void encode_record(struct strbuf *out, const struct record *record, const struct perf_event_attr *attr)
{
	size_t start = encode_start(out, record->type, misc_of(record));

	encode_body(out, record);
	if (attr->sample_id_all)
		encode_sample_id(out, record, attr->sample_type);
	encode_end(out, start);
}
