/* stat's lines for people, in perf's columns. */
#include "base/escape.h"
#include "base/text.h"
#include "out/align.h"
#include "out/stat_prog.h"

enum {
	TIME_WIDTH = 16,
	COMM_WIDTH = 16,
	TID_WIDTH = 7,
	CPUS_WIDTH = 4,
	COUNT_WIDTH = 18,
	EVENT_WIDTH = 32,
	GROUP_WIDTH = 16,
	FIGURE_WIDTH = 38,
	FIGURE_VALUE_WIDTH = 8,
	SECONDS_WIDTH = 18,
};

static const int place_widths[] = {
	[PLACE_CPU] = 6,  [PLACE_CORE] = 18,  [PLACE_CACHE] = 22, [PLACE_CLUSTER] = 20,
	[PLACE_DIE] = 12, [PLACE_SOCKET] = 6, [PLACE_NODE] = 6,
};

static void add_left(struct strbuf *out, const char *text, int width)
{
	size_t start = out->length;

	escape_terminal(out, text);
	align_left(out, start, width);
}

static void add_fixed(const struct stat_page *page, double value, int decimals, int width)
{
	struct number_style ungrouped = *page->numbers;
	size_t start = page->out->length;

	ungrouped.thousands[0] = '\0';
	number_add_fixed(page->out, value, decimals, &ungrouped);
	align_right(page->out, start, width);
}

static void add_time(const struct stat_page *page)
{
	size_t start = page->out->length;

	if (!page->is_interval)
		return;
	number_add_seconds(page->out, page->timestamp_ns, NULL);
	align_right(page->out, start, TIME_WIDTH);
	strbuf_add_char(page->out, ' ');
}

static void add_place(struct strbuf *out, const struct owner *owner)
{
	size_t start = out->length;

	place_format(&owner->place, out);
	align_left(out, start, place_widths[owner->place.kind]);
	strbuf_add_char(out, ' ');
	if (owner->place.kind == PLACE_CPU)
		return;
	start = out->length;
	number_add_whole(out, owner->place_cpus, NULL);
	align_right(out, start, CPUS_WIDTH);
	strbuf_add_char(out, ' ');
}

static void add_thread(struct strbuf *out, const struct owner *owner)
{
	size_t start = out->length;

	escape_terminal(out, owner->comm);
	align_right(out, start, COMM_WIDTH);
	strbuf_add_char(out, '-');
	start = out->length;
	number_add_whole(out, owner->tid, NULL);
	align_left(out, start, TID_WIDTH);
	strbuf_add_char(out, ' ');
}

static void add_owner(const struct stat_page *page, const struct owner *owner)
{
	if (owner->place.kind != PLACE_MACHINE)
		add_place(page->out, owner);
	if (owner->comm)
		add_thread(page->out, owner);
}

static void add_event(const struct stat_page *page, const struct event *event)
{
	strbuf_add_char(page->out, ' ');
	add_left(page->out, event->unit, page->unit_width);
	strbuf_add_char(page->out, ' ');
	add_left(page->out, event->name, EVENT_WIDTH);
}

static void add_group(const struct stat_page *page, const struct owner *owner)
{
	AUTO_FREE char *title = owner->container ? cgroup_title(owner->cgroup, owner->container) : NULL;

	strbuf_add_char(page->out, ' ');
	add_left(page->out, owner->prog ?: title ?: owner->cgroup ?: "", MAX(GROUP_WIDTH, page->program_width));
}

static void add_named_figure(const struct stat_page *page, const struct stat_figure *figure)
{
	AUTO_STRBUF struct strbuf label = { 0 };

	strbuf_add(page->out, " # ");
	size_t start = page->out->length;

	stat_add_figure_value(page->out, figure, figure->decimals, page->numbers);
	align_right(page->out, start, FIGURE_VALUE_WIDTH);
	strbuf_add_char(page->out, ' ');
	stat_add_figure_label(&label, figure);
	escape_terminal(page->out, strbuf_text(&label));
}

static void add_figure(const struct stat_page *page, const struct stat_figure *figure)
{
	struct strbuf *out = page->out;
	size_t start = out->length;

	if (figure && figure->name) {
		add_named_figure(page, figure);
	} else if (figure) {
		const char *after_percent = text_after(figure->unit, "% ");
		/* Decimal points line up, so two decimals leave a place for a percent sign. */
		bool has_sign_place = figure->decimals <= 2;

		strbuf_add(out, " # ");
		add_fixed(page, figure->value, figure->decimals, FIGURE_VALUE_WIDTH - has_sign_place);
		strbuf_add(out, after_percent ? "% " : has_sign_place ? "  " : " ");
		strbuf_add(out, figure->prefix);
		strbuf_add(out, after_percent ?: figure->unit);
	}
	align_left(out, start, FIGURE_WIDTH);
}

