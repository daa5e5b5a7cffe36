/* stat's lines as JSON objects, with perf's keys, and perf's choice of which numbers are strings. */
#include "base/escape.h"
#include "out/stat_prog.h"

static void add_key(struct strbuf *out, const char *key)
{
	strbuf_add_char(out, '"');
	strbuf_add(out, key);
	strbuf_add(out, "\" : ");
}

/* Adds nothing if `value` is NULL. */
static void add_string(struct strbuf *out, const char *key, const char *value)
{
	if (!value)
		return;
	add_key(out, key);
	escape_json(out, value);
	strbuf_add(out, ", ");
}

static void add_whole(struct strbuf *out, const char *key, u64 value)
{
	add_key(out, key);
	number_add_whole(out, value, NULL);
	strbuf_add(out, ", ");
}

static void add_time(const struct stat_page *page)
{
	strbuf_add_char(page->out, '{');
	if (!page->is_interval)
		return;
	add_key(page->out, "interval");
	number_add_seconds(page->out, page->timestamp_ns, NULL);
	strbuf_add(page->out, ", ");
}

static void add_place(struct strbuf *out, const struct owner *owner)
{
	add_key(out, stat_place_name(owner->place.kind));
	strbuf_add_char(out, '"');
	if (owner->place.kind == PLACE_CPU && !owner->place.is_whole)
		number_add_whole(out, owner->place.cpu, NULL);
	else
		place_format(&owner->place, out);
	strbuf_add(out, "\", ");
	if (owner->place.kind != PLACE_CPU)
		add_whole(out, "aggregate-number", owner->place_cpus);
}

static void add_owner(const struct stat_page *page, const struct owner *owner)
{
	if (owner->place.kind != PLACE_MACHINE)
		add_place(page->out, owner);
	if (owner->comm) {
		AUTO_FREE char *thread = mem_format("%s-%d", owner->comm, owner->tid);

		add_string(page->out, "thread", thread);
	}
}

static void add_event(const struct stat_page *page, const struct event *event)
{
	add_string(page->out, "unit", event->unit);
	add_string(page->out, "event", event->name);
}

static void add_group(const struct stat_page *page, const struct owner *owner)
{
	const struct container *container = owner->container;
	struct strbuf *out = page->out;

	if (owner->cgroup || !owner->prog)
		add_string(out, "cgroup", owner->cgroup ?: "");
	if (container) {
		add_string(out, "container", container->name);
		add_string(out, "container-id", container->id);
		add_string(out, "pod", container->pod);
		add_string(out, "namespace", container->pod_namespace);
	}
	if (owner->prog) {
		add_string(out, "prog", owner->prog);
		add_whole(out, "prog-id", owner->prog_id);
	}
}

/* perf's readers expect a number even where there is no figure; the empty unit marks that. */
static void add_figure(struct strbuf *out, const struct stat_figure *figure)
{
	strbuf_add(out, "\"metric-value\" : \"");
	if (!figure) {
		strbuf_add(out, "0.000000\", \"metric-unit\" : \"\"}\n");
		return;
	}
	AUTO_STRBUF struct strbuf label = { 0 };

	stat_add_figure_value(out, figure, MAX(figure->decimals, MACHINE_DECIMALS), NULL);
	strbuf_add(out, "\", \"metric-unit\" : ");
	stat_add_figure_label(&label, figure);
	escape_json(out, strbuf_text(&label));
	strbuf_add(out, "}\n");
}

static void add_line(const struct stat_page *page, const struct stat_line *line)
{
	struct strbuf *out = page->out;

	stat_add_piece(page, line->lead);
	strbuf_add(out, "\"counter-value\" : \"");
	stat_add_count_or_state(page, line, MACHINE_DECIMALS);
	strbuf_add(out, "\", ");
	stat_add_piece(page, line->name);
	stat_add_piece(page, line->group);
	if (page->style->runs > 1) {
		strbuf_add(out, "\"variance\" : ");
		number_add_fixed(out, 100 * line->count->spread, 2, NULL);
		strbuf_add(out, ", ");
	}
	strbuf_add(out, "\"event-runtime\" : ");
	number_add_whole(out, line->count->raw.running, NULL);
	strbuf_add(out, ", \"pcnt-running\" : ");
	number_add_fixed(out, stat_running_percent(line->count), 2, NULL);
	strbuf_add(out, ", ");
	stat_prog_add_keys(page, line);
	add_figure(out, line->figure);
}

static void add_figure_line(const struct stat_page *page, const struct stat_line *line)
{
	stat_add_piece(page, line->lead);
	stat_add_piece(page, line->group);
	add_figure(page->out, line->figure);
}

const struct stat_format stat_json_format = {
	.add_time = add_time,
	.add_owner = add_owner,
	.add_event = add_event,
	.add_group = add_group,
	.add_line = add_line,
	.add_figure_line = add_figure_line,
};
