#include "out/annotation_text.h"

#include "base/escape.h"
#include "out/number.h"

#define RED "\033[31m"
#define GREEN "\033[32m"
#define BLUE "\033[34m"
#define PLAIN "\033[m"

enum {
	CELL_WIDTH = 8,
	PERIOD_WIDTH = 12,
	IPC_WIDTH = 6,
	MNEMONIC_WIDTH = 6,
	BYTES_WIDTH = 21,
	TAB_WIDTH = 8,
};

struct page {
	const struct listing *listing;
	const struct annotation *function;
	const struct annotation_style *style;
	struct strbuf *out;
	struct strbuf cell;
	int address_width;
};

static int cell_width(const struct page *page)
{
	return page->style->show_period ? PERIOD_WIDTH : CELL_WIDTH;
}

static long margin_width(const struct page *page)
{
	return cell_width(page) * (long)page->function->columns +
	       (page->function->timings ? IPC_WIDTH + CELL_WIDTH : 0);
}

/* Moves `page->cell` to the right of a column. */
static void add_cell(struct page *page, int width, const char *colour)
{
	strbuf_repeat(page->out, ' ', MAX(width - (long)page->cell.length, 1));
	if (colour && page->style->colour)
		strbuf_format(page->out, "%s%s" PLAIN, colour, page->cell.text);
	else
		strbuf_add(page->out, strbuf_text(&page->cell));
	strbuf_truncate(&page->cell, 0);
}

static double share_of(const struct page *page, const struct weight *row, size_t column)
{
	return listing_share(page->listing, page->function, row, column, page->style->shares);
}

static double greatest_share(const struct page *page, const struct weight *row)
{
	double greatest = 0;

	for (size_t column = 0; column < page->function->columns; column++)
		greatest = MAX(greatest, share_of(page, row, column));
	return greatest;
}

static void add_weights(struct page *page, const struct weight *row)
{
	for (size_t column = 0; column < page->function->columns; column++) {
		const struct profile_event *event =
			&page->listing->profile->events.items[page->listing->events.items[column]];
		double share = share_of(page, row, column);

		if (page->style->show_period)
			number_add_whole(&page->cell, row[column].period, NULL);
		else if (page->style->show_samples && event->uncounted)
			strbuf_add(&page->cell, "-");
		else if (page->style->show_samples)
			number_add_whole(&page->cell, row[column].samples, NULL);
		else
			number_add_fixed(&page->cell, share, 2, NULL);
		add_cell(page, cell_width(page),
			 share >= HOT_SHARE   ? RED
			 : share > WARM_SHARE ? GREEN
					      : NULL);
	}
}

static void add_timing(struct page *page, const struct timing *for_ipc, const struct timing *for_cycles)
{
	if (for_ipc->cycles)
		number_add_fixed(&page->cell, timing_ipc(for_ipc), 2, NULL);
	add_cell(page, IPC_WIDTH, NULL);
	if (for_cycles->cycles)
		number_add_fixed(&page->cell, timing_mean_cycles(for_cycles), 1, NULL);
	add_cell(page, CELL_WIDTH, NULL);
}

static void add_path(struct page *page, const char *path)
{
	escape_terminal(page->out, page->style->full_paths ? path : basename(path));
}

static void add_place(struct page *page, const struct annotated_line *line)
{
	add_path(page, annotation_text(page->function, line->path));
	strbuf_format(page->out, ":%u", line->number);
}

static const char *path_of(const struct page *page)
{
	const struct profile *profile = page->listing->profile;

	return profile_file_path(profile, profile->frames.items[page->function->frame].file);
}

static void open_comment(struct page *page)
{
	strbuf_repeat(page->out, ' ', margin_width(page));
	strbuf_add(page->out, " : ");
}

struct ranked_line {
	double share;
	size_t line;
};

static int compare_lines(const void *a, const void *b)
{
	const struct ranked_line *first = a, *second = b;

	return COMPARE(second->share, first->share) ?: COMPARE(first->line, second->line);
}

static void add_summary(struct page *page)
{
	const struct annotation *function = page->function;
	AUTO_VEC VEC(struct ranked_line) ranked = { 0 };

	for (size_t line = 0; line < function->lines.count; line++) {
		double share = greatest_share(page, annotation_line_weights(function, line));

		if (share > WARM_SHARE)
			vec_push(&ranked, (struct ranked_line){ share, line });
	}
	vec_sort(&ranked, compare_lines);
	strbuf_add(page->out, "\nSorted summary for file ");
	escape_terminal(page->out, path_of(page));
	strbuf_add(page->out, "\n----------------------------------------------\n\n");
	vec_for_each(each, &ranked) {
		add_weights(page, annotation_line_weights(function, each->line));
		strbuf_add_char(page->out, ' ');
		add_place(page, &function->lines.items[each->line]);
		strbuf_add_char(page->out, '\n');
	}
	if (!ranked.count)
		strbuf_add(page->out,
			   function->lines.count ? " Nothing higher than 0.5%\n" : " No source lines\n");
}

static void add_heading(struct page *page)
{
	static const char *const kinds[] = { "local period", "global period", "local hits", "global hits" };
	const struct profile *profile = page->listing->profile;
	const struct annotation_style *style = page->style;
	struct strbuf *out = page->out;
	size_t start = out->length;
	u64 samples = 0;
	bool is_counted = true;

	for (size_t column = 0; column < page->function->columns; column++)
		strbuf_format(out, "%*s", cell_width(page),
			      style->show_period    ? "Period"
			      : style->show_samples ? "Samples"
						    : "Percent");
	if (page->function->timings)
		strbuf_format(out, "%*s%*s", IPC_WIDTH, "IPC", CELL_WIDTH, "Cycles");
	strbuf_add(out, " |\tSource code & Disassembly of ");
	add_path(page, path_of(page));
	for (size_t column = 0; column < page->function->columns; column++) {
		const struct profile_event *event =
			&profile->events.items[page->listing->events.items[column]];

		strbuf_add(out, column ? ", " : " for ");
		escape_terminal(out, profile_text(profile, event->name));
		samples += page->function->totals[column].samples;
		is_counted &= !event->uncounted;
	}
	strbuf_format(out, is_counted ? " (%llu samples, " : " (", samples);
	strbuf_format(out, "percent: %s)\n", kinds[style->shares]);
	strbuf_repeat(out, '-', (long)(out->length - start) + 4);
	strbuf_add_char(out, '\n');
}