static void add_spread(const struct stat_page *page, double spread)
{
	if (page->style->runs <= 1 || !(spread > 0))
		return;
	strbuf_add(page->out, "  ( +-");
	add_fixed(page, 100 * spread, 2, 6);
	strbuf_add(page->out, "% )");
}

static void add_line(const struct stat_page *page, const struct stat_line *line)
{
	struct strbuf *out = page->out;

	stat_add_piece(page, line->lead);
	size_t start = out->length;

	stat_add_count_or_state(page, line, stat_count_decimals(line->event));
	align_right(out, start, COUNT_WIDTH);
	stat_add_piece(page, line->name);
	stat_add_piece(page, line->group);
	add_figure(page, line->figure);
	stat_prog_add_mark(page, line);
	add_spread(page, line->count->spread);
	if (line->count->raw.running < line->count->raw.enabled) {
		strbuf_add(out, "  (");
		add_fixed(page, stat_running_percent(line->count), 2, 0);
		strbuf_add(out, "%)");
	}
	strbuf_add_char(out, '\n');
}

void stat_text_start_figure_line(const struct stat_page *page, const struct stat_line *line)
{
	stat_add_piece(page, line->lead);
	strbuf_repeat(page->out, ' ',
		      COUNT_WIDTH + align_width(line->name.text, line->name.size) +
			      align_width(line->group.text, line->group.size));
}

static void add_figure_line(const struct stat_page *page, const struct stat_line *line)
{
	stat_text_start_figure_line(page, line);
	add_figure(page, line->figure);
	strbuf_add_char(page->out, '\n');
}

const struct stat_format stat_text_format = {
	.add_time = add_time,
	.add_owner = add_owner,
	.add_event = add_event,
	.add_group = add_group,
	.add_line = add_line,
	.add_figure_line = add_figure_line,
};

void stat_text_add_interval_header(const struct stat_page *page, const struct owner *owner)
{
	enum place_kind kind = owner->place.kind;

	strbuf_format(page->out, "#%*s", TIME_WIDTH - 1, "time");
	if (kind != PLACE_MACHINE)
		strbuf_format(page->out, " %-*s%s", place_widths[kind], stat_place_name(kind),
			      kind == PLACE_CPU ? "" : " cpus");
	if (owner->comm)
		strbuf_format(page->out, " %*s-%-*s", COMM_WIDTH, "comm", TID_WIDTH, "pid");
	strbuf_format(page->out, " %*s %*s events\n", COUNT_WIDTH, "counts", page->unit_width, "unit");
}

void stat_text_add_header(const struct stat_page *page)
{
	strbuf_add(page->out, "\n Performance counter stats for ");
	escape_terminal(page->out, page->style->subject);
	if (page->style->runs > 1)
		strbuf_format(page->out, " (%d runs)", page->style->runs);
	strbuf_add(page->out, ":\n\n");
}

static void add_seconds(const struct stat_page *page, u64 ns, const char *label)
{
	add_fixed(page, (double)ns / 1e9, 9, SECONDS_WIDTH);
	strbuf_add(page->out, label);
}

/* The mean gets two digits more than the first that its error reaches. */
static void add_mean_seconds(const struct stat_page *page)
{
	double mean = (double)page->counts->elapsed_ns / 1e9, error = mean * page->counts->elapsed_spread;
	int decimals = 2;

	for (double shifted = error; shifted < 1 && decimals < 9; decimals++)
		shifted *= 10;
	add_fixed(page, mean, decimals, SECONDS_WIDTH);
	strbuf_add(page->out, " +- ");
	add_fixed(page, error, decimals, 0);
	strbuf_add(page->out, " seconds time elapsed");
	add_spread(page, page->counts->elapsed_spread);
}

void stat_text_add_footer(const struct stat_page *page)
{
	const struct counts *counts = page->counts;

	if (counts->events->events.count)
		strbuf_add_char(page->out, '\n');
	if (page->style->runs > 1) {
		add_mean_seconds(page);
	} else {
		add_seconds(page, counts->elapsed_ns, " seconds time elapsed");
		if (page->style->launched) {
			strbuf_add(page->out, "\n\n");
			add_seconds(page, counts->user_ns, " seconds user\n");
			add_seconds(page, counts->system_ns, " seconds sys\n");
		}
	}
	strbuf_add(page->out, "\n\n");
}
