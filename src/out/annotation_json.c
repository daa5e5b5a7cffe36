#include "out/annotation_json.h"

#include "out/json.h"

#define FORMAT_VERSION 1

/* mk/web.mk joins files of web/ into this. */
static const unsigned char page_bytes[] = {
#include "annotate_page.inc"
	0
};

static void open_element(struct strbuf *out)
{
	json_separate(out);
	strbuf_add(out, "\n{");
}

/* A string, since kernel addresses do not fit the doubles that most readers use. */
static void add_address(struct strbuf *out, const char *key, u64 address)
{
	json_key(out, key);
	strbuf_add(out, "\"0x");
	number_add_hex(out, address, 0);
	strbuf_add_char(out, '"');
}

static void add_fixed(struct strbuf *out, const char *key, double value)
{
	json_key(out, key);
	number_add_fixed(out, value, 4, NULL);
}

void annotation_json_begin(const struct listing *listing, const char *title, bool as_page, struct strbuf *out)
{
	const char *page = (const char *)page_bytes;

	if (as_page)
		strbuf_add_bytes(out, page, strstr(page, JSON_PAGE_MARK) - page);
	strbuf_add_char(out, '{');
	json_number(out, "version", FORMAT_VERSION);
	json_text(out, "recording", title);
	json_open(out, "events", '[');
	vec_for_each(index, &listing->events) {
		const struct profile_event *event = &listing->profile->events.items[*index];

		open_element(out);
		json_text(out, "name", profile_text(listing->profile, event->name));
		json_number_if_known(out, "samples", event->samples, !event->uncounted);
		json_number(out, "period", event->period);
		json_number_if_known(out, "lost", profile_event_lost(event), !listing->profile->foreign);
		strbuf_add_char(out, '}');
	}
	strbuf_add_char(out, ']');
	json_open(out, "functions", '[');
}

/* Most rows are empty, and are left out. */
static void add_weights(const struct listing *listing, const struct weight *row, struct strbuf *out)
{
	size_t columns = listing->events.count;
	bool is_empty = true;

	for (size_t i = 0; i < columns; i++)
		is_empty &= !row[i].samples && !row[i].period;
	if (is_empty)
		return;
	json_open(out, "samples", '[');
	for (size_t i = 0; i < columns; i++) {
		json_separate(out);
		if (listing->profile->events.items[listing->events.items[i]].uncounted)
			strbuf_add(out, "null");
		else
			number_add_whole(out, row[i].samples, NULL);
	}
	strbuf_add_char(out, ']');
	json_open(out, "period", '[');
	for (size_t i = 0; i < columns; i++) {
		json_separate(out);
		number_add_whole(out, row[i].period, NULL);
	}
	strbuf_add_char(out, ']');
}

static void add_timing(const struct timing *for_ipc, const struct timing *for_cycles, struct strbuf *out)
{
	if (for_ipc->cycles)
		add_fixed(out, "ipc", timing_ipc(for_ipc));
	if (for_cycles->cycles)
		add_fixed(out, "cycles", timing_mean_cycles(for_cycles));
}

static void add_bytes(const struct instruction *instruction, struct strbuf *out)
{
	static const char digits[] = "0123456789abcdef";

	json_open(out, "bytes", '"');
	for (size_t i = 0; i < instruction->size; i++) {
		strbuf_add_char(out, digits[instruction->bytes[i] >> 4]);
		strbuf_add_char(out, digits[instruction->bytes[i] & 0xf]);
	}
	strbuf_add_char(out, '"');
}

static void add_instructions(const struct listing *listing, const struct annotation *function,
			     struct strbuf *out)
{
	AUTO_STRBUF struct strbuf operands = { 0 };

	json_open(out, "instructions", '[');
	for (size_t i = 0; i < function->instructions.count; i++) {
		const struct instruction *instruction = &function->instructions.items[i];
		ssize_t target = annotation_jump_target(function, instruction);

		open_element(out);
		add_address(out, "address", instruction->address);
		add_bytes(instruction, out);
		json_text(out, "mnemonic", annotation_text(function, instruction->mnemonic));
		strbuf_truncate(&operands, 0);
		annotation_add_operands(function, instruction, &operands);
		json_text(out, "operands", strbuf_text(&operands));
		if (target >= 0)
			json_number(out, "jump", target);
		if (instruction->line)
			json_number(out, "source", instruction->line - 1);
		add_weights(listing, annotation_weights(function, i), out);
		if (function->timings)
			add_timing(&function->timings[i].within, &function->timings[i].ending, out);
		strbuf_add_char(out, '}');
	}
	strbuf_add_char(out, ']');
}

static void add_sources(const struct listing *listing, const struct annotation *function, struct strbuf *out)
{
	json_open(out, "sources", '[');
	for (size_t i = 0; i < function->lines.count; i++) {
		const struct annotated_line *line = &function->lines.items[i];

		open_element(out);
		json_text(out, "path", annotation_text(function, line->path));
		json_number(out, "line", line->number);
		if (line->text)
			json_text(out, "text", annotation_text(function, line->text));
		add_weights(listing, annotation_line_weights(function, i), out);
		strbuf_add_char(out, '}');
	}
	strbuf_add_char(out, ']');
}

static void add_blocks(const struct annotation *function, struct strbuf *out)
{
	json_open(out, "blocks", '[');
	vec_for_each(block, &function->blocks) {
		open_element(out);
		json_number(out, "first", block->first);
		json_number(out, "last", block->last);
		json_number(out, "runs", block->runs);
		json_number(out, "mispredicted", block->mispredicted);
		add_timing(&block->timing, &block->timing, out);
		strbuf_add_char(out, '}');
	}
	strbuf_add_char(out, ']');
}

void annotation_json_add(const struct listing *listing, const struct annotation *function, bool is_first,
			 struct strbuf *out)
{
	const struct profile *profile = listing->profile;
	AUTO_STRBUF struct strbuf name = { 0 };

	strbuf_add(out, is_first ? "\n{" : ",\n{");
	profile_frame_name(profile, function->frame, &name);
	json_text(out, "name", strbuf_text(&name));
	json_text(out, "file", profile_file_path(profile, profile->frames.items[function->frame].file));
	add_weights(listing, function->totals, out);
	if (function->stray_samples)
		json_number(out, "stray-samples", function->stray_samples);
	if (function->has_newer_source)
		strbuf_add(out, ",\"newer-source\":true");
	if (function->missing) {
		json_text(out, "missing", function->missing);
	} else {
		add_instructions(listing, function, out);
		add_sources(listing, function, out);
		add_blocks(function, out);
	}
	strbuf_add_char(out, '}');
}

void annotation_json_end(bool as_page, struct strbuf *out)
{
	strbuf_add(out, "]}");
	strbuf_add(out, as_page ? strstr((const char *)page_bytes, JSON_PAGE_MARK) + strlen(JSON_PAGE_MARK)
				: "\n");
}