static void add_title(struct page *page)
{
	const struct annotation *function = page->function;

	if (function->stray_samples) {
		open_comment(page);
		strbuf_format(page->out, "%llu of the samples are in other code of this name.\n",
			      function->stray_samples);
	}
	if (function->has_newer_source && page->style->source) {
		open_comment(page);
		strbuf_add(page->out, "A source file is newer than the code, so its lines may have moved.\n");
	}
	open_comment(page);
	strbuf_format(page->out, "%016llx <", function->instructions.items[0].address);
	profile_frame_name(page->listing->profile, function->frame, &page->cell);
	escape_terminal(page->out, strbuf_text(&page->cell));
	strbuf_truncate(&page->cell, 0);
	strbuf_add(page->out, ">:\n");
}

void annotation_text_add_source(const char *text, struct strbuf *out)
{
	AUTO_STRBUF struct strbuf spaced = { 0 };

	for (; *text; text++) {
		if (*text == '\t')
			strbuf_repeat(&spaced, ' ', TAB_WIDTH - (long)(spaced.length % TAB_WIDTH));
		else
			strbuf_add_char(&spaced, *text);
	}
	escape_terminal(out, strbuf_text(&spaced));
}

/* The file is named when it changes, and in place of a text that is missing. */
static void add_source(struct page *page, const struct annotated_line *line, u32 last_path)
{
	open_comment(page);
	strbuf_add(page->out, page->style->colour ? BLUE : "");
	if (line->path != last_path || !line->text)
		add_place(page, line);
	else
		strbuf_format(page->out, "%-4u", line->number);
	if (line->text) {
		strbuf_add_char(page->out, ' ');
		annotation_text_add_source(annotation_text(page->function, line->text), page->out);
	}
	strbuf_add(page->out, page->style->colour ? PLAIN "\n" : "\n");
}

void annotation_text_add_code(const struct annotation *function, const struct instruction *instruction,
			      bool raw, struct strbuf *out)
{
	const char *mnemonic = annotation_text(function, instruction->mnemonic);
	AUTO_STRBUF struct strbuf operands = { 0 };

	if (raw) {
		for (size_t i = 0; i < instruction->size; i++)
			strbuf_format(out, "%02x ", instruction->bytes[i]);
		strbuf_repeat(out, ' ', BYTES_WIDTH - 3L * instruction->size);
	}
	strbuf_add(out, mnemonic);
	annotation_add_operands(function, instruction, &operands);
	if (operands.length) {
		strbuf_repeat(out, ' ', MAX(MNEMONIC_WIDTH - (long)strlen(mnemonic), 0) + 1);
		escape_terminal(out, operands.text);
	}
}

static void add_instruction(struct page *page, size_t index)
{
	const struct annotation *function = page->function;
	const struct instruction *instruction = &function->instructions.items[index];
	const struct weight *row = annotation_weights(function, index);

	add_weights(page, row);
	if (function->timings)
		add_timing(page, &function->timings[index].within, &function->timings[index].ending);
	strbuf_add(page->out, " :   ");
	number_add_hex(page->out, instruction->address, page->address_width);
	strbuf_add(page->out, ":   ");
	annotation_text_add_code(function, instruction, page->style->raw, page->out);
	if (page->style->print_lines && instruction->line && greatest_share(page, row) > WARM_SHARE) {
		strbuf_add(page->out, " // ");
		add_place(page, &function->lines.items[instruction->line - 1]);
	}
	strbuf_add_char(page->out, '\n');
}

static void add_blocks(struct page *page)
{
	const struct instruction *instructions = page->function->instructions.items;

	strbuf_add(page->out, "\n        Runs   IPC  Cycles  Instructions  Mispredicted  Block\n");
	vec_for_each(block, &page->function->blocks) {
		strbuf_format(page->out, "%12llu", block->runs);
		add_timing(page, &block->timing, &block->timing);
		strbuf_format(page->out, "%14zu%14llu  %llx-%llx\n", block->last - block->first + 1,
			      block->mispredicted, instructions[block->first].address,
			      instructions[block->last].address);
	}
}

void annotation_text_add(const struct listing *listing, const struct annotation *function,
			 const struct annotation_style *style, struct strbuf *out)
{
	struct page page = { .listing = listing, .function = function, .style = style, .out = out };
	const struct annotated_line *shown = NULL;

	page.address_width = snprintf(NULL, 0, "%llx", vec_last(&function->instructions).address);
	if (style->print_lines)
		add_summary(&page);
	add_heading(&page);
	add_title(&page);
	for (size_t i = 0; i < function->instructions.count; i++) {
		u32 line = function->instructions.items[i].line;

		if (style->source && line && &function->lines.items[line - 1] != shown) {
			add_source(&page, &function->lines.items[line - 1], shown ? shown->path : 0);
			shown = &function->lines.items[line - 1];
		}
		add_instruction(&page, i);
	}
	if (function->blocks.count)
		add_blocks(&page);
	strbuf_add_char(out, '\n');
	strbuf_free(&page.cell);
}
