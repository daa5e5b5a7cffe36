#include "out/list_print.h"

#include "base/escape.h"
#include "base/text.h"

enum {
	TYPE_COLUMN = 53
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

void list_print_text(const struct catalog *catalog, bool details, FILE *out)
{
	AUTO_STRBUF struct strbuf text = { 0 };
	const char *topic = "";

	vec_for_each(entry, &catalog->entries) {
		if (entry->topic && !text_equal(entry->topic, topic))
			strbuf_format(&text, "\n%s:\n", entry->topic);
		topic = entry->topic ?: "";
		add_line(entry, &text);
		if (details && entry->encoding) {
			strbuf_repeat(&text, ' ', 8);
			escape_terminal(&text, entry->encoding);
			strbuf_add_char(&text, '\n');
		}
	}
	fputs(strbuf_text(&text), out);
}

static void add_object(const struct catalog_entry *entry, struct strbuf *text)
{
	const char *const members[][2] = {
		{ "Unit", entry->pmu },
		{ "Topic", entry->topic },
		{ "EventName", entry->name },
		{ "EventAlias", entry->alias },
		{ "ScaleUnit", entry->scale_unit },
		{ "EventType", entry->type },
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
	AUTO_STRBUF struct strbuf text = { 0 };

	vec_for_each(entry, &catalog->entries) {
		strbuf_add(&text, text.length ? ",\n" : "\n");
		add_object(entry, &text);
	}
	fprintf(out, "[%s\n]\n", strbuf_text(&text));
}

void list_print_names(const struct catalog *catalog, FILE *out)
{
	vec_for_each(entry, &catalog->entries)
		if (!entry->is_template)
			fprintf(out, "%s ", entry->alias ?: entry->name);
	fputc('\n', out);
}
