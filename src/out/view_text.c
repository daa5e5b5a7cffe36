/* The two pages of plain text: the keys, and the details of the profile. */
#include "base/text.h"
#include "out/report_books.h"
#include "out/terminal.h"
#include "out/view.h"

enum {
	PAGE_WIDTH = 76
};

/* A line that is not indented is a heading. Those that start with * are for a live run. */
static const char help[] = "Everywhere\n"
			   "  1 2 3 4, Tab   go to a view\n"
			   "  q, Esc         go back; q in a first view quits, as Q and Ctrl-C do\n"
			   "  /              search; n and N go to the next and the previous match\n"
			   "* p              pause the screen, or go on\n"
			   "* z              start each refresh from nothing, or add the last few up\n"
			   "  e              show the next event\n"
			   "  K, U           hide or show the kernel, or user code\n"
			   "  w              save the profile to a new file\n"
			   "  i              losses, messages and the header\n"
			   "Tables\n"
			   "  arrows, hjkl   move, and scroll the columns; also PgUp, PgDn, Home, End\n"
			   "  < >, r         sort by the column to the left or right; reverse the order\n"
			   "  Enter          a container's functions; a function's callers and callees\n"
			   "  a              annotate the function\n"
			   "  f              the flame graph of the container\n"
			   "  s              add up by other keys, as --sort does\n"
			   "Annotation\n"
			   "  H, Tab         the hottest instruction, the next hottest\n"
			   "  Enter          follow a jump or a call\n"
			   "  s              hide or show source lines\n"
			   "Flame graph\n"
			   "  arrows, hjkl   up to the caller, down to the widest callee, or sideways\n"
			   "  Enter, Esc     zoom in on the box, and out again\n";

struct page {
	struct view view;
	strvec lines;
};

static void fill(void *owner, u32 item, size_t source, struct grid_cell *cell)
{
	const char *line = ((struct page *)owner)->lines.items[item];

	strbuf_add(&cell->text, line);
	cell->ink = *line == ' ' ? INK_PLAIN : INK_KEY;
}

static void show(struct view *view, const char *text)
{
	struct page *self = (struct page *)view;

	strvec_split(&self->lines, text, "\n");
	grid_add_column(&view->grid, "", GRID_TEXT, 0);
	for (u32 i = 0; i < self->lines.count; i++) {
		char *line = self->lines.items[i];

		if (*line == '*' && !view->browser->plan.live)
			continue;
		*line = *line == '*' ? ' ' : *line;
		vec_push(&view->grid.rows, (struct grid_row){ i, .item = i });
	}
}

static void load_help(struct view *view)
{
	show(view, help);
}

static void add_part(struct strbuf *out, const char *heading, const strvec *sentences)
{
	strbuf_format(out, "%s\n%s", heading, sentences->count ? "" : "  None.\n");
	vec_for_each(sentence, sentences)
		text_wrap(out, *sentence, 2, PAGE_WIDTH);
}

static void load_details(struct view *view)
{
	const struct profile *profile = view->browser->profile.sampled;
	AUTO_STRBUF struct strbuf text = { 0 };
	AUTO_STRBUF struct strbuf held = { 0 };
	AUTO_STRVEC strvec gaps = { 0 };
	AUTO_STRVEC strvec facts = { 0 };
	AUTO_STRVEC strvec messages = { 0 };

	if (profile) {
		if (profile->foreign)
			vec_push(&gaps, mem_string("Not known: the file is another profiler's."));
		report_books_gaps(profile, &gaps);
		vec_for_each(fact, &profile->header)
			vec_push(&facts, mem_format("%s: %s", profile_text(profile, fact->name),
						    profile_text(profile, fact->value)));
	}
	terminal_messages(&held);
	strvec_split(&messages, strbuf_text(&held), "\r\n");
	add_part(&text, "Losses and unfinished stacks", &gaps);
	add_part(&text, "Header", &facts);
	add_part(&text, "Messages", &messages);
	show(view, text.text);
}

static void unload(struct view *view)
{
	strvec_free(&((struct page *)view)->lines);
}

static const struct view_ops help_ops = { WATCH_PARTS, "", .load = load_help, .unload = unload };
static const struct view_ops details_ops = { WATCH_PARTS, "", .load = load_details, .unload = unload };

static struct view *page_new(const struct view_ops *ops, struct browser *browser)
{
	struct view *view = view_new(sizeof(struct page), ops, browser, NULL, NULL);

	view->grid.fill = fill;
	view->grid.is_listing = true;
	return view;
}

struct view *view_help_new(struct browser *browser)
{
	return page_new(&help_ops, browser);
}

struct view *view_details_new(struct browser *browser)
{
	return page_new(&details_ops, browser);
}
