#include "out/top_text.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "model/scope.h"
#include "out/align.h"
#include "out/emit.h"
#include "out/report_books.h"
#include "out/report_text.h"
#include "out/terminal.h"

static void add_fitted(struct strbuf *out, char *text, const struct winsize *size)
{
	char *line;

	strbuf_add(out, CLEAR_SCREEN);
	for (int row = 1; row < size->ws_row && (line = strsep(&text, "\n")); row++) {
		size_t length = strlen(line);

		while (align_width(line, length) > size->ws_col)
			length--;
		strbuf_add_bytes(out, line, length);
		strbuf_add_char(out, '\n');
	}
}

struct error *top_text_write(const struct profile *profile, const struct report_style *style,
			     unsigned int hidden_modes, bool as_screen)
{
	AUTO_VALUE(scope_part_free) struct profile part = { 0 };
	AUTO_FREE char *text = NULL;
	AUTO_STRBUF struct strbuf page = { 0 };
	AUTO_STRBUF struct strbuf losses = { 0 };
	struct winsize size;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return error_system(errno, "cannot make the table");
	scope_apply(&(struct scope){ 0 }, hidden_modes, profile, &part);
	if (hidden_modes)
		scope_part_rebase(&part);
	if (!style->quiet)
		fprintf(out, "# tally top: the last %.1f s%s\n", (double)profile->duration / NS_PER_SECOND,
			part.rows.count ? "" : ", without samples");
	if (!part.rows.count && !style->quiet) {
		report_books_add_losses(&part, &losses);
		fputs(losses.text, out);
	}
	struct error *err = part.rows.count ? report_text_write(&part, style, out) : NULL;

	fclose(out);
	TRY(err);
	if (as_screen && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		add_fitted(&page, text, &size);
	else
		strbuf_add(&page, text);
	return emit_refresh(&page);
}
