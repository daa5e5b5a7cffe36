#include "out/stat_print.h"

#include "out/stat_format.h"

#define INTERVALS_PER_HEADER 26

struct stat_printer {
	const struct stat_style *style;
	const struct stat_format *format;
	const struct event_list *events;
	FILE *out;
	struct number_style numbers;
	struct metrics metrics;
	struct strbuf text; /* kept between intervals, so that it grows once */
	size_t pages;
	size_t pages_under_header;
};

struct stat_printer *stat_printer_new(const struct stat_style *style, const struct event_list *events,
				      FILE *out)
{
	const struct stat_format *format = style->json	      ? &stat_json_format
					   : style->separator ? &stat_csv_format
							      : &stat_text_format;
	struct stat_printer *printer = NEW(struct stat_printer);

	*printer = (struct stat_printer){ .style = style, .format = format, .events = events, .out = out };
	printer->metrics.unscaled = style->no_scale;
	printer->metrics.of_programs = style->programs;
	if (format == &stat_text_format)
		printer->numbers = number_style_of_user(style->big_numbers);
	return printer;
}

void stat_printer_free(struct stat_printer *printer)
{
	if (!printer)
		return;
	metrics_free(&printer->metrics);
	strbuf_free(&printer->text);
	free(printer);
}

static int unit_width(const struct event_list *events)
{
	size_t width = strlen("unit");

	vec_for_each(event, &events->events)
		width = MAX(width, strlen(event->unit));
	return (int)width;
}

/* The header's shape comes from a row, so it waits for an interval that has one. */
static bool is_header_due(struct stat_printer *printer, const struct stat_page *page)
{
	return page->counts->rows.count && printer->pages_under_header++ % INTERVALS_PER_HEADER == 0;
}

static void add_body(struct stat_printer *printer, const struct stat_page *page)
{
	bool is_text = printer->format == &stat_text_format;

	if (printer->style->per_cgroup) {
		stat_table_add(page, printer->pages == 0);
	} else if (printer->style->metric_only) {
		/* CSV has only the first header. */
		bool has_header = !is_text && printer->pages_under_header;

		stat_table_add(page, !has_header && (!page->is_interval || is_header_due(printer, page)));
	} else {
		if (is_text && page->is_interval && is_header_due(printer, page))
			stat_text_add_interval_header(page, &page->counts->rows.items[0]->owner);
		stat_lines_add(page);
	}
}

static struct error *write_text(struct stat_printer *printer)
{
	size_t length = printer->text.length;
	bool written = fwrite(strbuf_text(&printer->text), 1, length, printer->out) == length;

	strbuf_truncate(&printer->text, 0);
	return written && fflush(printer->out) == 0 ? NULL : error_system(errno, "cannot write the counts");
}

static struct error *print_page(struct stat_printer *printer, struct stat_page page)
{
	bool is_text = printer->format == &stat_text_format;

	if (!printer->pages)
		TRY(metrics_add(&printer->metrics, printer->events, printer->style->metrics));
	page.out = &printer->text;
	page.style = printer->style;
	page.format = printer->format;
	page.numbers = is_text ? &printer->numbers : NULL;
	page.metrics = &printer->metrics;
	page.unit_width = unit_width(printer->events);

	if (is_text && !page.is_interval)
		stat_text_add_header(&page);
	add_body(printer, &page);
	if (is_text && !page.is_interval)
		stat_text_add_footer(&page);
	printer->pages++;
	return write_text(printer);
}

struct error *stat_print_interval(struct stat_printer *printer, const struct counts *counts, u64 timestamp_ns)
{
	return print_page(
		printer,
		(struct stat_page){ .counts = counts, .is_interval = true, .timestamp_ns = timestamp_ns });
}

struct error *stat_print_totals(struct stat_printer *printer, const struct counts *counts)
{
	return print_page(printer, (struct stat_page){ .counts = counts });
}
