/* Made-up counts in, text out. The expected layouts are those of perf 6.12. */
#include "out/stat_print.h"

#include <jansson.h>

#include "base/text.h"
#include "tests/unit/unit.h"

#define SECOND 1000000000ULL
#define ODD_NAME "odd/a \"b\";c\\d,\n\x1b[2J"

struct fixture {
	struct event_list events;
	struct counts counts;
	struct stat_style style;
	char *text;
};

static int set_up(void **state)
{
	struct fixture *fixture = NEW(struct fixture);

	fixture->counts = (struct counts){ .events = &fixture->events, .elapsed_ns = SECOND };
	fixture->style = (struct stat_style){ .runs = 1, .subject = "'work'" };
	*state = fixture;
	return setenv("LC_ALL", "C", 1);
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	counts_free(&fixture->counts);
	event_list_free(&fixture->events);
	free(fixture->text);
	free(fixture);
	return 0;
}

static struct fixture *with_events(void **state, const char *events)
{
	struct fixture *fixture = *state;

	assert_ok(event_list_parse(&fixture->events, events));
	return fixture;
}

/* Each value was counted for the whole of 1000 ns. A negative one is absent. */
static struct counts_row *add_row(struct fixture *fixture, struct owner owner, const s64 *values)
{
	struct counts_row *row = counts_add_row(&fixture->counts, &owner);

	for (size_t i = 0; i < fixture->events.events.count; i++)
		if (values[i] >= 0)
			count_add(&row->values[i], (struct reading){ values[i], 1000, 1000 });
	return row;
}

#define ROW(fixture, owner_fields, ...) add_row(fixture, (struct owner)owner_fields, (s64[]){ __VA_ARGS__ })
#define OWNER(...)          \
	{                   \
		__VA_ARGS__ \
	}
#define CPU(number) .place = { .kind = PLACE_CPU, .cpu = (number) }

/* Prints that many intervals, and then the totals. */
static const char *print_after(struct fixture *fixture, int intervals)
{
	AUTO(stat_printer_free) struct stat_printer *printer = NULL;
	size_t size;

	free(fixture->text);
	FILE *out = open_memstream(&fixture->text, &size);

	fixture->style.intervals = intervals > 0;
	printer = stat_printer_new(&fixture->style, &fixture->events, out);
	for (int i = 1; i <= intervals; i++)
		assert_ok(stat_print_interval(printer, &fixture->counts, i * SECOND + 5));
	assert_ok(stat_print_totals(printer, &fixture->counts));
	fclose(out);
	return fixture->text;
}

static const char *as_text(struct fixture *fixture)
{
	fixture->style.separator = NULL;
	fixture->style.json = false;
	return print_after(fixture, 0);
}

static const char *as_csv(struct fixture *fixture)
{
	fixture->style.separator = ",";
	fixture->style.json = false;
	return print_after(fixture, 0);
}

/* Also checks that every line passes a strict parser. */
static const char *as_json(struct fixture *fixture)
{
	fixture->style.json = true;
	for (const char *line = print_after(fixture, 0); *line; line = strchr(line, '\n') + 1) {
		json_error_t error;
		json_t *object = json_loadb(line, strcspn(line, "\n"), JSON_REJECT_DUPLICATES, &error);

		if (!object)
			fail_msg("%s in %s", error.text, line);
		json_decref(object);
	}
	return fixture->text;
}

