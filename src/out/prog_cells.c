#include "out/prog_cells.h"

#include <math.h>

static void add_number(prog_cells *row, const char *key, const char *title, double number, int decimals)
{
	vec_push(row, (struct prog_cell){
			      key, title, { "", "" }, CELL_NUMBER, .number = number, .decimals = decimals });
}

static void add_text(prog_cells *row, const char *key, const char *title, const char *text)
{
	vec_push(row, (struct prog_cell){ key, title, { "", "" }, CELL_TEXT, .text = text });
}

static void add_list(prog_cells *row, const char *key, const char *title, const strvec *list)
{
	vec_push(row, (struct prog_cell){ key, title, { "", "" }, CELL_LIST, .list = list });
}

static double count_of(const struct counts_row *row, size_t event)
{
	return counts_state(row, event) == COUNT_MEASURED ? (double)row->values[event].scaled : NAN;
}

/* A count over `divisor`. Only text can show the bound on one that is below the noise. */
static void add_ratio(prog_cells *row, const struct prog_table *table, const struct counts_row *source,
		      size_t event, struct prog_cell cell, double divisor)
{
	const struct prog_amount *amount = &source->cost->amounts[event];
	bool is_text = !table->style->json && !table->style->separator;
	bool is_bound = is_text && counts_state(source, event) == COUNT_BELOW_NOISE;

	cell.number = (is_bound ? amount->noise : count_of(source, event)) / divisor;
	cell.mark = is_bound ? '<' : amount->variance > 0 ? '~' : 0;
	vec_push(row, cell);
}

static const char *method_of(const struct counts_row *row, size_t event)
{
	enum count_state state = counts_state(row, event);

	return state == COUNT_MEASURED || state == COUNT_BELOW_NOISE
		       ? prog_method_names[row->cost->amounts[event].method]
		       : NULL;
}

static void add_time_cells(prog_cells *row, const struct prog_table *table, const struct counts_row *source)
{
	const struct prog_amount *amount = &source->cost->amounts[PROG_TABLE_TIME];
	double elapsed = (double)table->counts->elapsed_ns, runs = count_of(source, PROG_TABLE_RUNS), hook;
	const char *method = method_of(source, PROG_TABLE_TIME);

	if (!prog_cost_hook_per_run(source->cost, &hook))
		hook = NAN;
	add_ratio(row, table, source, PROG_TABLE_TIME,
		  (struct prog_cell){ "pcnt-cpu", "%CPU", { "", "" }, .decimals = 3 }, elapsed / 100);
	add_number(row, "hook-pcnt-cpu", "hook%", 100 * hook * runs / elapsed, 3);
	vec_last(row).mark = '~';
	add_number(row, "runs", NULL, runs, 0);
	add_number(row, "runs-per-second", "runs/s", 1e9 * runs / elapsed, 0);
	add_number(row, "run-time-ns", NULL, count_of(source, PROG_TABLE_TIME), 0);
	add_ratio(row, table, source, PROG_TABLE_TIME,
		  (struct prog_cell){ "ns-per-run", "ns/run", { "", "" }, .decimals = 0 }, runs);
	add_number(row, "hook-ns-per-run", "hook-ns", hook, 0);
	vec_last(row).mark = '~';
	add_number(row, "raw-run-time-ns", NULL, method ? amount->gross : NAN, 0);
	add_number(row, "noise-ns", NULL, method ? amount->noise : NAN, 0);
	add_number(row, "pcnt-error", NULL, amount->variance > 0 ? 100 * prog_amount_error(amount) : NAN, 2);
	add_number(row, "recursion-misses", "missed", source->cost->misses, 0);
}

static void add_event_cells(prog_cells *row, const struct prog_table *table, const struct counts_row *source)
{
	const struct event_list *list = table->counts->events;
	double runs = count_of(source, PROG_TABLE_RUNS);

	for (size_t i = PROG_TABLE_OWN_EVENTS; i < list->events.count; i++) {
		const struct event *event = &list->events.items[i];

		add_number(row, event->name, NULL, count_of(source, i) * event->scale,
			   event->scale == 1 ? 0 : 2);
		add_ratio(
			row, table, source, i,
			(struct prog_cell){ event->name, event->name, { "-per-run", "/run" }, .decimals = 2 },
			runs / event->scale);
		add_text(row, event->name, NULL, method_of(source, i));
		vec_last(row).suffix[0] = "-method";
	}
}

/* Of the first instructions and cycles that belong together. */
static void add_ipc(prog_cells *row, const struct event_list *list, const struct counts_row *source)
{
	const struct event *events = list->events.items;

	for (size_t i = 0; i < list->events.count; i++) {
		if (!event_is_named(&events[i], "instructions"))
			continue;
		for (size_t j = 0; j < list->events.count; j++) {
			if (event_is_named(&events[j], "cycles") &&
			    event_list_can_pair(list, i, &events[j])) {
				add_number(row, "ipc", "IPC", count_of(source, i) / count_of(source, j), 2);
				return;
			}
		}
	}
}

prog_cells prog_cells_of(const struct prog_table *table, const struct counts_row *source)
{
	const struct prog_facts *facts = prog_survey_facts(table->survey, source->owner.prog_id);
	prog_cells row = { 0 };
	double ns;

	if (table->timestamp_ns)
		add_number(&row, "interval", NULL, (double)table->timestamp_ns / 1e9, 3);
	add_number(&row, "prog-id", "ID", source->owner.prog_id ? (double)source->owner.prog_id : NAN, 0);
	add_time_cells(&row, table, source);
	add_event_cells(&row, table, source);
	add_ipc(&row, table->counts->events, source);
	for (const struct prog_quantile *each = prog_quantiles; table->style->histogram && each->key; each++)
		add_number(&row, each->key, each->key,
			   prog_histogram_quantile(source->cost->histogram, each->share, &ns) ? ns : NAN, 0);
	add_text(&row, "method", "method", method_of(source, PROG_TABLE_TIME));
	add_text(&row, "type", "type", source->owner.prog_type);
	add_text(&row, "prog", "name", source->owner.prog);
	add_text(&row, "tag", NULL, facts->tag);
	add_list(&row, "holders", "held by", &facts->holders);
	add_list(&row, "containers", "container", &facts->containers);
	add_list(&row, "attached", "attached to", &facts->hooks);
	return row;
}
