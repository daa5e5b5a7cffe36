/* Targets for what people type or save: events, filters, metrics, tables, configuration and commands. */
#include "base/text.h"
#include "cli/config_edit.h"
#include "cli/config_keys.h"
#include "cli/daemon_config.h"
#include "cmd/commands.h"
#include "collect/hit_filter.h"
#include "event/describe.h"
#include "event/metric_plan.h"
#include "event/tables.h"
#include "live/control.h"
#include "store/time_ranges.h"
#include "tests/fuzz/fuzz.h"

static void compile_filter(const char *filter)
{
	static const char fields[] = "name: made_up\nID: 1\nformat:\n"
				     "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
				     "\tfield:char name[16];\toffset:8;\tsize:16;\tsigned:0;\n"
				     "\tfield:long state;\toffset:24;\tsize:8;\tsigned:1;\n"
				     "\tfield:u8 flags;\toffset:32;\tsize:1;\tsigned:0;\n"
				     "\tfield:__data_loc char[] path;\toffset:36;\tsize:4;\tsigned:0;\n"
				     "\tfield:const char * text;\toffset:40;\tsize:8;\tsigned:0;\n\n"
				     "print fmt: \"\"\n";
	static struct trace_format format;
	AUTO_VEC hit_tests tests = { 0 };
	struct hit_plan plan = { 0 };

	if (!format.tep) {
		format.tep = tep_alloc();
		tep_parse_format(format.tep, &format.event, fields, strlen(fields), "test");
	}
	fuzz_accepts(hit_filter_compile(&format, filter, &plan, &tests));
}

/* The same text goes to the smaller grammars of --filter, --time and --cpu. */
void fuzz_events(const struct fuzz_input *input)
{
	AUTO_VALUE(event_list_free) struct event_list list = { 0 };
	AUTO_VEC time_ranges times = { 0 };
	struct cpuset cpus;

	if (fuzz_accepts(event_list_parse(&list, input->bytes)))
		describe_counting(&list, (struct attr_context){ 0 }, 'v', stdout);
	else
		assert(!list.events.count);
	compile_filter(input->bytes);
	fuzz_accepts(time_ranges_parse(input->bytes, (struct time_range){ 1000, 9000000000 }, &times));
	fuzz_accepts(cpuset_parse(input->bytes, &cpus));
}

static double value_of(const void *context, size_t name)
{
	const struct expr *expr = context;

	assert(name < expr->names.count);
	return (double)strlen(expr->names.items[name].text) - 2;
}

static bool evaluate(const char *text)
{
	AUTO(expr_free) struct expr *expr = NULL;

	if (!fuzz_accepts(expr_parse(text, &expr)))
		return false;
	expr_evaluate(expr, value_of, expr);
	return true;
}

static void plan_metric(const char *expression)
{
	AUTO_VALUE(metric_request_free) struct metric_request request = { 0 };
	AUTO_VALUE(event_list_free) struct event_list events = { 0 };
	AUTO_VALUE(metric_plan_free) struct metric_plan plan = { 0 };

	vec_push(&request.own, mem_format("own=%s", expression));
	fuzz_accepts(
		metric_plan_make(&plan, &request, (struct metric_scope){ .whole_sockets = true }, &events));
}

static void read_table(const char *json)
{
	AUTO_VALUE(tables_free) struct tables tables = { 0 };

	/* The first time, it gives the second what ArchStdEvent refers to. */
	if (!fuzz_accepts(tables_add(&tables, mem_string(json),
				     (struct table_origin){ "", .is_standard = true })) ||
	    !fuzz_accepts(tables_add(&tables, mem_string(json), (struct table_origin){ .topic = "" })))
		return;
	tables_sort(&tables);
	vec_for_each(event, &tables.events) {
		AUTO_VALUE(syntax_free) struct syntax syntax = { 0 };

		assert(tables_find_event(&tables, event->name));
		fuzz_accepts(syntax_parse_terms(&syntax, event->terms));
	}
	vec_for_each(metric, &tables.metrics) {
		metric_in_group(metric, "group");
		evaluate(metric->expression);
	}
}

/* An expression, or a table of events and metrics. */
void fuzz_metrics(const struct fuzz_input *input)
{
	if (evaluate(input->bytes) && fuzz_tries(input, 0, 8))
		plan_metric(input->bytes);
	read_table(input->bytes);
}

static void apply_config(const struct config *config)
{
	AUTO_VALUE(session_plans_free) session_plans sessions = { 0 };

	fuzz_accepts(daemon_config_sessions(FUZZ_FILE, NULL, &sessions));
	for (const struct command *const *command = commands; *command; command++) {
		AUTO_VEC configured_options options = { 0 };

		fuzz_accepts(config_keys_apply(config, (*command)->name, &options));
		vec_for_each(option, &options)
			free(option->word);
	}
}

/* Setting one key must give it that value, and leave the others as they were. */
static void set_and_read_back(const struct config *before, const char *key, const char *value)
{
	AUTO_VALUE(config_free) struct config after = { 0 };

	if (!fuzz_accepts(config_set(FUZZ_FILE, key, value)))
		return;
	setenv("PERF_CONFIG", FUZZ_FILE, 1);
	bool is_readable = fuzz_accepts(config_load(&after, CONFIG_ALL));

	setenv("PERF_CONFIG", "/dev/null", 1);
	assert(is_readable && config_find(&after, key) && text_equal(config_find(&after, key)->value, value));
	vec_for_each(entry, &before->entries)
		assert(!strcasecmp(entry->key, key) || text_equal(config_find(&after, entry->key)->value,
								  config_find(before, entry->key)->value));
}

void fuzz_config(const struct fuzz_input *input)
{
	AUTO_VALUE(config_free) struct config config = { 0 };

	if (!fuzz_accepts(config_parse(&config, FUZZ_FILE, input->bytes)))
		return;
	apply_config(&config);
	set_and_read_back(&config, "report.children",
			  config.entries.count ? config.entries.items[0].value : "");
}

static struct error *switch_events(void *context, const bool *enabled)
{
	return NULL;
}

static void list_events(void *context, char form)
{
	assert(strchr("vgF", form));
}

void fuzz_control(const struct fuzz_input *input)
{
	static const struct control_ops ops = { switch_events, list_events, NULL };
	static struct event_list events;
	AUTO_CLOSE int commands_fd = fuzz_pipe(input);
	AUTO_FREE char *where = mem_format("fd:%d,%d", commands_fd, fileno(stdout));
	AUTO_VALUE(control_close) struct control control = { 0 };
	struct run run = { 0 };

	if ((!events.events.count && !fuzz_accepts(event_list_parse(&events, "cs,faults"))) ||
	    !fuzz_accepts(control_open(&control, where, &events)))
		abort();
	control_listen(&control, &run, false, &ops, NULL);
	/* It stops watching at the end of the pipe. */
	while (run.loop.sources.count && run.loop.sources.items[0].handler)
		fuzz_accepts(run.loop.sources.items[0].handler(&control));
	loop_free(&run.loop);
}
