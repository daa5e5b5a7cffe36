#include "out/check_print.h"

#include "base/escape.h"
#include "base/text.h"
#include "collect/features.h"

enum {
	NAME_WIDTH = 16,
	DETAIL_COLUMN = NAME_WIDTH + 5,
	LINE_WIDTH = 100,
};

static void add_detail(struct strbuf *text, const char *detail)
{
	AUTO_STRBUF struct strbuf harmless = { 0 };

	escape_terminal(&harmless, detail);
	text_wrap(text, strbuf_text(&harmless), DETAIL_COLUMN, LINE_WIDTH);
}

/* The first feature that is missing for the same reason, which may be itself. */
static enum feature first_alike(enum feature feature)
{
	const struct error *gap = feature_missing(feature);

	for (enum feature other = 0;; other++) {
		const struct error *missing = feature_missing(other);

		if (missing && text_equal(missing->message, gap->message) &&
		    text_equal(missing->remedy ?: "", gap->remedy ?: ""))
			return other;
	}
}

static void add_gap(struct strbuf *text, enum feature feature)
{
	const struct error *gap = feature_missing(feature);

	if (first_alike(feature) != feature) {
		strbuf_format(text, "%*sWhy: as for %s\n", DETAIL_COLUMN, "",
			      feature_name(first_alike(feature)));
		return;
	}
	AUTO_FREE char *reason = mem_format("Why: %s", gap->message);

	add_detail(text, reason);
	if (gap->remedy)
		add_detail(text, gap->remedy);
}

void check_print_text(FILE *out)
{
	AUTO_STRBUF struct strbuf text = { 0 };

	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
		strbuf_format(&text, "%-*s%-5s%s\n", NAME_WIDTH, feature_name(feature),
			      feature_missing(feature) ? "NO" : "yes", feature_purpose(feature));
		if (feature_missing(feature))
			add_gap(&text, feature);
	}
	fputs(strbuf_text(&text), out);
}

static void add_member(struct strbuf *text, const char *name, const char *value)
{
	if (!value)
		return;
	strbuf_format(text, ", \"%s\": ", name);
	escape_json(text, value);
}

void check_print_json(FILE *out)
{
	AUTO_STRBUF struct strbuf text = { 0 };

	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
		const struct error *gap = feature_missing(feature);

		strbuf_format(&text, "%s\n  \"%s\": {\"available\": %s", feature ? "," : "",
			      feature_name(feature), gap ? "false" : "true");
		add_member(&text, "purpose", feature_purpose(feature));
		add_member(&text, "reason", gap ? gap->message : NULL);
		add_member(&text, "remedy", gap ? gap->remedy : NULL);
		strbuf_add_char(&text, '}');
	}
	fprintf(out, "{%s\n}\n", strbuf_text(&text));
}