static size_t occurrences(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static void prints_a_whole_run(void **state)
{
	struct fixture *fixture =
		with_events(state, "task-clock,page-faults,cycles,instructions,branches,branch-misses");

	ROW(fixture, OWNER(), SECOND / 2, 1500, 1500000000, 3000000000, 400, 10);
	fixture->style.launched = true;
	fixture->counts.user_ns = 400000000;
	assert_string_equal(as_text(fixture),
			    "\n Performance counter stats for 'work':\n\n"
			    "            500.00 msec task-clock                       #    0.500 CPUs "
			    "utilized             \n"
			    "              1500      page-faults                      #    3.000 K/sec       "
			    "              \n"
			    "        1500000000      cycles                           #    3.000 GHz         "
			    "              \n"
			    "        3000000000      instructions                     #    2.00  insn per "
			    "cycle            \n"
			    "               400      branches                         #  800.000 /sec        "
			    "              \n"
			    "                10      branch-misses                    #    2.50% of all "
			    "branches           \n"
			    "\n       1.000000000 seconds time elapsed\n"
			    "\n       0.400000000 seconds user\n       0.000000000 seconds sys\n\n\n");
	assert_string_equal(as_csv(fixture), "500.00,msec,task-clock,1000,100.00,0.500,CPUs utilized\n"
					     "1500,,page-faults,1000,100.00,3.000,K/sec\n"
					     "1500000000,,cycles,1000,100.00,3.000,GHz\n"
					     "3000000000,,instructions,1000,100.00,2.00,insn per cycle\n"
					     "400,,branches,1000,100.00,800.000,/sec\n"
					     "10,,branch-misses,1000,100.00,2.50,of all branches\n");
	assert_contains(
		as_json(fixture),
		"\n{\"counter-value\" : \"1500.000000\", \"unit\" : \"\", \"event\" : \"page-faults\", "
		"\"event-runtime\" : 1000, \"pcnt-running\" : 100.00, \"metric-value\" : \"3.000000\", "
		"\"metric-unit\" : \"K/sec\"}\n");
}

static void scales_and_marks_what_was_not_counted_throughout(void **state)
{
	struct fixture *fixture = with_events(state, "cycles,instructions,branches,cs");
	struct counts_row *row = ROW(fixture, OWNER(), -1, -1, -1, -1);

	count_add(&row->values[0], (struct reading){ 0, 1000, 0 });
	count_add(&row->values[1], (struct reading){ 100, 1000, 250 });
	row->values[2].state = COUNT_NOT_SUPPORTED;
	count_add(&row->values[3], (struct reading){ UINT64_MAX, 1, 1 });
	assert_string_equal(as_csv(fixture), "<not counted>,,cycles,0,0.00,,\n"
					     "400,,instructions,250,25.00,,\n"
					     "<not supported>,,branches,0,100.00,,\n"
					     "18446744073709551615,,cs,1,100.00,,\n");
	assert_contains(as_text(fixture), "               400      instructions                    "
					  "                                        (25.00%)\n");
	assert_contains(as_json(fixture), "{\"counter-value\" : \"<not counted>\", ");
	fixture->style.no_scale = true;
	assert_contains(as_csv(fixture), "\n100,,instructions,250,25.00,,\n");
}

static void each_cgroup_has_its_own_figures(void **state)
{
	struct fixture *fixture = with_events(state, "instructions,cycles");

	ROW(fixture, OWNER(.cgroup = "a"), 7219793922, 4171051687);
	ROW(fixture, OWNER(.cgroup = "b"), 583102, 1051189);
	ROW(fixture, OWNER(.cgroup = "hidden"), 1, 1)->hidden = true;
	ROW(fixture, OWNER(.cgroup = "idle"), 0, 0);
	assert_string_equal(as_csv(fixture), "7219793922,,instructions,a,1000,100.00,1.73,insn per cycle\n"
					     "4171051687,,cycles,a,1000,100.00,,\n"
					     "583102,,instructions,b,1000,100.00,0.55,insn per cycle\n"
					     "1051189,,cycles,b,1000,100.00,,\n"
					     "0,,instructions,idle,1000,100.00,,\n"
					     "0,,cycles,idle,1000,100.00,,\n");
}

static void a_cgroup_for_each_event_keeps_the_events_in_order(void **state)
{
	struct fixture *fixture = with_events(state, "cycles,cycles,instructions,instructions");

	fixture->style.cgroup_per_event = true;
	ROW(fixture, OWNER(.cgroup = "a"), 10, -1, 20, -1);
	ROW(fixture, OWNER(), -1, 100, -1, 50);
	assert_string_equal(as_csv(fixture), "10,,cycles,a,1000,100.00,,\n"
					     "100,,cycles,,1000,100.00,,\n"
					     "20,,instructions,a,1000,100.00,2.00,insn per cycle\n"
					     "50,,instructions,,1000,100.00,0.50,insn per cycle\n");
}

static void figures_pair_like_modifiers_and_groups(void **state)
{
	struct fixture *fixture =
		with_events(state, "cycles:k,cycles:u,instructions:u,instructions,{cycles:u,instructions:u}");

	ROW(fixture, OWNER(), 1000, 10, 30, 70, 100, 50);
	assert_contains(as_csv(fixture), "30,,instructions:u,1000,100.00,3.00,insn per cycle\n"
					 "70,,instructions,1000,100.00,,\n");
	assert_contains(fixture->text, "50,,instructions:u,1000,100.00,0.50,insn per cycle\n");
}

static void a_second_figure_gets_a_line_with_as_many_fields(void **state)
{
	struct fixture *fixture = with_events(state, "instructions,cycles,stalled-cycles-backend");

	ROW(fixture, OWNER(CPU(1), .cgroup = "a"), 200, 100, 50)->values[0].spread = 0.0125;
	fixture->style.runs = 3;
	fixture->counts.elapsed_spread = 0.004;
	assert_string_equal(
		as_csv(fixture),
		"CPU1,200,,instructions,a,1.25%,1000,100.00,2.00,insn per cycle\n"
		"CPU1,,,,a,,,,0.25,stalled cycles per insn\n"
		"CPU1,100,,cycles,a,0.00%,1000,100.00,,\n"
		"CPU1,50,,stalled-cycles-backend,a,0.00%,1000,100.00,50.00,backend cycles idle\n");
	assert_contains(as_text(fixture), "'work' (3 runs):");
	assert_contains(fixture->text, "insn per cycle              ( +-  1.25% )\n");
	assert_contains(fixture->text,
			"\n           1.00000 +- 0.00400 seconds time elapsed  ( +-  0.40% )\n");
	assert_contains(as_json(fixture), "\"cgroup\" : \"a\", \"variance\" : 1.25, \"event-runtime\"");
}

static void lists_cpus_under_each_event(void **state)
{
	struct fixture *fixture = with_events(state, "cs,faults");

	ROW(fixture, OWNER(CPU(0)), 1, 2);
	ROW(fixture, OWNER(CPU(10)), 3, -1);
	assert_string_equal(as_csv(fixture), "CPU0,1,,cs,1000,100.00,,\nCPU10,3,,cs,1000,100.00,,\n"
					     "CPU0,2,,faults,1000,100.00,,\n");
	assert_contains(as_text(fixture), "\nCPU10                   3      cs ");
	assert_contains(as_json(fixture), "{\"cpu\" : \"10\", \"counter-value\"");
}

static void keeps_the_lines_of_a_die_together(void **state)
{
	struct fixture *fixture = with_events(state, "cs,faults");

	ROW(fixture, OWNER(.place = { .kind = PLACE_DIE, .socket = 36 }, .place_cpus = 8), 1, 2);
	ROW(fixture, OWNER(.place = { .kind = PLACE_DIE, .socket = 3612 }, .place_cpus = 4), 3, 4);
	assert_contains(as_csv(fixture), "S36-D0,8,2,,faults,1000,100.00,,\nS3612-D0,4,3,,cs,");
	assert_contains(as_json(fixture), "{\"die\" : \"S3612-D0\", \"aggregate-number\" : 4, ");
	fixture->style.json = false;
	fixture->style.separator = NULL;
	assert_contains(print_after(fixture, 1),
			"#           time die          cpus             counts unit events\n"
			"     1.000000005 S36-D0          8                  1      cs ");
}

static void leaves_out_idle_threads_if_asked(void **state)
{
	struct fixture *fixture = with_events(state, "cs");

	ROW(fixture, OWNER(.comm = "io, pool", .tid = 7), 1);
	ROW(fixture, OWNER(.comm = "idle", .tid = 8), 0);
	fixture->style.skip_zero_counts = true;
	assert_string_equal(as_csv(fixture), "\"io, pool-7\",1,,cs,1000,100.00,,\n");
	assert_contains(as_text(fixture), "\n        io, pool-7                        1      cs ");
	assert_contains(as_json(fixture), "{\"thread\" : \"io, pool-7\", ");
}

static void repeats_the_interval_header_and_marks_the_summary(void **state)
{
	struct fixture *fixture = with_events(state, "cs");

	ROW(fixture, OWNER(), 5);
	assert_int_equal(occurrences(print_after(fixture, 26), "#           time  "), 1);
	assert_int_equal(occurrences(print_after(fixture, 27), "#           time  "), 2);
	fixture->style.separator = ".";
	assert_string_equal(print_after(fixture, 1), "\"1.000000005\".5..cs.1000.\"100.00\"..\n"
						     "summary.5..cs.1000.\"100.00\"..\n");
	fixture->style.no_csv_summary = true;
	assert_contains(print_after(fixture, 1), "\n5..cs.");
	fixture->style.json = true;
	assert_contains(print_after(fixture, 1), "{\"interval\" : 1.000000005, \"counter-value\"");
}

static void names_stay_text(void **state)
{
	struct fixture *fixture = with_events(state, "cs");

	ROW(fixture, OWNER(.cgroup = ODD_NAME), 1);
	for (int table = 0; table < 2; table++) {
		fixture->style.per_cgroup = table;
		assert_contains(as_text(fixture), " odd/a \"b\";c\\d,\\x0a\\x1b[2J");
		assert_contains(as_csv(fixture), "\"odd/a \"\"b\"\";c\\d,\n\x1b[2J\",");
		json_t *object = json_loads(as_json(fixture), 0, NULL);

		assert_string_equal(json_string_value(json_object_get(object, "cgroup")), ODD_NAME);
		json_decref(object);
	}
}

static struct container pod_container = {
	.name = "web", .id = "abc", .pod = "shop-1", .pod_namespace = "prod"
};

static void text_names_a_container_and_the_rest_keep_its_path(void **state)
{
	struct fixture *fixture = with_events(state, "cs");

	ROW(fixture, OWNER(.cgroup = "pods/abc", .container = &pod_container), 1);
	assert_contains(as_text(fixture), " prod/shop-1/web ");
	assert_string_equal(as_csv(fixture), "1,,cs,pods/abc,1000,100.00,,\n");
	assert_contains(as_json(fixture),
			"\"cgroup\" : \"pods/abc\", \"container\" : \"web\", \"container-id\" : "
			"\"abc\", \"pod\" : \"shop-1\", \"namespace\" : \"prod\", \"event-runtime\"");
}

static void a_program_takes_the_cgroups_column(void **state)
{
	struct fixture *fixture = with_events(state, "runs,run-time,cycles");

	ROW(fixture, OWNER(.prog = "count_incoming_packets_v4", .prog_id = 254), 2000, 90000, 300000);
	assert_string_equal(as_csv(fixture),
			    "2000,,runs,count_incoming_packets_v4,1000,100.00,2.000,K/sec\n"
			    "90000,ns,run-time,count_incoming_packets_v4,1000,100.00,45.00,ns per run\n"
			    ",,,count_incoming_packets_v4,,,0.01,of a CPU\n"
			    "300000,,cycles,count_incoming_packets_v4,1000,100.00,150.00,cycles per run\n");
	assert_contains(
		as_json(fixture),
		"\"event\" : \"runs\", \"prog\" : \"count_incoming_packets_v4\", \"prog-id\" : 254, ");
}

static struct fixture *with_cgroup_table(void **state)
{
	struct fixture *fixture =
		with_events(state, "cpu-clock,context-switches,cpu-migrations,page-faults,cycles");

	fixture->style.per_cgroup = true;
	ROW(fixture, OWNER(.cgroup = "quiet"), 1000000, 2, 0, 0, -1);
	ROW(fixture, OWNER(.cgroup = "asleep"), 0, 0, 0, 0, -1)->hidden = true;
	ROW(fixture, OWNER(.cgroup = "pods/abc", .container = &pod_container), SECOND / 2, 61234, 5, 1000000,
	    -1)
		->starvation = (struct starvation){ 480000000, 450000000, SECOND / 4, 0.5 };
	vec_for_each(row, &fixture->counts.rows)
		(*row)->values[4].state = COUNT_NOT_SUPPORTED;
	return fixture;
}

static void the_table_has_the_busiest_cgroup_first(void **state)
{
	struct fixture *fixture = with_cgroup_table(state);

	/* clang-format off */
	assert_contains(as_text(fixture),
		" cpu-clock     CPUs context-             cpu-         page-       waiting limit throttled      CPU\n"
		"      msec utilized switches  /sec migrations  /sec  faults  /sec    msec  CPUs      msec pressure  cgroup\n"
		"    500.00    0.500    61234  122K          5  10.0 1000000 2.00M   480.0  0.50     450.0    25.0%  prod/shop-1/web\n"
		"      1.00    0.001        2 2.00K          0     0       0     0       -     -         -        -  quiet\n");
	/* clang-format on */
	assert_int_equal(occurrences(print_after(fixture, 2), "Not supported here, so left out: cycles\n"),
			 1);
}

static void the_table_as_csv_and_json(void **state)
{
	struct fixture *fixture = with_cgroup_table(state);

	assert_string_equal(
		as_csv(fixture),
		"cgroup,container,cpu-clock,cpus_utilized,context-switches,context-switches/sec,"
		"cpu-migrations,cpu-migrations/sec,page-faults,page-faults/sec,cycles,ghz,pcnt-running,"
		"waiting-ns,limit-cpus,throttled-ns,pcnt-pressure\n"
		"pods/abc,prod/shop-1/web,500.000000,0.500000,61234,122468.000000,5,10.000000,1000000,"
		"2000000.000000,,,100.00,480000000,0.500,450000000,25.0\n"
		"quiet,,1.000000,0.001000,2,2000.000000,0,0.000000,0,0.000000,,,100.00,,,,\n");
	assert_int_equal(occurrences(print_after(fixture, 2), "interval,cgroup,"), 1);
	assert_int_equal(occurrences(as_json(fixture), "\n"), 2);
	assert_contains(fixture->text, "\"cycles\" : null, \"ghz\" : null, \"pcnt-running\" : 100.00, "
				       "\"waiting-ns\" : 480000000, \"limit-cpus\" : 0.500, ");
}

static void the_table_marks_scaled_rows_and_keeps_keys_apart(void **state)
{
	struct fixture *fixture = with_events(state, "cycles,cycles");

	fixture->style.per_cgroup = true;
	count_add(&ROW(fixture, OWNER(.cgroup = "a"), 7, -1)->values[1], (struct reading){ 100, 1000, 250 });
	assert_contains(as_text(fixture), " 400  25.00% ");
	assert_contains(as_json(fixture), "\"cycles\" : 7, \"cycles#2\" : 400, \"pcnt-running\" : 25.00, ");
}

static void a_failed_write_is_an_error(void **state)
{
	struct fixture *fixture = with_events(state, "cs");
	AUTO_FCLOSE FILE *full = fopen("/dev/full", "w");
	AUTO(stat_printer_free) struct stat_printer *printer = NULL;

	ROW(fixture, OWNER(), 1);
	printer = stat_printer_new(&fixture->style, &fixture->events, full);
	assert_fails(stat_print_totals(printer, &fixture->counts), "No space left");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(prints_a_whole_run),
		TEST(scales_and_marks_what_was_not_counted_throughout),
		TEST(each_cgroup_has_its_own_figures),
		TEST(a_cgroup_for_each_event_keeps_the_events_in_order),
		TEST(figures_pair_like_modifiers_and_groups),
		TEST(a_second_figure_gets_a_line_with_as_many_fields),
		TEST(lists_cpus_under_each_event),
		TEST(keeps_the_lines_of_a_die_together),
		TEST(leaves_out_idle_threads_if_asked),
		TEST(repeats_the_interval_header_and_marks_the_summary),
		TEST(names_stay_text),
		TEST(text_names_a_container_and_the_rest_keep_its_path),
		TEST(a_program_takes_the_cgroups_column),
		TEST(the_table_has_the_busiest_cgroup_first),
		TEST(the_table_as_csv_and_json),
		TEST(the_table_marks_scaled_rows_and_keeps_keys_apart),
		TEST(a_failed_write_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
