#include "store/perfdata_header.h"

#include "base/text.h"
#include "event/attr_name.h"
#include "store/tracing.h"

enum {
	EVENT_LIMIT = 1 << 16,
	ID_LIMIT = 1 << 24,
	BUILD_ID_COUNT_LIMIT = 1 << 22,
};

void perfdata_header_free(struct perfdata_header *header)
{
	vec_for_each(event, &header->events) {
		vec_free(&event->ids);
		free(event->name);
		free(event->group_name);
	}
	vec_for_each(entry, &header->build_ids)
		free(entry->path);
	for (size_t i = 0; i < ARRAY_SIZE(header->features); i++)
		strbuf_free(&header->features[i]);
	vec_free(&header->events);
	vec_free(&header->build_ids);
	record_formats_free(&header->formats);
	tracing_free(header->tracing);
}

static void reverse_bytes(u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size / 2; i++)
		bytes[i] = MOVE_LEAVING(bytes[size - 1 - i], bytes[i]);
}

/* A machine of the other byte order fills each byte of a bit field from the other end. */
static void mirror_bits(u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		u8 mirrored = 0;

		for (int bit = 0; bit < 8; bit++)
			mirrored |= (bytes[i] >> bit & 1) << (7 - bit);
		bytes[i] = mirrored;
	}
}

static void swap_attr(struct perf_event_attr *attr)
{
	static const u8 field_sizes[] = {
		4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8, 8, 8, 4, 4, 8, 4, 2, 2, 4, 4, 8, 8
	};
	const size_t flags = offsetof(struct perf_event_attr, read_format) + sizeof(u64);
	size_t at = 0;

	for (size_t i = 0; i < ARRAY_SIZE(field_sizes) && at < sizeof(*attr); at += field_sizes[i++])
		(at == flags ? mirror_bits : reverse_bytes)((u8 *)attr + at, field_sizes[i]);
	/* Mirroring has also exchanged the two bits of the only wider flag. */
	attr->precise_ip = attr->precise_ip >> 1 | (attr->precise_ip & 1) << 1;
}

static void set_name(struct perfdata_event *event, const char *name)
{
	if (!*name)
		return;
	free(MOVE_LEAVING(event->name, mem_string(name)));
	event->is_named = true;
}

static void name_tracepoint(const struct perfdata_header *header, struct perfdata_event *event)
{
	if (event->is_named || event->attr.type != PERF_TYPE_TRACEPOINT)
		return;
	AUTO_FREE char *name = tracing_event_name(header->tracing, event->attr.config);

	set_name(event, name ?: "");
}

struct error *perfdata_header_add_event(struct perfdata_header *header, struct cursor attr, struct cursor ids)
{
	struct perfdata_event event = { .leader = header->events.count };
	size_t size = MIN(cursor_left(&attr), sizeof(event.attr));

	if (size < PERF_ATTR_SIZE_VER0)
		return error_new(EINVAL, "the description of event %u is damaged", event.leader + 1);
	if (header->events.count == EVENT_LIMIT ||
	    header->formats.by_id.count + cursor_left(&ids) / sizeof(u64) > ID_LIMIT)
		return error_remedy(error_new(EFBIG, "it passes the limit of %d events or %d counters",
					      EVENT_LIMIT, ID_LIMIT),
				    "If the file is not damaged, record fewer events or threads.");
	memcpy(&event.attr, cursor_take(&attr, size), size);
	if (header->formats.swap)
		swap_attr(&event.attr);
	record_formats_add(&header->formats, &event.attr, event.leader);
	while (cursor_left(&ids) >= sizeof(u64)) {
		size_t known = header->formats.by_id.count;
		u64 id = cursor_u64(&ids);

		record_formats_add_id(&header->formats, id, event.leader);
		if (header->formats.by_id.count > known)
			vec_push(&event.ids, id);
	}
	event.name = attr_name(&event.attr);
	name_tracepoint(header, &event);
	vec_push(&header->events, event);
	return NULL;
}

struct cursor perfdata_feature(const struct perfdata_header *header, enum perfdata_feature feature)
{
	const struct strbuf *bytes = &header->features[feature];

	return (struct cursor){ (const u8 *)strbuf_text(bytes), bytes->length, .swap = header->formats.swap };
}

const char *perfdata_take_string(struct cursor *cursor)
{
	u32 size = cursor_u32(cursor);
	const char *text = cursor_take(cursor, size);

	return text && memchr(text, '\0', size) ? text : "";
}

const char *perfdata_feature_text(const struct perfdata_header *header, enum perfdata_feature feature)
{
	struct cursor cursor = perfdata_feature(header, feature);

	return perfdata_take_string(&cursor);
}

