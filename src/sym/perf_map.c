#include "sym/perf_map.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"
#include "sym/hex.h"
#include "sym/tenancy.h"
#include "sym/window.h"

enum {
	LINE_LIMIT = 64 << 10,
	STDIO_BLOCK = 1024, /* divides the size of any C library's buffer */
};

struct line {
	const char *text, *end; /* without the line break */
	u64 next;		/* the following line's offset */
};

static const char *find_break(struct cursor view)
{
	const u8 *newline = memchr(view.bytes, '\n', view.size);

	return memchr(view.bytes, '\r', newline ? (size_t)(newline - view.bytes) : view.size) ?: newline;
}

/* A last line without its break is whole, unless the file ends just where a writer's buffer would. */
static bool read_line(struct window *window, u64 offset, struct line *line)
{
	struct cursor view = window_view(window, offset, 256);
	const char *end = find_break(view);

	if (!end) {
		view = window_view(window, offset, LINE_LIMIT);
		end = find_break(view);
	}
	if (!view.size || (!end && view.size < LINE_LIMIT && (offset + view.size) % STDIO_BLOCK == 0))
		return false;
	line->text = (const char *)view.bytes;
	line->end = end ?: line->text + view.size;
	line->next = offset + (line->end - line->text) + (end != NULL);
	while (line->end > line->text && isblank((u8)line->end[-1]))
		line->end--;
	return true;
}

/* A map that was emptied under its writer goes on after a hole. Gives the offset of the next byte of text. */
static u64 skip_zeros(struct window *window, u64 offset)
{
	for (;;) {
		struct cursor view = window_view(window, offset, 1);

		if (!view.size || view.bytes[0])
			return offset;
		off_t data = lseek(window->fd, (off_t)offset, SEEK_DATA);

		if (data < 0 && errno == ENXIO)
			return INT64_MAX;
		offset = MAX((off_t)offset, data);
		view = window_view(window, offset, WINDOW_SEARCH);
		while (cursor_left(&view) && !view.bytes[view.offset])
			view.offset++;
		offset += view.offset;
		if (!effort_spend(window->effort, EFFORT_BYTES_A_STEP + view.offset / 8))
			return offset;
	}
}

static void skip_blanks(struct line *line)
{
	while (line->text < line->end && isblank((u8)*line->text))
		line->text++;
}

static bool take_number(struct line *line, u64 *out)
{
	skip_blanks(line);
	const char *end = hex_read(line->text, out);

	if (end == line->text || end >= line->end || !isblank((u8)*end))
		return false;
	line->text = end;
	return true;
}

/* Leaves the name in `line`. */
static bool parse_line(struct line *line, struct tenant *out)
{
	if (line->end - line->text > 3 && !memcmp(line->text, BYTE_ORDER_MARK, 3))
		line->text += 3;
	if (!take_number(line, &out->start) || !take_number(line, &out->size))
		return false;
	skip_blanks(line);
	return line->text < line->end;
}

/* False if it has lines, and none is of a function. */
static bool offer_lines(const growth_marks *history, struct window *window, const struct inquiry *inquiry,
			struct tenancy *tenancies)
{
	struct tenant tenant = { 0 };
	struct line line;
	size_t marks_passed = 0;
	bool has_lines = false, has_functions = false;

	for (u64 offset = 0; effort_spend(window->effort, 1) && read_line(window, offset, &line);
	     offset = line.next) {
		while (marks_passed < history->count && history->items[marks_passed].offset <= offset)
			tenant.arrival = history->items[marks_passed++].time;
		if (!*line.text) {
			line.next = skip_zeros(window, offset);
			continue;
		}
		has_lines |= line.text < line.end;
		if (!parse_line(&line, &tenant))
			continue;
		has_functions = true;
		if (!inquiry_has_any_in(inquiry, tenant.start, tenant.size))
			continue;
		tenant.name_hash = hash_bytes(line.text, line.end - line.text);
		tenant.ticket = offset;
		tenancy_offer(inquiry, tenancies, &tenant, UINT64_MAX);
	}
	return has_functions || !has_lines;
}

static const char *why_unreadable(struct window *window)
{
	struct cursor start = window_view(window, 0, 8);

	return memchr(start.bytes, '\0', start.size)
		       ? "JIT code has no names: its perf map is UTF-16 or binary, and must be UTF-8"
		       : "JIT code has no names: no line of its perf map is START SIZE NAME, in hexadecimal";
}

const char *perf_map_name(int fd, const growth_marks *history, struct inquiry *inquiry)
{
	AUTO_WINDOW struct window scan = { .fd = fd, .block = WINDOW_SCAN, .effort = inquiry->effort };
	AUTO_WINDOW struct window names = { .fd = fd, .block = WINDOW_SEARCH, .effort = inquiry->effort };
	AUTO_FREE struct tenancy *tenancies = NEW_ARRAY(struct tenancy, inquiry->questions.count);

	if (!offer_lines(history, &scan, inquiry, tenancies))
		return why_unreadable(&names);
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
	return NULL;
}
