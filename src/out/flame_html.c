/* Writes the page with its data, whose form web/flame_model.js describes. */
#include "out/flame_html.h"

#include "base/escape.h"
#include "out/emit.h"
#include "out/json.h"
#include "out/number.h"

#define FLUSH_SIZE 65536

/* mk/web.mk joins the files of web/ into this. */
static const unsigned char page_bytes[] = {
#include "flame_page.inc"
	0
};

struct writer {
	struct strbuf text;
	FILE *out;
};

/* A further element of an array. */
static void add_number(struct writer *writer, u64 number)
{
	if (writer->text.length >= FLUSH_SIZE)
		emit(&writer->text, writer->out);
	strbuf_add_char(&writer->text, ',');
	number_add_whole(&writer->text, number, NULL);
}

static void add_flame(struct writer *writer, const struct flame *flame)
{
	strbuf_add(&writer->text, "\"strings\":[\"\"");
	for (u32 string = 1; string < flame->strings.keys.count; string++) {
		strbuf_add(&writer->text, ",\n");
		escape_json(&writer->text, flame_text(flame, string));
	}
	strbuf_add(&writer->text, "],\n\"names\":[0,0,0");
	for (u32 name = 1; name < flame->names.count; name++) {
		add_number(writer, flame->names.items[name].text);
		add_number(writer, flame->names.items[name].file);
		add_number(writer, flame->names.items[name].kind);
	}
	strbuf_add(&writer->text, "],\n\"nodes\":[0,0");
	for (u32 node = 1; node < flame->nodes.count; node++) {
		add_number(writer, node - flame->nodes.items[node].parent);
		add_number(writer, flame->nodes.items[node].name);
	}
	strbuf_add(&writer->text, "],\n\"rows\":[");
	vec_for_each(row, &flame->rows) {
		strbuf_add(&writer->text, row == flame->rows.items ? "" : ",");
		number_add_whole(&writer->text, row->node, NULL);
		add_number(writer, row->series);
		add_number(writer, row->container);
		add_number(writer, row->samples);
		add_number(writer, row->period);
	}
	strbuf_add(&writer->text, "]}");
}

/* `description` is the start of the data: its other members, each followed by a comma. */
static void write_page(const char *description, const struct flame *flame, FILE *out)
{
	const char *page = (const char *)page_bytes;
	const char *mark = strstr(page, JSON_PAGE_MARK);
	struct writer writer = { .out = out };

	strbuf_add_bytes(&writer.text, page, mark - page);
	strbuf_format(&writer.text, "{%s\n", description);
	add_flame(&writer, flame);
	strbuf_add(&writer.text, mark + strlen(JSON_PAGE_MARK));
	emit(&writer.text, out);
	strbuf_free(&writer.text);
}

static void add_string(struct strbuf *out, const char *key, const char *value)
{
	strbuf_format(out, "\"%s\":", key);
	escape_json(out, value);
	strbuf_add_char(out, ',');
}

/* Leaves the object open. */
static void add_series(struct strbuf *out, const struct profile *profile, u32 index, const char *unit,
		       double scale)
{
	const struct profile_event *event = &profile->events.items[index];

	strbuf_add_char(out, '{');
	add_string(out, "event", profile_text(profile, event->name));
	add_string(out, "unit", unit);
	strbuf_format(out, "\"scale\":%.17g,\"sampled\":%d,\"lost\":%llu,\"duration\":%llu,\"start\":%llu",
		      scale, flame_is_sampled(profile, index), profile_event_lost(event), profile->duration,
		      profile->start_time / 1000000);
}

void flame_html_write(const struct profile *profile, u32 event, const char *title, FILE *out)
{
	AUTO_FLAME struct flame flame = { .naming = FLAME_BY_FILE };
	AUTO_STRBUF struct strbuf description = {};

	add_string(&description, "title", title);
	strbuf_format(&description, "\"first\":%u,\"series\":[", event);
	for (u32 i = 0; i < profile->events.count; i++) {
		add_series(&description, profile, i, profile_text(profile, profile->events.items[i].unit), 1);
		strbuf_add(&description, i + 1 < profile->events.count ? "}," : "}");
		flame_add(&flame, profile, i, i);
	}
	strbuf_add(&description, "],");
	flame_sort(&flame);
	write_page(description.text, &flame, out);
}

void flame_html_write_diff(struct diff *diff, FILE *out)
{
	AUTO_FREE char *title =
		mem_format("%s \u2192 %s", diff->sides[DIFF_BEFORE].path, diff->sides[DIFF_AFTER].path);
	AUTO_STRBUF struct strbuf description = {};

	add_string(&description, "title", title);
	strbuf_format(&description, "\"noiseLimit\":%d,\"series\":[", DIFF_NOISE_LIMIT);
	for (int i = 0; i < DIFF_SIDES; i++) {
		const struct diff_side *side = &diff->sides[i];

		add_series(&description, side->profile, side->event, diff->unit, side->scale);
		strbuf_format(&description, ",\"units\":%.17g,\"bySecond\":%d,\"estimated\":%d}%s",
			      side->units, side->by_the_second, side->estimated,
			      i == DIFF_BEFORE ? "," : "],");
	}
	flame_sort(&diff->flame);
	write_page(description.text, &diff->flame, out);
}
