/* Chooses stat's lines and puts them in perf's order. */
#include "base/text.h"
#include "out/stat_prog.h"

/* Where a piece lies in `lines.pieces`. */
struct span {
	size_t start, size;
};

struct line_event {
	struct span name;
	VEC(const struct metric *) metrics;
};

struct line_row {
	const struct counts_row *row;
	struct span lead, group;
};

struct lines {
	const struct stat_page *page;
	struct stat_page piece_page; /* the same, but writing to `pieces` */
	struct strbuf pieces;
	bool has_group_column;
	VEC(struct line_event) events;
	VEC(struct line_row) block; /* the rows of one cgroup or program, whose lines are printed together */
};

static struct span span_since(const struct lines *lines, size_t start)
{
	return (struct span){ start, lines->pieces.length - start };
}

static struct stat_piece piece_of(const struct lines *lines, struct span span)
{
	return (struct stat_piece){ strbuf_text(&lines->pieces) + span.start, span.size };
}

static void prepare_events(struct lines *lines)
{
	const struct stat_page *page = lines->page;

	vec_for_each(event, &page->counts->events->events) {
		size_t start = lines->pieces.length;

		page->format->add_event(&lines->piece_page, event);
		vec_push(&lines->events, (struct line_event){ .name = span_since(lines, start) });
	}
	vec_for_each(metric, &page->metrics->list)
		vec_push(&lines->events.items[metric->event].metrics, metric);
}

static void prepare_row(struct lines *lines, const struct counts_row *row)
{
	const struct stat_format *format = lines->page->format;
	struct line_row prepared = { .row = row };
	size_t start = lines->pieces.length;

	format->add_time(&lines->piece_page);
	format->add_owner(&lines->piece_page, &row->owner);
	prepared.lead = span_since(lines, start);
	start = lines->pieces.length;
	if (lines->has_group_column)
		format->add_group(&lines->piece_page, &row->owner);
	prepared.group = span_since(lines, start);
	vec_push(&lines->block, prepared);
}

/* A metric that was asked for is shown even if it is unknown. */
static bool work_out_figure(const struct stat_page *page, const struct metric *metric,
			    const struct stat_line *line, struct stat_figure *figure)
{
	double value;
	bool known = metrics_evaluate(page->metrics, metric, page->counts, line->row, &value);

	if (!metric->planned && (!known || line->state != COUNT_MEASURED))
		return false;
	*figure = (struct stat_figure){ known ? value : NAN, metric_decimals(metric, value), "",
					metric->definition->unit,
					metric->planned ? metric->planned->name : NULL };
	if (!metric->planned && figure->unit[0] == '/')
		figure->prefix = number_shorten(&figure->value);
	return true;
}

static void add_count(const struct lines *lines, const struct line_row *row, size_t index)
{
	const struct stat_page *page = lines->page;
	const struct line_event *event = &lines->events.items[index];
	struct stat_line line = {
		.lead = piece_of(lines, row->lead),
		.name = piece_of(lines, event->name),
		.group = piece_of(lines, row->group),
		.event = &page->counts->events->events.items[index],
		.row = row->row,
		.index = index,
		.count = &row->row->values[index],
		.state = counts_state(row->row, index),
	};
	struct stat_figure figure;

	if (line.state == COUNT_ABSENT || (page->style->skip_zero_counts && !line.count->raw.value))
		return;
	vec_for_each(metric, &event->metrics) {
		bool is_first = !line.figure;

		if (!work_out_figure(page, *metric, &line, &figure))
			continue;
		line.figure = &figure;
		(is_first ? page->format->add_line : page->format->add_figure_line)(page, &line);
	}
	if (!line.figure)
		page->format->add_line(page, &line);
	stat_prog_add_lines(page, &line);
}

/* perf keeps the lines of a core or a socket together, but lists CPUs and threads under each event. */
static void add_block(const struct lines *lines)
{
	enum place_kind kind = lines->block.items[0].row->owner.place.kind;

	if (kind == PLACE_MACHINE || kind == PLACE_CPU) {
		for (size_t i = 0; i < lines->events.count; i++)
			vec_for_each(row, &lines->block)
				add_count(lines, row, i);
	} else {
		vec_for_each(row, &lines->block)
			for (size_t i = 0; i < lines->events.count; i++)
				add_count(lines, row, i);
	}
}

static bool shares_block(const struct lines *lines, const struct counts_row *row)
{
	const struct owner *first = &lines->block.items[0].row->owner;

	return lines->page->style->cgroup_per_event ||
	       (first->prog_id == row->owner.prog_id &&
		text_equal(first->prog ?: "", row->owner.prog ?: "") &&
		text_equal(first->cgroup ?: "", row->owner.cgroup ?: ""));
}

void stat_lines_add(const struct stat_page *page)
{
	struct lines lines = { .page = page, .piece_page = *page };

	lines.piece_page.out = &lines.pieces;
	vec_for_each(row, &page->counts->rows) {
		const struct owner *owner = &(*row)->owner;

		lines.has_group_column |= owner->cgroup || owner->prog;
		if (owner->prog)
			lines.piece_page.program_width =
				MAX(lines.piece_page.program_width, (int)strlen(owner->prog));
	}
	prepare_events(&lines);
	size_t event_pieces = lines.pieces.length;

	vec_for_each(row, &page->counts->rows) {
		if ((*row)->hidden)
			continue;
		if (lines.block.count && !shares_block(&lines, *row)) {
			add_block(&lines);
			lines.block.count = 0;
			strbuf_truncate(&lines.pieces, event_pieces);
		}
		prepare_row(&lines, *row);
	}
	if (lines.block.count)
		add_block(&lines);
	vec_free(&lines.block);
	vec_for_each(event, &lines.events)
		vec_free(&event->metrics);
	vec_free(&lines.events);
	strbuf_free(&lines.pieces);
}
