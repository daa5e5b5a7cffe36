#include "base/text.h"
#include "store/pprof_reader.h"

enum {
	MAX_SAMPLE_TYPES = 16384,
	MAX_INLINED = 512,
};

struct mapping {
	u32 file;
	u64 bias; /* an address less this is an offset */
};

struct sample_type {
	u32 name, unit;
};

struct resolver {
	struct pprof_tables *tables;
	struct profile *profile;
	VEC(u32) comments;
	VEC(struct sample_type) types;
	u32 default_type;
	VEC(struct mapping) mappings;
	VEC(struct profile_line) functions;
	struct pprof_ids mapping_ids, function_ids;
	VEC(struct profile_line) lines;
};

static void add_id(struct pprof_ids *ids, u64 id, u32 number, struct cursor *in)
{
	if (id - 1 < ids->dense.count || !id || map_find(&ids->sparse, id))
		in->failed = true;
	else if (id - 1 == ids->dense.count)
		vec_push(&ids->dense, number);
	else
		map_insert(&ids->sparse, id)->number = number;
}

static void ids_free(struct pprof_ids *ids)
{
	vec_free(&ids->dense);
	map_free(&ids->sparse);
}

static void read_string(struct resolver *resolver, struct cursor *in)
{
	size_t length = strnlen((const char *)in->bytes, in->size);
	u32 string = intern_bytes(&resolver->profile->strings, in->bytes, length);

	in->failed = !resolver->tables->strings.count && string;
	vec_push(&resolver->tables->strings, string);
}

static void read_comments(struct resolver *resolver, struct cursor *in)
{
	while (cursor_left(in))
		vec_push(&resolver->comments, pprof_find_string(resolver->tables, cursor_varint(in), in));
}

static void read_sample_type(struct resolver *resolver, struct cursor *in)
{
	u64 fields[PPROF_SCALARS];

	pprof_read_scalars(in, fields);
	vec_push(&resolver->types,
		 (struct sample_type){ pprof_find_string(resolver->tables, fields[VALUE_TYPE_NAME], in),
				       pprof_find_string(resolver->tables, fields[VALUE_TYPE_UNIT], in) });
}

static void read_default_type(struct resolver *resolver, struct cursor *in)
{
	resolver->default_type = pprof_find_string(resolver->tables, cursor_varint(in), in);
}

static void read_time(struct resolver *resolver, struct cursor *in)
{
	resolver->profile->start_time = cursor_varint(in);
}

static void read_duration(struct resolver *resolver, struct cursor *in)
{
	resolver->profile->duration = cursor_varint(in);
}

static void read_mapping(struct resolver *resolver, struct cursor *in)
{
	u64 fields[PPROF_SCALARS];

	pprof_read_scalars(in, fields);
	struct profile_file file = {
		.path = pprof_find_string(resolver->tables, fields[MAPPING_PATH], in),
		.build_id = pprof_find_string(resolver->tables, fields[MAPPING_BUILD_ID], in),
	};
	const char *path = profile_text(resolver->profile, file.path);
	u64 bias = fields[MAPPING_START] - fields[MAPPING_FILE_OFFSET];

	if (resolver->tables->own && fields[MAPPING_CPUMODE % TALLY_FIELD] < CPUMODE_COUNT)
		file.cpumode = fields[MAPPING_CPUMODE % TALLY_FIELD];
	if (!file.cpumode && (text_after(path, "[kernel.kallsyms]") || text_ends_with(path, ".ko"))) {
		file.cpumode = CPUMODE_KERNEL;
		bias = 0;
	}
	if (resolver->tables->own && file.path && !file.build_id)
		file.identity = resolver->mappings.count;
	add_id(&resolver->mapping_ids, fields[MAPPING_ID], resolver->mappings.count, in);
	vec_push(&resolver->mappings, (struct mapping){ profile_file(resolver->profile, &file), bias });
	resolver->profile->main_file = resolver->mappings.items[0].file;
}

