#include "out/profile_json.h"

#include "out/emit.h"
#include "out/json.h"

#define FORMAT_VERSION 1

struct document {
	const struct profile *profile;
	struct strbuf text;
	FILE *out;
	u32 *frame_places;	/* by frame: its index in "frames" plus one, or 0 while no stack has it */
	VEC(u32) listed_frames; /* the reverse */
};

static void add_text(struct document *document, const char *key, u32 string)
{
	json_text(&document->text, key, profile_text(document->profile, string));
}

/* `key` is a string of the profile, and so is `value` unless it is a number. */
static void add_stored(struct document *document, u32 key, u64 value, bool is_number)
{
	json_foreign_key(&document->text, profile_text(document->profile, key));
	if (is_number)
		number_add_whole(&document->text, value, NULL);
	else
		escape_json(&document->text, profile_text(document->profile, value));
}

/* Starts an object of an array on a line of its own, and writes out what came before. */
static void open_line(struct document *document)
{
	json_separate(&document->text);
	emit(&document->text, document->out);
	strbuf_add(&document->text, "\n{");
}

static void add_labels(struct document *document, u32 set)
{
	size_t count;
	const struct label *labels = profile_label_set(document->profile, set, &count);

	json_open(&document->text, "labels", '{');
	for (size_t i = 0; i < count; i++)
		if (!i || labels[i].key != labels[i - 1].key)
			add_stored(document, labels[i].key, labels[i].value, labels[i].unit);
	strbuf_add_char(&document->text, '}');
}

static void add_stack(struct document *document, const struct profile_row *row)
{
	const struct profile *profile = document->profile;
	struct strbuf *out = &document->text;

	open_line(document);
	json_number_if_known(out, "samples", row->samples, !profile->events.items[row->event].uncounted);
	json_number(out, "period", row->period);
	add_labels(document, row->labels);
	json_open(out, "frames", '[');
	profile_for_each_caller(at, profile, row->stack) {
		u32 frame = profile->stacks.items[at].frame;

		if (!document->frame_places[frame]) {
			vec_push(&document->listed_frames, frame);
			document->frame_places[frame] = document->listed_frames.count;
		}
		if (at != row->stack)
			strbuf_add_char(out, ',');
		number_add_whole(out, document->frame_places[frame] - 1, NULL);
	}
	strbuf_add(out, "]}");
}

static void add_event(struct document *document, u32 index)
{
	const struct profile_event *event = &document->profile->events.items[index];
	struct strbuf *out = &document->text;

	open_line(document);
	add_text(document, "name", event->name);
	add_text(document, "unit", event->unit);
	json_number_if_known(out, "samples", event->samples, !event->uncounted);
	json_number(out, "period", event->period);
	json_number_if_known(out, "due", event->due, event->due);
	if (event->left_out)
		json_number(out, "left_out", event->left_out);
	json_number(out, "unfinished", event->unfinished);
	json_open(out, "lost", '{');
	for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
		if (event->lost[reason])
			json_number(out, loss_kinds[reason].name, event->lost[reason]);
	strbuf_add_char(out, '}');
	json_open(out, "stacks", '[');
	vec_for_each(row, &document->profile->rows)
		if (row->event == index)
			add_stack(document, row);
	strbuf_add(out, "]}");
}

static void add_lines(struct document *document, const struct profile_frame *frame)
{
	const struct profile *profile = document->profile;
	struct strbuf *out = &document->text;

	json_open(out, "lines", '[');
	for (u32 i = 0; i < frame->line_count; i++) {
		const struct profile_line *line = &profile->lines.items[frame->first_line + i];

		json_separate(out);
		strbuf_add_char(out, '{');
		add_text(document, "function", profile->functions.items[line->function].name);
		add_text(document, "source", line->source);
		json_number_if_known(out, "line", line->number, line->number);
		strbuf_add_char(out, '}');
	}
	strbuf_add_char(out, ']');
}

/* The offset is a string, since kernel addresses do not fit the doubles that most readers use. */
static void add_frame(struct document *document, u32 number)
{
	const struct profile *profile = document->profile;
	const struct profile_frame *frame = &profile->frames.items[number];
	const struct profile_file *file = &profile->files.items[frame->file];
	struct strbuf *out = &document->text;
	AUTO_STRBUF struct strbuf name = {};

	open_line(document);
	profile_frame_name(profile, number, &name);
	json_key(out, "function");
	escape_json(out, strbuf_text(&name));
	add_text(document, "file", file->path);
	if (file->build_id)
		add_text(document, "build-id", file->build_id);
	strbuf_format(out, ",\"offset\":\"0x%llx\",\"kernel\":%s", frame->offset,
		      profile_file_is_kernel(profile, frame->file) ? "true" : "false");
	if (frame->line_count)
		add_lines(document, frame);
	strbuf_add_char(out, '}');
}

void profile_json_write(const struct profile *profile, FILE *out)
{
	AUTO_FREE u32 *frame_places = NEW_ARRAY(u32, profile->frames.count);
	struct document document = { .profile = profile, .out = out, .frame_places = frame_places };
	struct strbuf *text = &document.text;

	strbuf_add_char(text, '{');
	json_number(text, "version", FORMAT_VERSION);
	json_number_if_known(text, "duration-ns", profile->duration, profile->duration);
	json_open(text, "header", '{');
	vec_for_each(fact, &profile->header)
		add_stored(&document, fact->name, fact->value, false);
	strbuf_add_char(text, '}');
	json_open(text, "events", '[');
	for (u32 event = 0; event < profile->events.count; event++)
		add_event(&document, event);
	strbuf_add_char(text, ']');
	json_open(text, "frames", '[');
	vec_for_each(frame, &document.listed_frames)
		add_frame(&document, *frame);
	fprintf(out, "%s]}\n", text->text);
	vec_free(&document.listed_frames);
	strbuf_free(text);
}
