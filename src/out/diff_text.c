#include "out/diff_text.h"

#include <math.h>

#include "base/escape.h"
#include "base/text.h"
#include "out/align.h"

#define NO_CONTAINER "-"
#define UNEQUAL_LENGTHS 1.25 /* recordings that differ by more get a hint */

struct table {
	const struct diff *diff;
	const struct diff_style *style;
	struct strbuf text;
	const char *unit;
	double unit_size;
	int decimals;
	int value_width;
	long container_width; /* 0 if no row has one */
};

static bool is_shown(const struct table *table, const struct diff_row *row)
{
	return MAX(row->change.share[DIFF_BEFORE], row->change.share[DIFF_AFTER]) >=
	       table->style->percent_limit;
}

/* One unit for the whole table, in which the larger total has three to five digits. */
static void choose_unit(struct table *table, double largest)
{
	static const char *const time_units[] = { "ns", "us", "ms", "s" };
	size_t step = 0;

	table->unit = table->diff->unit;
	table->unit_size = 1;
	table->decimals = table->diff->sides[DIFF_BEFORE].units ? 2 : 0;
	if (text_equal(table->unit, NANOSECONDS)) {
		for (; step + 1 < ARRAY_SIZE(time_units) && largest >= 1e5 * table->unit_size; step++)
			table->unit_size *= 1000;
		table->unit = time_units[step];
		table->decimals = 2;
	}
	/* Less than one event for each unit of work is common, and must not read as 0. */
	while (table->decimals && largest > 0 && largest * pow(10, table->decimals) < 1000)
		table->decimals++;
	table->value_width = MAX(9, snprintf(NULL, 0, "%+.*f", table->decimals, largest / table->unit_size));
}

static void add_container(struct table *table, const char *name)
{
	size_t start = table->text.length;

	if (!table->container_width)
		return;
	escape_terminal(&table->text, *name ? name : NO_CONTAINER);
	align_left(&table->text, start, table->container_width);
	strbuf_add(&table->text, "  ");
}

static void measure_containers(struct table *table)
{
	vec_for_each(row, &table->diff->rows) {
		if (!row->container || !is_shown(table, row))
			continue;
		escape_terminal(&table->text, flame_text(&table->diff->flame, row->container));
		table->container_width =
			MAX(table->container_width, align_width(table->text.text, table->text.length));
		table->container_width = MAX(table->container_width, (long)strlen("Container"));
		strbuf_truncate(&table->text, 0);
	}
}

static void add_relative_change(struct strbuf *out, const struct diff_change *change)
{
	if (change->value[DIFF_BEFORE] && change->value[DIFF_AFTER])
		strbuf_format(out, "%+.1f%%", 100 * change->delta / change->value[DIFF_BEFORE]);
	else
		strbuf_add(out, change->delta > 0 ? "new" : change->delta < 0 ? "gone" : "none");
}

static void add_total(struct table *table, const char *label, double value, bool signed_value)
{
	strbuf_format(&table->text, signed_value ? "# %-7s %+*.*f " : "# %-7s %*.*f ", label,
		      table->value_width, table->decimals, value / table->unit_size);
	escape_terminal(&table->text, table->unit);
}

static void add_side(struct table *table, int index, const struct diff_change *total)
{
	const struct diff_side *side = &table->diff->sides[index];
	const struct profile_event *event = &side->profile->events.items[side->event];
	struct strbuf *out = &table->text;

	add_total(table, index == DIFF_BEFORE ? "Before:" : "After:", total->value[index], false);
	if (side->by_the_second)
		strbuf_add(out, " a second");
	else if (side->units)
		strbuf_format(out, " for each of %.15g units", side->units);
	strbuf_add(out, side->estimated ? ", estimated from " : " of ");
	escape_terminal(out, profile_text(side->profile, event->name));
	strbuf_add(out, " in ");
	escape_terminal(out, side->path);
	if (side->sampled)
		strbuf_format(out, ", %llu samples", table->diff->total.samples[index]);
	if (profile_event_lost(event))
		strbuf_format(out, " (the whole recording lost about %llu)", profile_event_lost(event));
	if (side->profile->duration)
		strbuf_format(out, ", over %.2f s", (double)side->profile->duration / 1e9);
	strbuf_add_char(out, '\n');
}

/* A launched command is one job, whose length is part of the result. */
static void add_length_hint(struct table *table)
{
	const struct diff_side *sides = table->diff->sides;
	double before = (double)sides[DIFF_BEFORE].profile->duration / 1e9;
	double after = (double)sides[DIFF_AFTER].profile->duration / 1e9;

	if (!sides[DIFF_BEFORE].units && !sides[DIFF_AFTER].profile->main_file &&
	    MIN(before, after) >= 0.01 && MAX(before, after) > UNEQUAL_LENGTHS * MIN(before, after))
		strbuf_format(&table->text,
			      "# The recordings differ in length. To compare steady loads by the second, add "
			      "--per %.2f,%.2f.\n",
			      before, after);
}

