#include "out/list_print.h"

#include "base/escape.h"
#include "base/text.h"

enum {
	TYPE_COLUMN = 53,
	NOTE_COLUMN = 8,
	WIDTH = 100,
};

static void add_line(const struct catalog_entry *entry, struct strbuf *text)
{
	size_t start = text->length;

	strbuf_add(text, "  ");
	escape_terminal(text, entry->name);
	if (entry->alias) {
		strbuf_add(text, " OR ");
		escape_terminal(text, entry->alias);
	}
	if (!entry->topic) {
		strbuf_repeat(text, ' ', MAX(1, TYPE_COLUMN - (long)(text->length - start)));
		strbuf_format(text, "[%s]", entry->type);
	}
	strbuf_add_char(text, '\n');
}

static void add_description(const struct catalog_entry *entry, struct list_style style, struct strbuf *text)
{
	const char *description =
		(style.long_descriptions ? entry->long_description : NULL) ?: entry->description;
	AUTO_STRBUF struct strbuf escaped = { 0 };

	if (!description || !style.descriptions)
		return;
	strbuf_add_char(&escaped, '[');
	escape_terminal(&escaped, description);
	if (entry->pmu && !text_equal(entry->pmu, "cpu")) {
		strbuf_add(&escaped, text_ends_with(description, ".") ? " Unit: " : ". Unit: ");
		escape_terminal(&escaped, entry->pmu);
	}
	strbuf_add_char(&escaped, ']');
	text_wrap(text, escaped.text, NOTE_COLUMN - 1, WIDTH);
}

void list_print_text(const struct catalog *catalog, struct list_style style, FILE *out)
{
	AUTO_STRBUF struct strbuf text = { 0 };
	const char *topic = "";
	bool in_metrics = false;

	vec_for_each(entry, &catalog->entries) {
		const char *details = entry->metric ? entry->metric->expression : entry->encoding;

		if (entry->metric && !in_metrics)
			strbuf_add(&text, "\nMetrics, by group:\n");
		in_metrics = entry->metric;
		if (!text_equal(entry->topic ?: "", topic)) {
			strbuf_add_char(&text, '\n');
			escape_terminal(&text, entry->topic ?: "");
			strbuf_add(&text, entry->topic ? ":\n" : "");
		}
		topic = entry->topic ?: "";
		add_line(entry, &text);
		add_description(entry, style, &text);
		if (style.details && details) {
			strbuf_repeat(&text, ' ', NOTE_COLUMN);
			escape_terminal(&text, details);
			strbuf_add_char(&text, '\n');
		}
	}
	fputs(strbuf_text(&text), out);
}

/* A metric has an entry for each of its groups, and only text shows more than the first. */
static bool is_repeat(const struct catalog_entry *entry, struct map *seen)
{
	return entry->metric && map_insert(seen, (uintptr_t)entry->metric)->number++;
}

static void add_object(const struct catalog_entry *entry, struct strbuf *text)
{
	const struct metric_definition *metric = entry->metric;
	bool is_event = !metric && !entry->is_group;
	const char *const members[][2] = {
		{ "Unit", entry->pmu },
		{ "Topic", is_event ? entry->topic : NULL },
		{ "MetricGroup", metric		   ? metric->groups
				 : entry->is_group ? entry->name
						   : NULL },
		{ "MetricName", metric ? entry->name : NULL },
		{ "MetricExpr", metric ? metric->expression : NULL },
		{ "EventName", is_event ? entry->name : NULL },
		{ "EventAlias", entry->alias },
		{ "ScaleUnit", entry->scale_unit },
		{ "EventType", is_event ? entry->type : NULL },
		{ "Deprecated", entry->is_deprecated ? "1" : NULL },
		{ "BriefDescription", entry->description },
		{ "PublicDescription", entry->long_description },
		{ "Encoding", entry->encoding },
	};
	const char *separator = "{";

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		if (!members[i][1])
			continue;
		strbuf_format(text, "%s\n\t\"%s\": ", separator, members[i][0]);
		escape_json(text, members[i][1]);
		separator = ",";
	}
	strbuf_add(text, "\n}");
}

void list_print_json(const struct catalog *catalog, FILE *out)
{
	AUTO_MAP struct map seen = { 0 };
	AUTO_STRBUF struct strbuf text = { 0 };

	vec_for_each(entry, &catalog->entries) {
		if (is_repeat(entry, &seen))
			continue;
		strbuf_add(&text, text.length ? ",\n" : "\n");
		add_object(entry, &text);
	}
	fprintf(out, "[%s\n]\n", strbuf_text(&text));
}

void list_print_names(const struct catalog *catalog, FILE *out)
{
	AUTO_MAP struct map seen = { 0 };

	vec_for_each(entry, &catalog->entries)
		if (!entry->is_template && !is_repeat(entry, &seen))
			fprintf(out, "%s ", entry->alias ?: entry->name);
	fputc('\n', out);
}
