#define NCURSES_WIDECHAR 1
#include "out/screen.h"

#include <curses.h>
#include <langinfo.h>
#include <wchar.h>

#include "base/escape.h"
#include "base/text.h"
#include "base/vec.h"
#include "out/annotation_text.h"

#define USUAL (-1)

struct look {
	short front, back;
	attr_t attributes;
};

/* clang-format off */
#define BOX(rich, basic) { { 16, rich }, { COLOR_BLACK, basic }, A_REVERSE }

/* With 256 colours, with 8, and with none. */
static const struct {
	struct look rich, basic;
	attr_t plain;
} inks[INK_COUNT] = {
	[INK_PLAIN]    = { { USUAL, USUAL },         { USUAL, USUAL } },
	[INK_FAINT]    = { { 244, USUAL },           { USUAL, USUAL, A_DIM }, A_DIM },
	[INK_STRONG]   = { { USUAL, USUAL, A_BOLD }, { USUAL, USUAL, A_BOLD }, A_BOLD },
	[INK_HOT]      = { { 203, USUAL, A_BOLD },   { COLOR_RED, USUAL, A_BOLD }, A_BOLD },
	[INK_WARM]     = { { 71, USUAL },            { COLOR_GREEN, USUAL } },
	[INK_WARNING]  = { { 16, 214 },              { COLOR_BLACK, COLOR_YELLOW }, A_BOLD | A_UNDERLINE },
	[INK_KERNEL]   = { { 172, USUAL },           { COLOR_YELLOW, USUAL } },
	[INK_SOURCE]   = { { 68, USUAL },            { COLOR_CYAN, USUAL }, A_DIM },
	[INK_KEY]      = { { 32, USUAL, A_BOLD },    { COLOR_CYAN, USUAL, A_BOLD }, A_BOLD },
	[INK_BAR]      = { { 253, 24 },              { COLOR_WHITE, COLOR_BLUE }, A_REVERSE },
	[INK_TAB]      = { { 16, 153, A_BOLD },      { COLOR_BLACK, COLOR_WHITE }, A_BOLD },
	[INK_TITLES]   = { { 250, 237 },             { USUAL, USUAL, A_UNDERLINE }, A_UNDERLINE },
	[INK_SORTED]   = { { 231, 240, A_BOLD },     { USUAL, USUAL, A_UNDERLINE | A_BOLD }, A_UNDERLINE | A_BOLD },
	[INK_SELECTED] = { { 231, 25, A_BOLD },      { COLOR_BLACK, COLOR_CYAN }, A_REVERSE },
	[INK_MATCH]    = { { 16, 213 },              { COLOR_BLACK, COLOR_MAGENTA }, A_BOLD | A_UNDERLINE },
	[INK_BOX_HEADING]  = BOX(250, COLOR_WHITE),
	[INK_BOX_SELECTED] = { { 231, 25, A_BOLD },  { COLOR_WHITE, COLOR_BLUE, A_BOLD }, A_BOLD },
	[INK_BOX_USER]     = BOX(215, COLOR_YELLOW), BOX(209, COLOR_YELLOW), BOX(221, COLOR_YELLOW),
	[INK_BOX_KERNEL]   = BOX(110, COLOR_CYAN),   BOX(116, COLOR_CYAN),   BOX(152, COLOR_CYAN),
	[INK_BOX_JIT]      = BOX(114, COLOR_GREEN),  BOX(150, COLOR_GREEN),  BOX(108, COLOR_GREEN),
};
/* clang-format on */

static const struct look *look_of(enum ink ink)
{
	return COLORS >= 256 ? &inks[ink].rich : &inks[ink].basic;
}

void screen_choose_inks(void)
{
	if (*(getenv("NO_COLOR") ?: "") || !has_colors() || use_default_colors() != OK)
		return;
	start_color();
	for (int ink = 0; ink < INK_COUNT; ink++)
		init_pair((short)(ink + 1), look_of(ink)->front, look_of(ink)->back);
}

/* COLORS stays 0 unless colours were started. */
static void use_ink(enum ink ink)
{
	attr_set(COLORS ? look_of(ink)->attributes : inks[ink].plain, COLORS ? ink + 1 : 0, NULL);
}

struct area screen_clear(void)
{
	erase();
	return (struct area){ 0, LINES, COLS };
}

struct pen area_take_top(struct area *area)
{
	if (!area->height)
		return (struct pen){ 0 };
	area->height--;
	return (struct pen){ .line = area->top++, .end = area->width };
}

struct pen area_take_bottom(struct area *area)
{
	if (!area->height)
		return (struct pen){ 0 };
	return (struct pen){ .line = area->top + --area->height, .end = area->width };
}

