#include "out/script_fields.h"

#include "base/text.h"
#include "base/vec.h"

static const struct field_row {
	const char *name;
	u32 field;
	u64 sample_type;    /* of which it needs a bit; 0 if it needs none */
	const char *option; /* of record's, that gives it */
} rows[] = {
	{ "comm", FIELD_COMM, 0, NULL },
	{ "tid", FIELD_TID, PERF_SAMPLE_TID, NULL },
	{ "pid", FIELD_PID, PERF_SAMPLE_TID, NULL },
	{ "time", FIELD_TIME, PERF_SAMPLE_TIME, "-T" },
	{ "cpu", FIELD_CPU, PERF_SAMPLE_CPU, "--sample-cpu" },
	{ "event", FIELD_EVENT, 0, NULL },
	{ "period", FIELD_PERIOD, 0, NULL },
	{ "ip", FIELD_IP, PERF_SAMPLE_IP, NULL },
	{ "sym", FIELD_SYM, 0, NULL },
	{ "symoff", FIELD_SYMOFF, 0, NULL },
	{ "dso", FIELD_DSO, 0, NULL },
	{ "addr", FIELD_ADDR, PERF_SAMPLE_ADDR, "-d" },
	{ "trace", FIELD_TRACE, 0, "-e TRACEPOINT" },
	{ "cgroup", FIELD_CGROUP, PERF_SAMPLE_CGROUP, "--all-cgroups" },
	{ "srcline", FIELD_SRCLINE, 0, NULL },
	{ "weight", FIELD_WEIGHT, PERF_SAMPLE_WEIGHT_TYPE, "-W" },
	{ "brstack", FIELD_BRSTACK, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "brstacksym", FIELD_BRSTACKSYM, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "data_src", FIELD_DATA_SRC, PERF_SAMPLE_DATA_SRC, "-d" },
};

#define rows_for_each(row) for (const struct field_row *row = rows; row < rows + ARRAY_SIZE(rows); row++)

static struct error *find_field(const char *name, u32 *out)
{
	AUTO_STRBUF struct strbuf names = { 0 };

	rows_for_each(row) {
		if (text_equal(row->name, name)) {
			*out = row->field;
			return NULL;
		}
		strbuf_format(&names, "%s%s", names.length ? ", " : "", row->name);
	}
	return error_remedy(error_new(EINVAL, "'%s' is not a field that tally prints", name),
			    "The fields are %s.", names.text);
}

static struct error *parse_list(struct field_choice *choice, const char *list)
{
	AUTO_STRVEC strvec items = { 0 };
	bool changes = strpbrk(list, "+-");
	u32 field = 0;

	if (!changes)
		*choice = (struct field_choice){ .replaces_default = true };
	strvec_split(&items, list, ", ");
	vec_for_each(item, &items) {
		bool removes = **item == '-';

		if (changes && !removes && **item != '+')
			return error_new(EINVAL, "either every field has a + or a -, or none has");
		TRY(find_field(*item + changes, &field));
		choice->added = removes ? choice->added & ~field : choice->added | field;
		choice->removed = removes ? choice->removed | field : choice->removed & ~field;
	}
	return NULL;
}

struct error *script_fields_parse(struct script_fields *fields, const char *text)
{
	static const char *const prefixes[PERF_TYPE_MAX] = {
		[PERF_TYPE_HARDWARE] = "hw:",	   [PERF_TYPE_SOFTWARE] = "sw:",
		[PERF_TYPE_TRACEPOINT] = "trace:", [PERF_TYPE_RAW] = "raw:",
		[PERF_TYPE_BREAKPOINT] = "break:",
	};

	for (size_t type = 0; type < ARRAY_SIZE(prefixes); type++)
		if (prefixes[type] && text_after(text, prefixes[type]))
			return parse_list(&fields->by_type[type], text_after(text, prefixes[type]));
	if (strchr(text, ':'))
		return error_new(EINVAL, "the type before the colon must be hw, sw, trace, raw or break");
	if (!*text)
		return error_new(EINVAL, "the list of fields is empty");
	for (size_t type = 0; type < ARRAY_SIZE(fields->by_type); type++)
		TRY(parse_list(&fields->by_type[type], text));
	return NULL;
}

u32 script_fields_of(const struct script_fields *fields, u32 type, u32 has, bool has_chain)
{
	const struct field_choice *choice = &fields->by_type[MIN(type, PERF_TYPE_MAX)];
	u32 usual = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT;

	if (type == PERF_TYPE_TRACEPOINT)
		usual |= FIELD_TRACE | (has_chain ? FIELDS_OF_A_FRAME : 0);
	else
		usual |= FIELD_PERIOD | FIELDS_OF_A_FRAME |
			 (type == PERF_TYPE_RAW ? FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT : 0);
	return ((choice->replaces_default ? 0 : usual) | choice->added) & ~choice->removed & has;
}

u32 script_fields_sampled(const struct perf_event_attr *attr)
{
	u32 has = 0;

	rows_for_each(row)
		if (!row->sample_type || attr->sample_type & row->sample_type)
			has |= row->field;
	return attr->type == PERF_TYPE_TRACEPOINT ? has : has & ~FIELD_TRACE;
}

u32 script_fields_named(const struct script_fields *fields)
{
	u32 named = 0;

	for (size_t type = 0; type < ARRAY_SIZE(fields->by_type); type++)
		named |= fields->by_type[type].added;
	return named;
}

struct error *script_fields_refuse(u32 missing, bool is_stream)
{
	rows_for_each(row) {
		if (!(missing & row->field))
			continue;
		struct error *err =
			error_new(EINVAL, "the recording's samples have no field '%s'", row->name);

		if (!row->option)
			return err;
		return error_remedy(err, "Record with %s%s.",
				    is_stream || row->field == FIELD_CPU ? "" : "--stream ", row->option);
	}
	return NULL;
}