static void read_event_names(struct perfdata_header *header, struct cursor cursor)
{
	u32 count = cursor_u32(&cursor), attr_size = cursor_u32(&cursor);

	for (size_t i = 0; i < MIN(count, header->events.count); i++) {
		cursor_take(&cursor, attr_size);
		u64 id_count = cursor_u32(&cursor);

		set_name(&header->events.items[i], perfdata_take_string(&cursor));
		cursor_take(&cursor, id_count * sizeof(u64));
	}
}

static void read_groups(struct perfdata_header *header, struct cursor cursor)
{
	u64 first_free = 0;

	vec_for_each(event, &header->events)
		event->leader = event - header->events.items;
	for (u32 count = cursor_u32(&cursor); count--;) {
		const char *name = perfdata_take_string(&cursor);
		u64 leader = cursor_u32(&cursor), end = leader + cursor_u32(&cursor);

		if (cursor.failed || leader < first_free || end == leader || end > header->events.count)
			return;
		for (u64 member = leader; member < end; member++)
			header->events.items[member].leader = leader;
		record_formats_group(&header->formats, leader, end);
		if (*name && !text_equal(name, PERFDATA_UNNAMED_GROUP))
			free(MOVE_LEAVING(header->events.items[leader].group_name, mem_string(name)));
		first_free = end;
	}
}

/* Steps over one perfdata_build_id_record. */
static void read_build_id(struct perfdata_header *header, struct cursor *records)
{
	struct cursor cursor = *records;

	cursor_u32(&cursor);
	u16 misc = cursor_u16(&cursor), size = cursor_u16(&cursor);

	cursor_take(records, MAX(size, sizeof(struct perfdata_build_id_record)));
	cursor_u32(&cursor);
	const u8 *id = cursor_take(&cursor, PERFDATA_BUILD_ID_ROOM);
	size_t id_size = cursor_u8(&cursor);

	cursor_take(&cursor, 3);
	if (records->failed || header->build_ids.count == BUILD_ID_COUNT_LIMIT)
		return;
	cursor.size = records->offset;
	if (!(misc & PERFDATA_MISC_BUILD_ID_SIZE) || id_size > PERFDATA_BUILD_ID_ROOM)
		id_size = PERFDATA_BUILD_ID_ROOM;
	vec_push(&header->build_ids,
		 (struct perfdata_build_id){ mem_string(cursor_string(&cursor)), build_id_from(id, id_size),
					     misc & PERF_RECORD_MISC_CPUMODE_MASK });
}

static struct error *read_tracing_data(struct perfdata_header *header, struct cursor cursor)
{
	if (header->tracing)
		return NULL;
	TRY(tracing_parse(cursor.bytes, cursor.size, &header->tracing));
	vec_for_each(event, &header->events)
		name_tracepoint(header, event);
	return NULL;
}

struct error *perfdata_header_add_feature(struct perfdata_header *header, u64 feature, const void *bytes,
					  size_t size)
{
	if (feature >= PERFDATA_FEATURE_BITS)
		return NULL;
	strbuf_truncate(&header->features[feature], 0);
	memcpy(strbuf_extend(&header->features[feature], size), bytes, size);
	struct cursor cursor = perfdata_feature(header, feature);

	if (feature == FEATURE_EVENT_DESC)
		read_event_names(header, cursor);
	if (feature == FEATURE_GROUP_DESC)
		read_groups(header, cursor);
	while (feature == FEATURE_BUILD_ID && cursor_left(&cursor))
		read_build_id(header, &cursor);
	return feature == FEATURE_TRACING_DATA && size ? read_tracing_data(header, cursor) : NULL;
}

static struct error *follow_attr(struct perfdata_header *header, struct cursor attr)
{
	struct cursor ids = attr, size_field = attr;

	cursor_u32(&size_field);
	attr.failed = !cursor_take(&ids, cursor_u32(&size_field) ?: PERF_ATTR_SIZE_VER0);
	attr.size = ids.offset;
	return perfdata_header_add_event(header, attr, ids);
}

static void follow_update(struct perfdata_header *header, struct cursor body)
{
	u64 kind = cursor_u64(&body);
	const struct map_entry *event = map_find(&header->formats.by_id, cursor_u64(&body));

	if (event && kind == UPDATE_NAME)
		set_name(&header->events.items[event->number], cursor_string(&body));
}

static struct error *follow_feature(struct perfdata_header *header, struct cursor body)
{
	u64 feature = cursor_u64(&body);

	return perfdata_header_add_feature(header, feature, body.bytes + body.offset, cursor_left(&body));
}

struct error *perfdata_header_follow(struct perfdata_header *header, u32 type, struct cursor record)
{
	struct cursor body = record;

	cursor_take(&body, sizeof(struct perf_event_header));
	switch (type) {
	case PERFDATA_ATTR:
		return follow_attr(header, body);
	case PERFDATA_FEATURE:
		return follow_feature(header, body);
	case PERFDATA_BUILD_ID:
		read_build_id(header, &record);
		return NULL;
	case PERFDATA_EVENT_UPDATE:
		follow_update(header, body);
		return NULL;
	default:
		return NULL;
	}
}