static bool is_unicode(void)
{
	return text_equal(nl_langinfo(CODESET), "UTF-8");
}

const char *screen_glyph(const char *unicode, const char *ascii)
{
	return is_unicode() ? unicode : ascii;
}

typedef VEC(wchar_t) glyphs;

static void add_ascii(glyphs *out, const char *text)
{
	for (; *text; text++)
		vec_push(out, (unsigned char)*text);
}

/*
 * Gives the width. Besides what escape_terminal() spells out, so is a character that the locale lacks or that
 * takes no column: those join or reorder their neighbours, and terminals disagree on how.
 */
static int decode(const char *text, glyphs *out)
{
	AUTO_STRBUF struct strbuf safe = { 0 };
	bool unicode = is_unicode();
	int width = 0;

	escape_terminal(&safe, text);
	for (const char *at = strbuf_text(&safe); *at;) {
		wchar_t glyph = (unsigned char)*at;
		int size = glyph < 0x80 ? 1 : unicode ? mbtowc(&glyph, at, MB_CUR_MAX) : -1;
		char spelled[8];

		if (size > 0 && wcwidth(glyph) > 0) {
			vec_push(out, glyph);
			width += wcwidth(glyph);
			at += size;
		} else {
			width += snprintf(spelled, sizeof(spelled), "\\x%02x", (unsigned char)*at++);
			add_ascii(out, spelled);
		}
	}
	return width;
}

int screen_width_of(const char *text)
{
	AUTO_VEC glyphs decoded = { 0 };

	return decode(text, &decoded);
}

static void write_fitted(struct pen *pen, enum ink ink, const char *text, bool keeps_end)
{
	AUTO_VEC glyphs decoded = { 0 };
	int room = pen->end - pen->column, width = decode(text, &decoded);
	size_t first = 0;

	if (room <= 0 || !decoded.count)
		return;
	if (width > room) {
		while (width >= room)
			width -= wcwidth(decoded.items[keeps_end ? first++ : --decoded.count]);
		width += decode(screen_glyph("…", "~"), &decoded);
		if (keeps_end)
			decoded.items[--first] = decoded.items[--decoded.count];
	}
	use_ink(ink);
	vec_push(&decoded, 0);
	mvaddwstr(pen->line, pen->column, decoded.items + first);
	pen->column += width;
}

void pen_write(struct pen *pen, enum ink ink, const char *text)
{
	write_fitted(pen, ink, text, false);
}

void pen_format(struct pen *pen, enum ink ink, const char *format, ...)
{
	AUTO_STRBUF struct strbuf text = { 0 };

	STRBUF_ADD_VARARGS(&text, format);
	pen_write(pen, ink, strbuf_text(&text));
}

void pen_pad(struct pen *pen, enum ink ink, int to_column)
{
	use_ink(ink);
	for (; pen->column < MIN(to_column, pen->end); pen->column++)
		mvaddch(pen->line, pen->column, ' ');
}

void pen_cell(struct pen *pen, enum ink ink, const char *text, int width, enum fit fit)
{
	struct pen cell = { pen->line, pen->column, MIN(pen->column + width, pen->end) };

	if (fit == FIT_RIGHT)
		pen_pad(&cell, ink, cell.end - screen_width_of(text));
	write_fitted(&cell, ink, text, fit == FIT_PATH);
	pen_pad(&cell, ink, cell.end);
	pen->column = cell.column;
}

void screen_paragraph(struct area area, const char *text)
{
	AUTO_STRVEC strvec sentences = { 0 };
	AUTO_STRVEC strvec lines = { 0 };

	strvec_split(&sentences, text, "\n");
	vec_for_each(sentence, &sentences) {
		AUTO_STRBUF struct strbuf wrapped = { 0 };

		text_wrap(&wrapped, *sentence, 2, MAX(area.width - 1, 3));
		strvec_split(&lines, strbuf_text(&wrapped), "\n");
	}
	if (area.height > (int)lines.count)
		area_take_top(&area);
	vec_for_each(line, &lines) {
		struct pen pen = area_take_top(&area);

		pen_write(&pen, INK_PLAIN, *line);
	}
}

void screen_add_bar(struct strbuf *out, double part, int width)
{
	static const char *const ends[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	int eighths = (int)(MIN(part, 1) * width * 8 + 0.5);

	for (int i = 0; i < eighths / 8; i++)
		strbuf_add(out, screen_glyph("█", "#"));
	strbuf_add(out, screen_glyph(ends[eighths % 8], eighths % 8 >= 4 ? "#" : ""));
}

enum ink ink_of_share(double percent)
{
	return percent >= HOT_SHARE ? INK_HOT : percent > WARM_SHARE ? INK_WARM : INK_PLAIN;
}
