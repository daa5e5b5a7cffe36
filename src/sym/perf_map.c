#include "sym/perf_map.h"

#include "sym/hex.h"
#include "sym/tenancy.h"
#include "sym/window.h"

#define FILE_LIMIT (4ULL << 30)

enum {
	LINE_LIMIT = 64 << 10,
	STDIO_BLOCK = 1024, /* divides the size of any C library's buffer */
};

struct line {
	const char *text, *end; /* without the line break */
	u64 next;		/* the following line's offset */
};

/* A last line without its break is whole, unless the file ends just where a writer's buffer would. */
static bool read_line(struct window *window, u64 offset, struct line *line)
{
	struct cursor view = window_view(window, offset, 256);
	const char *end = memchr(view.bytes, '\n', view.size);

	if (!end) {
		view = window_view(window, offset, LINE_LIMIT);
		end = memchr(view.bytes, '\n', view.size);
	}
	if (!view.size || (!end && view.size < LINE_LIMIT && (offset + view.size) % STDIO_BLOCK == 0))
		return false;
	line->text = (const char *)view.bytes;
	line->end = end ?: line->text + view.size;
	line->next = offset + (line->end - line->text) + (end != NULL);
	while (line->end > line->text && line->end[-1] == '\r')
		line->end--;
	return true;
}

static void skip_blanks(struct line *line)
{
	while (line->text < line->end && (*line->text == ' ' || *line->text == '\t'))
		line->text++;
}

static bool take_number(struct line *line, u64 *out)
{
	skip_blanks(line);
	const char *end = hex_read(line->text, out);

	if (end == line->text || end >= line->end || (*end != ' ' && *end != '\t'))
		return false;
	line->text = end;
	return true;
}

/* Leaves the name in `line`. */
static bool parse_line(struct line *line, struct tenant *out)
{
	if (line->end - line->text > 3 && !memcmp(line->text, "\xef\xbb\xbf", 3))
		line->text += 3;
	if (!take_number(line, &out->start) || !take_number(line, &out->size))
		return false;
	skip_blanks(line);
	return line->text < line->end;
}

static void offer_lines(const growth_marks *history, struct window *window, const struct inquiry *inquiry,
			struct tenancy *tenancies)
{
	struct tenant tenant = { 0 };
	struct line line;
	size_t marks_passed = 0;

	for (u64 offset = 0; offset < FILE_LIMIT && read_line(window, offset, &line); offset = line.next) {
		while (marks_passed < history->count && history->items[marks_passed].offset <= offset)
			tenant.arrival = history->items[marks_passed++].time;
		if (!parse_line(&line, &tenant) || !inquiry_has_any_in(inquiry, tenant.start, tenant.size))
			continue;
		tenant.name_hash = hash_bytes(line.text, line.end - line.text);
		tenant.ticket = offset;
		tenancy_offer(inquiry, tenancies, &tenant, UINT64_MAX);
	}
}

void perf_map_name(int fd, const growth_marks *history, struct inquiry *inquiry)
{
	AUTO_WINDOW struct window scan = { .fd = fd, .block = WINDOW_SCAN };
	AUTO_WINDOW struct window names = { .fd = fd, .block = WINDOW_SEARCH };
	AUTO_FREE struct tenancy *tenancies = NEW_ARRAY(struct tenancy, inquiry->questions.count);

	offer_lines(history, &scan, inquiry, tenancies);
	for (size_t i = 0; i < inquiry->questions.count; i++) {
		const struct question *question = &inquiry->questions.items[i];
		const struct tenant *tenant = tenancy_settle(&tenancies[i], question->place);
		struct tenant again;
		struct line line;

		if (!tenant || !read_line(&names, tenant->ticket, &line) || !parse_line(&line, &again) ||
		    again.start != tenant->start)
			continue;
		AUTO_FREE char *name = mem_string_n(line.text, line.end - line.text);

		question_answer(question, inquiry_keep(inquiry, name), tenant->start, tenant->size);
	}
	inquiry_drop_named(inquiry);
}
