#include "tests/unit/unit.h"

#include "base/strbuf.h"
#include "cli/options.h"

struct shared {
	bool all;
	strvec pids;
};

struct settings {
	bool scale, no_merge;
	int detail, place, engine, delay;
	u64 count;
	const char *output;
	char graph[16];
	struct shared shared;
};

static struct error *set_graph(void *field, const char *value, bool negated)
{
	snprintf(field, sizeof(((struct settings *)0)->graph), "%s", negated ? "off" : value ?: "default");
	return NULL;
}

#define OPTION_SETTINGS struct shared
static const struct option shared_rows[] = {
	OPT_FLAG('a', "all", all, ""),
	OPT_LIST('p', "pid", pids, "PID", ""),
	OPT_END,
};
#undef OPTION_SETTINGS

#define OPTION_SETTINGS struct settings
static const struct option rows[] = {
	OPT_INCLUDE(shared, shared_rows),
	OPT_FLAG(0, "scale", scale, ""),
	OPT_FLAG(0, "no-merge", no_merge, ""),
	OPT_COUNT('d', "detailed", detail, ""),
	OPT_SELECT(0, "per-core", place, 1, ""),
	OPT_SELECT(0, "per-cache", place, 2, ""),
	OPT_CHOICE(0, "engine", engine, "NAME", ((const char *const[]){ "", "bpf", "perf", NULL }), ""),
	OPT_INT('D', "delay", delay, "MS", -1, ""),
	OPT_U64('c', "count", count, "N", ""),
	OPT_STRING('o', "output", output, "FILE", ""),
	OPT_CALLBACK('g', "graph", graph, "HOW", set_graph, "", .value_optional = true),
	OPT_REFUSED('T', "output-fd", "Use -o."),
	OPT_END,
};

#define SHOW(condition, ...) ((condition) ? strbuf_format(&out, __VA_ARGS__) : (void)0)

static char *describe(const struct settings *set, char **operands)
{
	struct strbuf out = { 0 };

	SHOW(set->shared.all, "all ");
	vec_for_each(pid, &set->shared.pids)
		strbuf_format(&out, "pid=%s ", *pid);
	SHOW(!set->scale, "unscaled ");
	SHOW(set->no_merge, "unmerged ");
	SHOW(set->detail, "detail=%d ", set->detail);
	SHOW(set->place, "place=%d ", set->place);
	SHOW(set->engine, "engine=%d ", set->engine);
	SHOW(set->delay, "delay=%d ", set->delay);
	SHOW(set->count, "count=%llu ", set->count);
	SHOW(set->output, "output=%s ", set->output);
	SHOW(*set->graph, "graph=%s ", set->graph);
	for (; *operands; operands++)
		strbuf_format(&out, "[%s] ", *operands);
	strbuf_truncate(&out, out.length - 1);
	return strbuf_take(&out);
}

/* Each example is a command line and the settings, or the error, that it gives. */
static void check(bool runs_command, const char *const (*examples)[2])
{
	const struct command command = { "stat", .operands = "", .options = rows,
					 .runs_command = runs_command };

	for (; (*examples)[0]; examples++) {
		AUTO_STRVEC strvec words = { 0 };
		struct settings settings = { .scale = true };

		strvec_split(&words, (*examples)[0], " ");
		vec_push(&words, NULL);
		AUTO_FREE char **copy = mem_copy(words.items, words.count * sizeof(char *));
		AUTO(error_free)
		struct error *err = options_parse(&command, &(struct invocation){ .words = copy }, &settings);
		AUTO_FREE char *result = !err	       ? describe(&settings, copy)
					 : err->remedy ? mem_format("%s. %s", err->message, err->remedy)
						       : mem_string(err->message);

		strvec_free(&settings.shared.pids);
		assert_string_equal(result, (*examples)[1]);
	}
}

#define CHECK(runs_command, ...) check(runs_command, (const char *const[][2]){ __VA_ARGS__, { NULL } })

/* clang-format off */
static void letters_bundle(void **state)
{
	CHECK(false,
		{ "-dadd", "all detail=3" },
		{ "-aofile", "all output=file" },
		{ "-ao -d", "all output=-d" },
		{ "-p1 -p 2 -D-1 -c0x10", "pid=1 pid=2 delay=-1 count=16" });
}

static void long_names_take_prefixes(void **state)
{
	CHECK(false,
		{ "--det --per-co --eng=PERF", "detail=1 place=1 engine=2" },
		{ "--out x", "output=x" },
		{ "--output=", "output=" },
		{ "--per-c", "--per-c is ambiguous: it could be --per-core or --per-cache" });
}

static void options_can_be_turned_off(void **state)
{
	CHECK(false,
		{ "--no-scale --no-merge", "unscaled unmerged" },
		{ "--no-sc", "unscaled" },
		{ "--no-merge --merge", "" },
		{ "--no-merge --no-no-merge", "" },
		{ "-dd -p1 -ox -D3 -c1 --no-detailed --no-pid --no-output --no-delay --no-count", "" },
		{ "--no-graph x", "graph=off [x]" });
}

static void a_value_may_be_optional(void **state)
{
	CHECK(false,
		{ "-g", "graph=default" },
		{ "-g -a", "all graph=default" },
		{ "-g fp", "graph=fp" },
		{ "--graph=fp", "graph=fp" });
}

static void operands_end_the_options_only_before_a_command(void **state)
{
	CHECK(false, { "x -a - -- -d", "all [x] [-] [-d]" });
	CHECK(true,
		{ "-a ls -d -- x", "all [ls] [-d] [--] [x]" },
		{ "-a -- -d", "all [-d]" });
}

static void mistakes_are_named(void **state)
{
	CHECK(false,
		{ "--detialed", "stat has no option --detialed. Did you mean --detailed?" },
		{ "-detailed", "stat has no option -e. Did you mean --detailed?" },
		{ "-az", "stat has no option -z. `tally stat -h` lists its options." },
		{ "--=1", "stat has no option --. `tally stat -h` lists its options." },
		{ "-o", "--output needs a value: --output FILE" },
		{ "--all=1", "--all takes no value" },
		{ "--no-output=x", "--output takes no value when it is turned off" },
		{ "--engine x", "--engine: 'x' is not one of bpf, perf" },
		{ "-D -2", "--delay: '-2' is not a whole number from -1 to 2147483647" },
		{ "-D 2147483648", "--delay: '2147483648' is not a whole number from -1 to 2147483647" },
		{ "-c 1k", "--count: '1k' is not a whole number" },
		{ "-T", "--output-fd is an option of perf stat that tally does not have. Use -o." });
}
/* clang-format on */

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(letters_bundle),
		cmocka_unit_test(long_names_take_prefixes),
		cmocka_unit_test(options_can_be_turned_off),
		cmocka_unit_test(a_value_may_be_optional),
		cmocka_unit_test(operands_end_the_options_only_before_a_command),
		cmocka_unit_test(mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