static void read_function(struct resolver *resolver, struct cursor *in)
{
	const struct pprof_tables *tables = resolver->tables;
	u64 fields[PPROF_SCALARS];

	pprof_read_scalars(in, fields);
	u32 name = pprof_find_string(tables, fields[FUNCTION_NAME], in);
	u32 system_name = pprof_find_string(tables, fields[FUNCTION_SYSTEM_NAME], in);
	struct profile_line line = { .source = pprof_find_string(tables, fields[FUNCTION_SOURCE], in) };
	u64 start = tables->own ? fields[FUNCTION_START % TALLY_FIELD] : 0;

	/* The writer made this name up, for unnamed code. */
	if (tables->own && !system_name)
		name = 0;
	line.function =
		profile_function(resolver->profile, name ? profile_text(resolver->profile, name) : NULL,
				 system_name ? profile_text(resolver->profile, system_name) : NULL, start);
	add_id(&resolver->function_ids, fields[FUNCTION_ID], resolver->functions.count, in);
	vec_push(&resolver->functions, line);
}

static void read_lines(struct resolver *resolver, struct cursor *in)
{
	struct protobuf_field field;
	u64 fields[PPROF_SCALARS];

	resolver->lines.count = 0;
	while (protobuf_next(in, &field)) {
		if (field.number != LOCATION_LINE)
			continue;
		pprof_read_scalars(&field.body, fields);
		in->failed |= field.body.failed;
		if (!fields[LINE_FUNCTION])
			continue;
		u32 function = pprof_find_id(&resolver->function_ids, fields[LINE_FUNCTION], in);

		if (!in->failed) {
			vec_push(&resolver->lines, resolver->functions.items[function]);
			vec_last(&resolver->lines).number = fields[LINE_NUMBER];
		}
	}
}

static void read_location(struct resolver *resolver, struct cursor *in)
{
	struct profile *profile = resolver->profile;
	struct cursor again = *in;
	struct mapping mapping = { 0 };
	u64 fields[PPROF_SCALARS];

	pprof_read_scalars(&again, fields);
	read_lines(resolver, in);
	if (fields[LOCATION_MAPPING]) {
		u32 index = pprof_find_id(&resolver->mapping_ids, fields[LOCATION_MAPPING], in);

		if (in->failed)
			return;
		mapping = resolver->mappings.items[index];
	}
	/* Each location is a frame of its own: many may share an address, or have none. */
	u64 offset = fields[LOCATION_ADDRESS] ? fields[LOCATION_ADDRESS] - mapping.bias : 0;
	u32 frame = profile->frames.count;

	vec_push(&profile->frames,
		 (struct profile_frame){ .offset = offset, .file = mapping.file, .generation = frame });
	resolver->tables->most_lines = MAX(resolver->tables->most_lines, resolver->lines.count);
	if (resolver->lines.count) {
		profile->frames.items[frame].function = vec_last(&resolver->lines).function;
		if (resolver->lines.count > 1 || resolver->lines.items[0].source)
			profile_set_lines(profile, frame, resolver->lines.items, resolver->lines.count);
	}
	add_id(&resolver->tables->frames, fields[LOCATION_ID], frame, in);
}

static struct error *read_each(struct resolver *resolver, enum pprof_profile_field kind, const char *what,
			       void (*read)(struct resolver *, struct cursor *))
{
	struct strbuf *kept = &resolver->tables->fields[kind];
	struct cursor in = cursor_over(kept->text, kept->length);
	struct protobuf_field field;

	while (cursor_left(&in)) {
		u64 offset = cursor_varint(&in);

		if (!protobuf_next(&in, &field))
			break;
		read(resolver, &field.body);
		if (field.body.failed)
			return error_new(EBADMSG, "bad %s at offset %llu of its pprof data", what, offset);
	}
	strbuf_free(kept);
	return NULL;
}

static void add_event(struct resolver *resolver, u32 samples, u32 period)
{
	const struct sample_type *type = &resolver->types.items[period];
	u32 event = profile_add_event(resolver->profile, profile_text(resolver->profile, type->name), NULL);

	resolver->profile->events.items[event].unit = type->unit;
	resolver->profile->events.items[event].uncounted = samples == PPROF_ABSENT;
	vec_push(&resolver->tables->columns, (struct pprof_columns){ samples, period });
}

static bool counts_samples(const struct resolver *resolver, size_t type)
{
	return text_equal(profile_text(resolver->profile, resolver->types.items[type].name), "samples");
}

