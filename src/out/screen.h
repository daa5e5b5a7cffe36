/* Draws text on the open terminal. Any bytes may be given: they stay text, and within their cells. */
#pragma once

#include "base/strbuf.h"

enum ink {
	INK_PLAIN,
	INK_FAINT,
	INK_STRONG,
	INK_HOT,
	INK_WARM,
	INK_WARNING,
	INK_KERNEL,
	INK_SOURCE,
	INK_KEY,
	INK_BAR, /* the top line */
	INK_TAB, /* the view in front, on that line */
	INK_TITLES,
	INK_SORTED,
	INK_SELECTED,
	INK_MATCH,
	/* The boxes of a flame graph. Code has INK_SHADES in a row. */
	INK_BOX_HEADING,
	INK_BOX_SELECTED,
	INK_BOX_USER,
	INK_BOX_KERNEL = INK_BOX_USER + 3,
	INK_BOX_JIT = INK_BOX_KERNEL + 3,
	INK_COUNT = INK_BOX_JIT + 3,
	INK_SHADES = 3,
};

/* Whole lines of the screen. */
struct area {
	int top, height, width;
};

/* Where the next text goes. Nothing is drawn from `end` on. */
struct pen {
	int line, column, end;
};

/* How text sits in a cell. */
enum fit {
	FIT_LEFT,
	FIT_RIGHT,
	FIT_PATH, /* to the left, but it loses its start, since paths differ at the end */
};

/* Call once the terminal is open. Honours NO_COLOR. */
void screen_choose_inks(void);
/* Starts a new drawing, which terminal_show() sends. */
struct area screen_clear(void);

/* Takes the first line off the area. With none left, the pen draws nothing. */
struct pen area_take_top(struct area *area);
struct pen area_take_bottom(struct area *area);

/* Text that does not fit ends in an ellipsis. */
void pen_write(struct pen *pen, enum ink ink, const char *text);
PRINTF_LIKE(3, 4) void pen_format(struct pen *pen, enum ink ink, const char *format, ...);
void pen_pad(struct pen *pen, enum ink ink, int to_column);
/* Fills exactly `width` columns, or as many as are left. */
void pen_cell(struct pen *pen, enum ink ink, const char *text, int width, enum fit fit);

/* Wraps each line of a message that stands in place of a view. */
void screen_paragraph(struct area area, const char *text);

/* The columns that pen_write() would take. */
int screen_width_of(const char *text);
/* The first if the terminal takes UTF-8. */
const char *screen_glyph(const char *unicode, const char *ascii);
/* Appends a bar that fills `part` of `width` columns. */
void screen_add_bar(struct strbuf *out, double part, int width);
/* As perf colours a percentage. */
enum ink ink_of_share(double percent);
