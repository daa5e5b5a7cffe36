/* stat's lines as CSV, with perf's fields. Any field that holds the separator is quoted, numbers too. */
#include "base/escape.h"
#include "out/stat_format.h"

void stat_csv_seal_field(const struct stat_page *page, size_t start)
{
	const char *separator = page->style->separator;
	struct strbuf *out = page->out;

	for (size_t i = start; i < out->length; i++) {
		if (out->text[i] == *separator || out->text[i] == '"' || out->text[i] == '\n' ||
		    out->text[i] == '\r') {
			AUTO_FREE char *field = mem_string(out->text + start);

			strbuf_truncate(out, start);
			escape_csv(out, field, separator);
			return;
		}
	}
}

/* Adds a separator, and returns where the field after it starts. */
static size_t next_field(const struct stat_page *page)
{
	const char *separator = page->style->separator;

	if (separator[0] && !separator[1])
		strbuf_add_char(page->out, *separator);
	else
		strbuf_add(page->out, separator);
	return page->out->length;
}

static size_t end_field(const struct stat_page *page, size_t start)
{
	stat_csv_seal_field(page, start);
	return next_field(page);
}

static void add_time(const struct stat_page *page)
{
	size_t start = page->out->length;

	if (page->is_interval)
		number_add_seconds(page->out, page->timestamp_ns, NULL);
	else if (page->style->intervals && !page->style->no_csv_summary)
		strbuf_add(page->out, "summary");
	else
		return;
	end_field(page, start);
}

static void add_owner(const struct stat_page *page, const struct owner *owner)
{
	struct strbuf *out = page->out;
	size_t start = out->length;

	if (owner->place.kind != PLACE_MACHINE) {
		place_format(&owner->place, out);
		start = end_field(page, start);
		if (owner->place.kind != PLACE_CPU) {
			number_add_whole(out, owner->place_cpus, NULL);
			start = end_field(page, start);
		}
	}
	if (owner->comm) {
		strbuf_add(out, owner->comm);
		strbuf_add_char(out, '-');
		number_add_whole(out, owner->tid, NULL);
		end_field(page, start);
	}
}

static void add_text_field(const struct stat_page *page, const char *text)
{
	next_field(page);
	escape_csv(page->out, text, page->style->separator);
}

static void add_event(const struct stat_page *page, const struct event *event)
{
	add_text_field(page, event->unit);
	add_text_field(page, event->name);
}

static void add_group(const struct stat_page *page, const struct owner *owner)
{
	add_text_field(page, owner->prog ?: owner->cgroup ?: "");
}

/* The last two fields, and the end of the row. */
static void add_figure(const struct stat_page *page, const struct stat_figure *figure)
{
	size_t start = next_field(page);

	if (figure)
		stat_add_figure_value(page->out, figure, figure->decimals, NULL);
	start = end_field(page, start);
	if (figure) {
		stat_add_figure_label(page->out, figure);
		stat_csv_seal_field(page, start);
	}
	strbuf_add_char(page->out, '\n');
}

static void add_line(const struct stat_page *page, const struct stat_line *line)
{
	struct strbuf *out = page->out;

	stat_add_piece(page, line->lead);
	size_t start = out->length;

	stat_add_count_or_state(page, line, stat_count_decimals(line->event));
	stat_csv_seal_field(page, start);
	stat_add_piece(page, line->name);
	stat_add_piece(page, line->group);
	start = next_field(page);
	if (page->style->runs > 1) {
		number_add_fixed(out, 100 * line->count->spread, 2, NULL);
		strbuf_add_char(out, '%');
		start = end_field(page, start);
	}
	number_add_whole(out, line->count->raw.running, NULL);
	start = end_field(page, start);
	number_add_fixed(out, stat_running_percent(line->count), 2, NULL);
	stat_csv_seal_field(page, start);
	add_figure(page, line->figure);
}

/* The count, unit, event, spread, time and percentage are empty. */
static void add_figure_line(const struct stat_page *page, const struct stat_line *line)
{
	stat_add_piece(page, line->lead);
	next_field(page);
	next_field(page);
	stat_add_piece(page, line->group);
	for (int i = 0; i < 2 + (page->style->runs > 1); i++)
		next_field(page);
	add_figure(page, line->figure);
}

const struct stat_format stat_csv_format = {
	.add_time = add_time,
	.add_owner = add_owner,
	.add_event = add_event,
	.add_group = add_group,
	.add_line = add_line,
	.add_figure_line = add_figure_line,
};