/* "samples" counts for the type after it; any other type is an event without a count. */
static void add_foreign_event(struct resolver *resolver, u32 type)
{
	if (!counts_samples(resolver, type))
		add_event(resolver, type && counts_samples(resolver, type - 1) ? type - 1 : PPROF_ABSENT,
			  type);
	else if (type + 1 == resolver->types.count)
		add_event(resolver, type, type);
}

/* The default type, which in pprof is otherwise the last, becomes the first event. */
static void add_foreign_events(struct resolver *resolver)
{
	u32 first = resolver->types.count - 1;

	for (u32 type = 0; type < resolver->types.count; type++)
		if (resolver->default_type && resolver->types.items[type].name == resolver->default_type)
			first = type;
	add_foreign_event(resolver, first);
	for (u32 type = 0; type < resolver->types.count; type++)
		if (type != first)
			add_foreign_event(resolver, type);
}

static struct error *find_version(struct resolver *resolver)
{
	vec_for_each(comment, &resolver->comments) {
		const char *version =
			text_after(profile_text(resolver->profile, *comment), PPROF_VERSION_COMMENT);

		if (version && strtoull(version, NULL, 10) > PPROF_VERSION)
			return error_remedy(
				error_new(ENOTSUP, "it has format version %s, and this tally reads up to %d",
					  version, PPROF_VERSION),
				"Open it with a later release of tally.");
		if (version && resolver->types.count % 2 == 0)
			resolver->tables->own = true;
	}
	return NULL;
}

static struct error *read_events(struct resolver *resolver)
{
	struct profile *profile = resolver->profile;

	TRY(read_each(resolver, PPROF_COMMENT, "comment", read_comments));
	TRY(read_each(resolver, PPROF_SAMPLE_TYPE, "sample type", read_sample_type));
	if (resolver->types.count > MAX_SAMPLE_TYPES)
		return error_new(EFBIG, "it passes the limit of %d sample types", MAX_SAMPLE_TYPES);
	TRY(read_each(resolver, PPROF_DEFAULT_SAMPLE_TYPE, "default sample type", read_default_type));
	TRY(find_version(resolver));
	resolver->tables->value_count = resolver->types.count;
	profile->foreign |= !resolver->tables->own;
	if (resolver->tables->own)
		for (u32 type = 0; type < resolver->types.count; type += 2)
			add_event(resolver, type, type + 1);
	else if (resolver->types.count)
		add_foreign_events(resolver);
	vec_for_each(comment, &resolver->comments) {
		if (resolver->tables->own && *profile_text(profile, *comment) == '#')
			pprof_comment_parse(profile, profile_text(profile, *comment));
		else
			vec_push(&profile->header,
				 (struct profile_fact){ profile_string(profile, "comment"), *comment });
	}
	return NULL;
}

static void resolver_free(struct resolver *resolver)
{
	vec_free(&resolver->comments);
	vec_free(&resolver->types);
	vec_free(&resolver->mappings);
	vec_free(&resolver->functions);
	vec_free(&resolver->lines);
	ids_free(&resolver->mapping_ids);
	ids_free(&resolver->function_ids);
}

struct error *pprof_tables_resolve(struct pprof_tables *tables)
{
	AUTO_VALUE(resolver_free) struct resolver resolver = { .tables = tables, .profile = tables->profile };

	TRY(read_each(&resolver, PPROF_STRING, "first string", read_string));
	TRY(read_events(&resolver));
	TRY(read_each(&resolver, PPROF_TIME, "time", read_time));
	TRY(read_each(&resolver, PPROF_DURATION, "duration", read_duration));
	TRY(read_each(&resolver, PPROF_MAPPING, "mapping", read_mapping));
	TRY(read_each(&resolver, PPROF_FUNCTION, "function", read_function));
	TRY(read_each(&resolver, PPROF_LOCATION, "location", read_location));
	return tables->most_lines > MAX_INLINED
		       ? error_new(EFBIG, "an address in it passes the limit of %d inlined functions",
				   MAX_INLINED)
		       : NULL;
}

void pprof_tables_free(struct pprof_tables *tables)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(tables->fields); kind++)
		strbuf_free(&tables->fields[kind]);
	profile_free(tables->profile);
	vec_free(&tables->strings);
	ids_free(&tables->frames);
	vec_free(&tables->columns);
}
