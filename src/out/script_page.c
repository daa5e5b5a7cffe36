#include "out/script_page.h"

#include "base/text.h"
#include "model/sort_key.h"
#include "out/emit.h"
#include "out/number.h"
#include "sym/recorded.h"

enum {
	OUTPUT_BYTES = 64 << 10,
	LOOK_AHEAD = 16,
	FILLING_SLOTS = 1 << 14,
	FILLINGS_LIMIT = 1 << 20,
};

#define FIELDS_OF_A_NAME (FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_SRCLINE | FIELD_JOINED)

/* Where the text for a frame is, if it was last needed in this form. */
struct script_filling {
	u32 frame, form, at;
};

void script_page_free(struct script_page *page)
{
	strbuf_free(&page->text);
	strbuf_free(&page->filling_texts);
	strbuf_free(&page->output);
	vec_free(&page->holes);
	vec_free(&page->hole_fields);
	free(page->fillings);
}

void script_page_add_hole(struct script_page *page, enum hole_kind kind, u32 fields,
			  struct script_place place)
{
	vec_push(&page->holes, (struct script_hole){ place.address, place.frame, page->text.length, kind,
						     place.is_return_address, place.is_kernel_caller });
	vec_push(&page->hole_fields, fields & FIELDS_OF_A_NAME);
}

static void add_time(const struct script_style *style, u64 time, struct strbuf *out)
{
	if (style->json)
		number_add_seconds(out, time, NULL);
	else
		script_line_add_time(time, style->nanoseconds, out);
}

void script_page_add_time(struct script_page *page, u64 time)
{
	if (page->style->clock == SCRIPT_RECORDED_TIME)
		add_time(page->style, time, &page->text);
	else
		script_page_add_hole(page, HOLE_TIME, 0, (struct script_place){ .address = time });
}

static u64 relative_time(struct script_page *page, u64 time)
{
	u64 base = page->time_base = page->time_base ?: time;

	if (page->style->clock == SCRIPT_TIME_SINCE_LAST)
		page->time_base = time;
	return time - MIN(time, base);
}

void script_page_add(struct script_page *page, const struct script_entry *entry)
{
	const struct filter *filter = &page->style->filter;

	if (filter->files.count || filter->symbols.count)
		script_page_add_hole(page, entry->record ? HOLE_NO_FILTER : HOLE_FILTER, 0,
				     (struct script_place){ .frame = entry->leaf });
	(page->style->json ? script_json_add : script_line_add)(page, entry);
}

size_t script_page_size(const struct script_page *page)
{
	return page->text.length + page->holes.count * (sizeof(struct script_hole) + sizeof(u32));
}

static const char *function_name(const struct script_page *page, u32 number)
{
	const struct profile_function *function = &page->profile->functions.items[number];
	u32 name = page->style->no_demangle && function->system_name ? function->system_name : function->name;

	return name ? profile_text(page->profile, name) : NULL;
}

/* perf names JIT code by its map, and a module by its file. The caller frees it. */
static char *file_name(const struct script_page *page, u32 file)
{
	const struct profile *profile = page->profile;
	const char *path = profile_file_path(profile, file);
	const char *pid = text_after(path, "[JIT] tid ");

	if (page->recorded && *path == '[' && !text_after(path, "[kernel."))
		path = recorded_module_path(page->recorded, path);
	return pid ? mem_format("/tmp/perf-%s.map", pid) : mem_string(*path ? path : "[unknown]");
}

/* The text of each function at the frame, innermost first and each with a NUL; then one more NUL. */
static void make_filling(struct script_page *page, u32 number, u32 fields, const struct script_hole *hole)
{
	const struct profile *profile = page->profile;
	const struct profile_frame *frame = &profile->frames.items[number];
	size_t levels = page->style->inlines && hole->kind == HOLE_IN_CHAIN ? MAX(frame->line_count, 1) : 1;
	AUTO_FREE char *file = file_name(page, frame->file);

	for (size_t level = 0; level < levels; level++) {
		const struct profile_line *line =
			frame->line_count ? &profile->lines.items[frame->first_line + level] : NULL;
		AUTO_FREE char *source =
			fields & FIELD_SRCLINE && line && line->source
				? mem_format("%s:%u", basename(profile_text(profile, line->source)),
					     line->number)
				: NULL;
		struct script_name name = {
			.symbol = function_name(page, line && level + 1 < levels ? line->function
										 : frame->function),
			.offset = frame->offset + hole->is_return_address -
				  profile->functions.items[frame->function].start,
			.file = file,
			.source = source,
			.inlined = level + 1 < levels,
		};

		strbuf_add_char(&page->filling_texts, '+');
		(page->style->json ? script_json_add_name : script_line_add_name)(&name, fields,
										  &page->filling_texts);
		strbuf_add_char(&page->filling_texts, '\0');
	}
	strbuf_add_char(&page->filling_texts, '\0');
}