static void add_titles(struct table *table)
{
	struct strbuf *out = &table->text;
	AUTO_STRBUF struct strbuf unit = {};
	int width = table->value_width;

	escape_terminal(&unit, table->unit);
	const char *name = strbuf_text(&unit);

	strbuf_format(out, "#%*s  %*s  %*s\n", width + 8, "Before", width + 8, "After", width + 9, "Change");
	strbuf_format(out, "#%7s %*.*s  %7s %*.*s  %*.*s %8s    ", "share", width, width, name, "share",
		      width, width, name, width, width, name, "");
	add_container(table, "Container");
	strbuf_add(out, "Function\n");
}

static void add_header(struct table *table, const struct diff_change *total)
{
	const struct diff_side *sides = table->diff->sides;

	add_side(table, DIFF_BEFORE, total);
	add_side(table, DIFF_AFTER, total);
	add_total(table, "Change:", total->delta, true);
	strbuf_add(&table->text, " (");
	add_relative_change(&table->text, total);
	strbuf_add(&table->text, total->is_noise ? "), within noise\n#\n" : ")\n#\n");
	add_length_hint(table);
	if (sides[DIFF_BEFORE].sampled || sides[DIFF_AFTER].sampled)
		strbuf_add(&table->text, "# ~ marks a change within sampling noise. Those come last.\n#\n");
	add_titles(table);
}

static void add_row(struct table *table, const struct diff_row *row)
{
	const struct diff_change *change = &row->change;
	struct strbuf *out = &table->text;

	for (int side = 0; side < DIFF_SIDES; side++)
		strbuf_format(out, " %6.2f%% %*.*f ", change->share[side], table->value_width,
			      table->decimals, change->value[side] / table->unit_size);
	strbuf_format(out, " %+*.*f ", table->value_width, table->decimals, change->delta / table->unit_size);
	size_t start = out->length;

	add_relative_change(out, change);
	align_right(out, start, 8);
	strbuf_add(out, change->is_noise ? " ~  " : "    ");
	add_container(table, flame_text(&table->diff->flame, row->container));
	escape_terminal(out, flame_text(&table->diff->flame, row->function));
	strbuf_add_char(out, '\n');
}

static void add_csv_row(struct table *table, const char *const *fields, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		escape_csv(&table->text, fields[i], table->style->separator);
		strbuf_add(&table->text, i + 1 < count ? table->style->separator : "\n");
	}
}

static void add_csv_header(struct table *table)
{
	static const char *const titles[] = {
		"share-before", "before", "share-after", "after",    "change",
		"unit",		"noise",  "container",	 "function",
	};

	add_csv_row(table, titles, ARRAY_SIZE(titles));
}

static void add_csv_values(struct table *table, const struct diff_row *row)
{
	const struct diff_change *change = &row->change;
	int decimals = MAX(table->decimals, 2);
	AUTO_STRVEC strvec fields = {};

	for (int side = 0; side < DIFF_SIDES; side++) {
		vec_push(&fields, mem_format("%.2f", change->share[side]));
		vec_push(&fields, mem_format("%.*f", decimals, change->value[side]));
	}
	vec_push(&fields, mem_format("%.*f", decimals, change->delta));
	vec_push(&fields, mem_string(table->diff->unit));
	vec_push(&fields, mem_string(change->is_noise ? "1" : "0"));
	vec_push(&fields, mem_string(flame_text(&table->diff->flame, row->container)));
	vec_push(&fields, mem_string(flame_text(&table->diff->flame, row->function)));
	add_csv_row(table, (const char *const *)fields.items, fields.count);
}

void diff_text_write(const struct diff *diff, const struct diff_style *style, FILE *out)
{
	struct table table = { .diff = diff, .style = style };
	struct diff_change total = diff_change_of(diff, &diff->total);

	choose_unit(&table, MAX(total.value[DIFF_BEFORE], total.value[DIFF_AFTER]));
	measure_containers(&table);
	if (!style->quiet && style->separator)
		add_csv_header(&table);
	else if (!style->quiet)
		add_header(&table, &total);
	vec_for_each(row, &diff->rows)
		if (is_shown(&table, row))
			(style->separator ? add_csv_values : add_row)(&table, row);
	fputs(strbuf_text(&table.text), out);
	strbuf_free(&table.text);
}
