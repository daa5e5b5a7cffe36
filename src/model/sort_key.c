#include "model/sort_key.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/hardware_keys.h"

#define RECORD_WEIGHTS "Record with --stream -W."
#define RECORD_TRACEPOINTS "Record a tracepoint with --stream."

u64 sort_key_format_label(const struct sort_key *key, struct key_context *context, u32 labels,
			  struct strbuf *out)
{
	const struct label *label = profile_label(context->profile, labels, key->label);

	if (label && label->unit) {
		strbuf_format(out, key->label == LABEL_CPU ? "%03lld" : "%lld", label->value);
		return label->value;
	}
	strbuf_add(out, label && label->value ? profile_text(context->profile, label->value) : NO_VALUE);
	return 0;
}

static u64 format_time(const struct sort_key *key, struct key_context *context, u32 labels,
		       struct strbuf *out)
{
	const struct label *time = profile_label(context->profile, labels, key->label);

	if (!time || !time->unit)
		return sort_key_format_label(key, context, labels, out);
	strbuf_format(out, "%llu.%06llu", time->value / NS_PER_SECOND,
		      time->value % NS_PER_SECOND / NS_PER_US);
	return time->value;
}

static u64 task_slot(u32 key, u64 id)
{
	return id << 1 | (key == LABEL_PID);
}

/* A task can have had several names. It goes by its busiest, and a process by its main thread's if it can. */
static void name_tasks(struct key_context *context, u32 key)
{
	const struct profile *profile = context->profile;
	AUTO_FREE u64 *samples = NEW_ARRAY(u64, profile->label_sets.keys.count);
	AUTO_MAP struct map best = { 0 };

	vec_for_each(row, &profile->rows)
		samples[row->labels] += row->samples + 1;
	for (u32 set = 0; set < profile->label_sets.keys.count; set++) {
		const struct label *id = profile_label(profile, set, key),
				   *tid = profile_label(profile, set, LABEL_TID);

		if (!id || !samples[set])
			continue;
		u64 score = samples[set] | (u64)(tid && tid->value == id->value) << 63;
		struct map_entry *entry = map_insert(&best, id->value);

		if (score > entry->number) {
			entry->number = score;
			map_insert(&context->task_names, task_slot(key, id->value))->number = set;
		}
	}
}

static u64 format_task(const struct sort_key *key, struct key_context *context, u32 labels,
		       struct strbuf *out)
{
	const struct label *id = profile_label(context->profile, labels, key->label);

	if (!id || !id->unit)
		return sort_key_format_label(key, context, labels, out);
	if (!map_find(&context->task_names, task_slot(key->label, id->value)))
		name_tasks(context, key->label);
	u32 named = map_insert(&context->task_names, task_slot(key->label, id->value))->number;

	strbuf_format(out, "%7d:%s", (int)id->value, profile_label_text(context->profile, named, LABEL_COMM));
	return id->value;
}

size_t sort_key_lasting_length(const struct sort_key *key, const char *text)
{
	return strcspn(text, key->format == format_task ? ":" : "");
}

static u64 format_file(const struct sort_key *key, struct key_context *context, u32 frame, struct strbuf *out)
{
	strbuf_add(out, profile_file_name(context->profile, context->profile->frames.items[frame].file));
	return 0;
}

u64 frame_function_identity(const struct profile *profile, u32 frame)
{
	const struct profile_frame *place = &profile->frames.items[frame];
	const char *file = profile_file_name(profile, place->file);

	return hash_bytes(file, strlen(file)) +
	       (profile_file_is_jit(profile, place->file) ? 0 : place->function);
}

static u64 format_symbol(const struct sort_key *key, struct key_context *context, u32 frame,
			 struct strbuf *out)
{
	static const char *const marks[CPUMODE_COUNT] = { "[.] ", "[k] ", "[H] ", "[u] ", "[g] " };
	const struct profile *profile = context->profile;
	const struct profile_frame *place = &profile->frames.items[frame];
	const struct profile_file *file = &profile->files.items[place->file];

	strbuf_add(out, marks[file->cpumode]);
	if (file->path || profile->functions.items[place->function].name)
		profile_frame_name(profile, frame, out);
	else
		strbuf_format(out, "0x%016llx", place->offset);
	return frame_function_identity(profile, frame);
}

static u64 format_address(const struct sort_key *key, struct key_context *context, u32 frame,
			  struct strbuf *out)
{
	const struct profile_frame *place = &context->profile->frames.items[frame];