static void forget_fillings(struct script_page *page)
{
	memset(page->fillings, 0, FILLING_SLOTS * sizeof(*page->fillings));
	strbuf_truncate(&page->filling_texts, 0);
}

static const char *filling_for(struct script_page *page, const u32 *frames, const struct script_hole *hole)
{
	u32 fields = page->hole_fields.items[hole - page->holes.items];
	u32 form = (fields << 2 | (hole->kind == HOLE_IN_CHAIN) << 1 | hole->is_return_address) + 1;
	struct script_filling *filling = &page->fillings[hole->frame % FILLING_SLOTS];

	if (filling->frame != hole->frame || filling->form != form) {
		if (page->filling_texts.length > FILLINGS_LIMIT)
			forget_fillings(page);
		*filling = (struct script_filling){ hole->frame, form, page->filling_texts.length };
		make_filling(page, frames ? frames[hole->frame] : hole->frame, fields, hole);
	}
	return page->filling_texts.text + filling->at;
}

static void add_address(const struct script_page *page, const struct script_hole *hole, bool follows,
			struct strbuf *out)
{
	bool in_chain = hole->kind == HOLE_IN_CHAIN;

	if (page->style->json)
		strbuf_add(out, !in_chain ? ",\"ip\":\"0x" : follows ? ",{\"ip\":\"0x" : "{\"ip\":\"0x");
	else
		strbuf_add_char(out, in_chain ? '\t' : ' ');
	number_add_hex(out, hole->address, page->style->json ? 0 : 16);
	if (page->style->json)
		strbuf_add_char(out, '"');
}

static void fill(struct script_page *page, const u32 *frames, const struct script_hole *hole)
{
	struct strbuf *out = &page->output;
	bool follows = hole->at && page->text.text[hole->at - 1] == '[' && hole > page->holes.items &&
		       hole[-1].at == hole->at;

	for (const char *text = filling_for(page, frames, hole); *text++; follows = true) {
		size_t length = strlen(text);

		if (hole->kind != HOLE_NAME_ONLY)
			add_address(page, hole, follows, out);
		strbuf_add_bytes(out, text, length);
		if (hole->kind == HOLE_IN_CHAIN)
			strbuf_add_char(out, page->style->json ? '}' : '\n');
		text += length + 1;
	}
}

/* Most frames are rare, and the wait for their memory would take longer than writing them. */
static void prefetch_frame(const struct script_page *page, const u32 *frames, const struct script_hole *hole)
{
	const struct script_hole *sooner = hole - LOOK_AHEAD / 2;

	__builtin_prefetch(&page->fillings[hole->frame % FILLING_SLOTS]);
	__builtin_prefetch(&frames[hole->frame]);
	if (sooner->kind < HOLE_NO_FILTER)
		__builtin_prefetch(&page->profile->frames.items[frames[sooner->frame]]);
}

struct error *script_page_write(struct script_page *page, const u32 *frames)
{
	const char *text = strbuf_text(&page->text);
	bool is_shown = true;
	size_t done = 0;

	page->fillings = page->fillings ?: NEW_ARRAY(struct script_filling, FILLING_SLOTS);
	forget_fillings(page);
	vec_for_each(hole, &page->holes) {
		if (frames && hole + LOOK_AHEAD <= &vec_last(&page->holes))
			prefetch_frame(page, frames, hole + LOOK_AHEAD);
		if (is_shown)
			strbuf_add_bytes(&page->output, text + done, hole->at - done);
		done = hole->at;
		if (hole->kind == HOLE_FILTER || hole->kind == HOLE_NO_FILTER)
			is_shown = hole->kind == HOLE_NO_FILTER ||
				   filter_takes_frame(&page->style->filter, page->profile,
						      frames ? frames[hole->frame] : hole->frame);
		else if (is_shown && hole->kind == HOLE_TIME)
			add_time(page->style, relative_time(page, hole->address), &page->output);
		else if (is_shown)
			fill(page, frames, hole);
		if (page->output.length >= OUTPUT_BYTES)
			emit(&page->output, page->out);
	}
	emit(&page->output, page->out);
	if (is_shown)
		fwrite(text + done, 1, page->text.length - done, page->out);
	strbuf_truncate(&page->text, 0);
	page->holes.count = page->hole_fields.count = 0;
	return fflush(page->out) || ferror(page->out) ? error_system(errno, "cannot write the output") : NULL;
}
