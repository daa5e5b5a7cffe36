/*
 * What the files behind stat_print.h share. stat_lines.c picks the lines and their order; a format spells
 * them. Names are escaped once for each owner and event, not once for each line.
 */
#pragma once

#include <math.h>

#include "base/text.h"
#include "model/metrics.h"
#include "out/number.h"
#include "out/stat_print.h"

/* What is printed in one go: an interval, or the totals. */
struct stat_page {
	struct strbuf *out;
	const struct stat_style *style;
	const struct stat_format *format;
	const struct number_style *numbers; /* for text; NULL in CSV and JSON */
	const struct metrics *metrics;
	const struct counts *counts;
	bool is_interval;
	u64 timestamp_ns;
	int unit_width;
	int program_width; /* of the longest name */
};

/* A derived figure, whose unit is `prefix` then `unit`, as in "K" "/sec". */
struct stat_figure {
	double value;
	int decimals;
	const char *prefix;
	const char *unit;
	const char *name; /* of a metric that was asked for, whose value is NAN if it is unknown; else NULL */
};

/* Bytes that a format has prepared. */
struct stat_piece {
	const char *text;
	size_t size;
};

/* One count of one owner. */
struct stat_line {
	struct stat_piece lead;	 /* from add_time() and add_owner() */
	struct stat_piece name;	 /* from add_event() */
	struct stat_piece group; /* from add_group() */
	const struct event *event;
	const struct counts_row *row;
	size_t index; /* of the event */
	const struct count *count;
	enum count_state state;
	const struct stat_figure *figure; /* NULL if it has none */
};

struct stat_format {
	/* The pieces of a line, each added to `page->out`. */
	void (*add_time)(const struct stat_page *page);
	void (*add_owner)(const struct stat_page *page, const struct owner *owner);
	void (*add_event)(const struct stat_page *page, const struct event *event);
	void (*add_group)(const struct stat_page *page, const struct owner *owner);

	void (*add_line)(const struct stat_page *page, const struct stat_line *line);
	/* A line with only a figure, for an event that has several. */
	void (*add_figure_line)(const struct stat_page *page, const struct stat_line *line);
};

extern const struct stat_format stat_text_format, stat_csv_format, stat_json_format;

/* Only text has these. The interval header is shaped for owners like `owner`. */
void stat_text_add_interval_header(const struct stat_page *page, const struct owner *owner);
/* Pads a line that has no count up to the column of the figures. */
void stat_text_start_figure_line(const struct stat_page *page, const struct stat_line *line);
void stat_text_add_header(const struct stat_page *page);
void stat_text_add_footer(const struct stat_page *page);

/* Quotes what was added to a CSV row since `start`, if it needs that to be one field. */
void stat_csv_seal_field(const struct stat_page *page, size_t start);

/* perf's layout: a line for each owner and event. */
void stat_lines_add(const struct stat_page *page);
/*
 * A row for each owner, for --per-cgroup and --metric-only. `is_first` adds what is not said on every page.
 */
void stat_table_add(const struct stat_page *page, bool is_first);

static inline void stat_add_piece(const struct stat_page *page, struct stat_piece piece)
{
	strbuf_add_bytes(page->out, piece.text, piece.size);
}

static inline void stat_add_figure_value(struct strbuf *out, const struct stat_figure *figure, int decimals,
					 const struct number_style *numbers)
{
	if (isnan(figure->value))
		strbuf_add(out, "nan");
	else
		number_add_fixed(out, figure->value, decimals, numbers);
}

/* The "metric-unit" of CSV and JSON, as perf spells it, and not yet escaped. */
static inline void stat_add_figure_label(struct strbuf *out, const struct stat_figure *figure)
{
	strbuf_add(out, figure->prefix);
	if (figure->name)
		strbuf_format(out, "%s%s%s", figure->unit, *figure->unit ? "  " : "", figure->name);
	else
		strbuf_add(out, text_after(figure->unit, "% ") ?: figure->unit);
}

static inline double stat_running_percent(const struct count *count)
{
	const struct reading *raw = &count->raw;

	return raw->running >= raw->enabled ? 100 : 100 * (double)raw->running / (double)raw->enabled;
}

/* As perf: decimals only where the event's scale has some. */
static inline int stat_count_decimals(const struct event *event)
{
	return event->scale < 0x1p63 && event->scale != (double)(s64)event->scale ? 2 : 0;
}

/* A measured count in its event's unit. A plain count keeps all its 64 bits. */
static inline void stat_add_count(const struct stat_page *page, const struct event *event,
				  const struct count *count, int decimals)
{
	u64 value = page->style->no_scale ? count->raw.value : count->scaled;

	if (event->scale != 1) {
		number_add_fixed(page->out, (double)value * event->scale, decimals, page->numbers);
		return;
	}
	number_add_whole(page->out, value, page->numbers);
	if (decimals) {
		strbuf_add_char(page->out, '.');
		strbuf_repeat(page->out, '0', decimals);
	}
}

static inline void stat_add_count_or_state(const struct stat_page *page, const struct stat_line *line,
					   int decimals)
{
	static const char *const states[] = {
		[COUNT_NOT_SUPPORTED] = "<not supported>",
		[COUNT_NOT_COUNTED] = "<not counted>",
		[COUNT_BELOW_NOISE] = "<below noise>",
	};

	if (line->state == COUNT_MEASURED)
		stat_add_count(page, line->event, line->count, decimals);
	else
		strbuf_add(page->out, states[line->state]);
}

/* The title of a place's column, and its key in JSON. */
static inline const char *stat_place_name(enum place_kind kind)
{
	static const char *const names[] = {
		[PLACE_MACHINE] = "",	   [PLACE_CPU] = "cpu",		[PLACE_CORE] = "core",
		[PLACE_CACHE] = "cache",   [PLACE_CLUSTER] = "cluster", [PLACE_DIE] = "die",
		[PLACE_SOCKET] = "socket", [PLACE_NODE] = "node",
	};

	return names[kind];
}