	strbuf_format(out, "0x%llx", place->offset);
	return place->file;
}

static const struct profile_line *innermost_line(const struct profile *profile, u32 frame)
{
	const struct profile_frame *place = &profile->frames.items[frame];
	const struct profile_line *line = place->line_count ? &profile->lines.items[place->first_line] : NULL;

	return line && line->source ? line : NULL;
}

static const char *source_name(const struct profile *profile, const struct profile_line *line)
{
	return basename(profile_text(profile, line->source));
}

bool frame_add_source_line(const struct profile *profile, u32 frame, struct strbuf *out)
{
	const struct profile_line *line = innermost_line(profile, frame);

	if (line)
		strbuf_format(out, "%s:%u", source_name(profile, line), line->number);
	return line;
}

/* Without a line, as in perf, the function and the distance into it. */
static u64 format_source_line(const struct sort_key *key, struct key_context *context, u32 frame,
			      struct strbuf *out)
{
	const struct profile *profile = context->profile;
	const struct profile_frame *place = &profile->frames.items[frame];
	const struct profile_function *function = &profile->functions.items[place->function];

	if (frame_add_source_line(profile, frame, out))
		return innermost_line(profile, frame)->source;
	if (function->name && function->start)
		strbuf_format(out, "%s+%llu", profile_text(profile, function->name),
			      place->offset - function->start);
	else
		strbuf_format(out, "%s[%llx]", profile_file_name(profile, place->file), place->offset);
	return frame_function_identity(profile, frame);
}

static u64 format_source_file(const struct sort_key *key, struct key_context *context, u32 frame,
			      struct strbuf *out)
{
	const struct profile_line *line = innermost_line(context->profile, frame);

	strbuf_add(out, line ? source_name(context->profile, line) : NO_VALUE);
	return line ? line->source : 0;
}

/* A short name means the first that it starts, so perf's keys keep perf's order. */
static const struct sort_key known_keys[] = {
	{ "pid", "    Pid:Command", KEY_OF_LABELS, .format = format_task, .label = LABEL_TID,
	  .by_number = true },
	{ "comm", "Command", KEY_OF_LABELS, .format = sort_key_format_label, .label = LABEL_COMM },
	{ "dso", "Shared Object", KEY_OF_FRAME, .format = format_file },
	{ "symbol", "Symbol", KEY_OF_FRAME, .format = format_symbol, .ragged = true },
	{ PARENT_LABEL, "Parent symbol", KEY_OF_LABELS, .format = sort_key_format_label },
	{ "cpu", "CPU", KEY_OF_LABELS, .format = sort_key_format_label, .label = LABEL_CPU,
	  .by_number = true },
	{ "srcline", "Source:Line", KEY_OF_FRAME, .format = format_source_line, .needs_lines = true,
	  .ragged = true },
	{ "srcfile", "Source File", KEY_OF_FRAME, .format = format_source_file, .needs_lines = true,
	  .ragged = true },
	{ WEIGHT_LABEL, "Local Weight", KEY_OF_LABELS, .format = sort_key_format_label, .width = 12,
	  .by_number = true, .remedy = RECORD_WEIGHTS },
	{ "weight", "Weight", KEY_OF_LABELS, .format = sort_key_format_label, .width = 12, .by_number = true,
	  .reads = WEIGHT_LABEL, .times_samples = true, .remedy = RECORD_WEIGHTS },
	{ TRACE_LABEL, "Trace output", KEY_OF_LABELS, .format = sort_key_format_label, .ragged = true,
	  .remedy = RECORD_TRACEPOINTS },
	{ TRACE_FIELDS_KEY, "Trace fields", KEY_OF_LABELS, .format = sort_key_format_label },
	{ "cgroup", "Cgroup", KEY_OF_LABELS, .format = sort_key_format_label, .label = LABEL_CGROUP,
	  .ragged = true },
	{ TIME_LABEL, "Time", KEY_OF_LABELS, .format = format_time, .width = 12, .by_number = true,
	  .remedy = "Record with --stream." },
	{ "addr", "Address", KEY_OF_FRAME, .format = format_address, .width = 18 },
	{ "tgid", "   Tgid:Command", KEY_OF_LABELS, .format = format_task, .label = LABEL_PID,
	  .by_number = true },
	{ "container", "Container", KEY_OF_LABELS, .format = sort_key_format_label,
	  .label = LABEL_CONTAINER },
	{ "state", "State", KEY_OF_LABELS, .format = sort_key_format_label, .label = LABEL_STATE },
	{ "unfinished", "unfinished", KEY_OF_LABELS, .format = sort_key_format_label,
	  .label = LABEL_UNFINISHED },
	{ "overhead", "Overhead", KEY_SHARE, .width = 8 },
	{ "overhead_children", "Children", KEY_CHILDREN_SHARE, .width = 8 },
	{ "sample", "Samples", KEY_SAMPLES, .width = 12 },
	{ "period", "Period", KEY_PERIOD, .width = 12 },
	{ "msec", "Time (ms)", KEY_MILLISECONDS, .width = 12 },
};

/* The key of the label with this name, if any row may have it; else 0. */
static u32 find_label(const struct profile *profile, const char *name)
{
	u32 key = intern_find(&profile->strings, name, strlen(name));

	return profile_has_label(profile, key) ? key : 0;
}

/* NULL after the last. */
static const struct sort_key *key_at(size_t index)
{
	const struct sort_key *key = index < ARRAY_SIZE(known_keys)
					     ? &known_keys[index]
					     : &hardware_keys[index - ARRAY_SIZE(known_keys)];

	return key->name ? key : NULL;
}

static struct error *unknown_key(const char *name)
{
	AUTO_STRBUF struct strbuf names = { 0 };

	for (size_t i = 0; key_at(i); i++)
		strbuf_format(&names, "%s, ", key_at(i)->name);
	return error_remedy(error_new(EINVAL, "'%s' is not a sort key", name),
			    "The keys are %sthe recording's labels and its tracepoints' fields.", names.text);
}

const struct sort_key *sort_key_built_in(const char *name)
{
	for (size_t i = 0; key_at(i); i++)
		if (strncasecmp(name, key_at(i)->name, strlen(name)) == 0)
			return key_at(i);
	return NULL;
}

const char *sort_key_whole_name(const char *name)
{
	const struct sort_key *key = sort_key_built_in(name);

	return key ? key->name : "";
}

bool sort_keys_read(const strvec *names, const char *label)
{
	vec_for_each(name, names) {
		const struct sort_key *key = sort_key_built_in(*name);

		if (key && text_equal(key->reads ?: key->name, label))
			return true;
	}
	return false;
}

static struct error *find_key(const struct profile *profile, const char *name, struct sort_key *out)
{
	const struct sort_key *key = sort_key_built_in(name);
	u32 label = find_label(profile, name);

	if (key && (!label || (text_equal(key->name, name) && !key->reads))) {
		*out = *key;
		out->label = key->label ?: find_label(profile, key->reads ?: key->name);
		if (!out->label && key->remedy && profile->rows.count)
			return error_remedy(
				error_new(EINVAL, "the recording has nothing for the key %s", key->name),
				"%s", key->remedy);
		return NULL;
	}
	if (!label)
		return unknown_key(name);
	name = profile_text(profile, label);
	*out = (struct sort_key){ name,		  name + (*name == '.'),
				  KEY_OF_LABELS,  .format = sort_key_format_label,
				  .label = label, .by_number = true };
	return NULL;
}

bool sort_key_is_field_of(const struct profile *profile, const struct profile_event *event, const char *label)
{
	AUTO_STRVEC strvec fields = { 0 };

	strvec_split(&fields, profile_text(profile, event->field_labels), ",");
	return strvec_has(&fields, label);
}

/* A field that no hit has filled is no label, and gets no column. */
static bool is_empty_field(const struct profile *profile, const char *name)
{
	vec_for_each(event, &profile->events)
		if (sort_key_is_field_of(profile, event, name))
			return !find_label(profile, name);
	return false;
}

struct error *sort_keys_parse(const struct profile *profile, const char *list, sort_keys *out)
{
	AUTO_STRVEC strvec names = { 0 };
	struct sort_key key = { 0 };

	strvec_split(&names, list, ", ");
	vec_for_each(name, &names) {
		if (is_empty_field(profile, *name))
			continue;
		TRY(find_key(profile, *name, &key));
		if (sort_keys_find(out, key.name) < 0)
			vec_push(out, key);
	}
	return NULL;
}

int sort_keys_find(const sort_keys *keys, const char *name)
{
	for (size_t i = 0; i < keys->count; i++)
		if (text_equal(keys->items[i].name, name))
			return (int)i;
	return -1;
}

void key_context_free(struct key_context *context)
{
	map_free(&context->task_names);
}
