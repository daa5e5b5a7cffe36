/* Metrics on made-up machines: which events they count in which groups, and what made-up counts give. */
#include "model/metrics.h"

#include "tests/unit/unit.h"

#include "base/text.h"
#include "event/metric_groups.h"
#include "out/stat_print.h"

#define SAPPHIRE_RAPIDS "xeon", "GenuineIntel-6-8F-4"
#define ALDER_LAKE "alder-lake", "GenuineIntel-6-97-2"
#define WHOLE_MACHINE ((struct metric_scope){ .literals.whole_cores = true, .whole_sockets = true })

static char folder[] = "/tmp/tally-machines-XXXXXX";

struct run {
	struct metric_request request;
	struct metric_scope scope;
	struct metric_plan plan;
	struct event_list events;
	char *text;
};

static int shell(const char *script)
{
	return setenv("FOLDER", folder, 1) || system(script); /* NOLINT(cert-env33-c): a fixed command */
}

static int make_machines(void **state)
{
	return !mkdtemp(folder) || unsetenv("TALLY_PMU_EVENTS") ||
	       shell("for kind in xeon alder-lake epyc neoverse; do tests/e2e/make-machine $kind "
		     "$FOLDER/$kind "
		     "|| exit; done");
}

static int remove_machines(void **state)
{
	return shell("rm -r $FOLDER");
}

static struct run on_machine(const char *kind, const char *cpu_id)
{
	AUTO_FREE char *sys = mem_format("%s/%s/sys", folder, kind);

	setenv("SYSFS_PATH", sys, 1);
	setenv("PERF_CPUID", cpu_id, 1);
	return (struct run){ .scope = WHOLE_MACHINE };
}

static void run_free(struct run *run)
{
	metric_request_free(&run->request);
	metric_plan_free(&run->plan);
	event_list_free(&run->events);
	free(run->text);
}
#define AUTO_RUN AUTO_VALUE(run_free) struct run

/* Words between semicolons: a name for -M, or NAME=EXPRESSION. */
static struct error *plan(struct run *run, const char *wanted)
{
	AUTO_STRVEC strvec words = { 0 };

	metric_request_free(&run->request);
	metric_plan_free(&run->plan);
	run->plan = (struct metric_plan){ 0 };
	event_list_free(&run->events);
	strvec_split(&words, wanted, ";");
	vec_for_each(word, &words)
		vec_push(strchr(*word, '=') ? &run->request.own : &run->request.names, mem_string(*word));
	return metric_plan_make(&run->plan, &run->request, run->scope, &run->events);
}

/* As in "{a b} c". */
static const char *groups_of(struct run *run)
{
	const struct event *events = run->events.events.items;
	struct strbuf text = { 0 };

	for (size_t i = 0, count = run->events.events.count; i < count; i++) {
		bool ends = events[events[i].leader].group_name &&
			    (i + 1 == count || events[i + 1].leader != events[i].leader);

		strbuf_format(&text, "%s%s%s%s", i ? " " : "", events[i].group_name ? "{" : "",
			      events[i].name, ends ? "}" : "");
	}
	free(run->text);
	return run->text = strbuf_take(&text);
}

/* What `stat` prints for two seconds, given a count for each event; a negative one is not supported. */
static const char *print(struct run *run, struct stat_style style, const s64 *values, size_t count)
{
	AUTO_VALUE(counts_free) struct counts counts = { .events = &run->events, .elapsed_ns = 2000000000 };
	struct counts_row *row = counts_add_row(&counts, &(struct owner){ 0 });
	size_t size;

	assert_int_equal(count, run->events.events.count);
	for (size_t i = 0; i < count; i++) {
		row->values[i].state = values[i] < 0 ? COUNT_NOT_SUPPORTED : COUNT_MEASURED;
		count_add(&row->values[i], (struct reading){ MAX(values[i], 0), 1000, 1000 });
	}
	free(run->text);
	FILE *out = open_memstream(&run->text, &size);

	style.metrics = run->plan.metrics.count ? &run->plan : NULL;
	AUTO(stat_printer_free) struct stat_printer *printer = stat_printer_new(&style, &run->events, out);

	assert_ok(stat_print_totals(printer, &counts));
	fclose(out);
	return run->text;
}
#define PRINT(run, style, ...) print(run, style, (s64[]){ __VA_ARGS__ }, ARRAY_SIZE(((s64[]){ __VA_ARGS__ })))
#define TABLE ((struct stat_style){ .separator = ",", .metric_only = true })
#define CSV ((struct stat_style){ .separator = "," })
#define TEXT ((struct stat_style){ .subject = "" })

static void every_built_in_metric_can_be_had(void **state)
{
	static const char *const machines[][2] = {
		{ "xeon", "GenuineIntel-6-55-7" },
		{ "xeon", "GenuineIntel-6-9E-9" },
		{ "xeon", "GenuineIntel-6-6A-6" },
		{ "xeon", "GenuineIntel-6-8C-1" },
		{ SAPPHIRE_RAPIDS },
		{ "xeon", "GenuineIntel-6-AD-1" },
		{ "xeon", "GenuineIntel-6-AF-3" },
		{ "xeon", "GenuineIntel-6-BE-0" },
		{ "xeon", "GenuineIntel-19-1-0" },
		{ "xeon", "GenuineIntel-6-97-2" },
		{ ALDER_LAKE },
		{ "alder-lake", "GenuineIntel-6-AA-4" },
		{ "epyc", "AuthenticAMD-23-31-0" },
		{ "epyc", "AuthenticAMD-25-1-1" },
		{ "epyc", "AuthenticAMD-26-2-1" },
		{ "neoverse", "0x00000000410fd4f0" },
		{ "neoverse", "0x00000000c00fac30" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		AUTO_RUN run = on_machine(machines[i][0], machines[i][1]);

		assert_ok(plan(&run, "all"));
		assert_true(run.plan.metrics.count > 12);
		assert_int_equal(run.plan.metrics.count, run.plan.machine.pmus.tables.metrics.count);
	}
}

static void default_stat_has_top_down_shares(void **state)
{
	AUTO_RUN run = on_machine(SAPPHIRE_RAPIDS);

	assert_ok(event_list_add_stat_defaults(&run.events, false));
	assert_contains(
		groups_of(&run),
		"branch-misses {slots topdown-retiring topdown-bad-spec topdown-fe-bound topdown-be-bound}");
	PRINT(&run, TEXT, 1, 1, 1, 1, 1, 1, 1, 1, 1600000, 238941, 410378, 634222, 304675);
	assert_contains(run.text, " 15.0% retiring");
	assert_contains(run.text, " 25.8% bad speculation");
	assert_contains(run.text, " 39.9% frontend bound");
	assert_contains(run.text, " 19.2% backend bound");
	assert_ok(plan(&run, "TopdownL1"));
	assert_string_equal(
		PRINT(&run, TABLE, 1600000, 238941, 410378, 634222, 304675),
		"tma_retiring,tma_bad_speculation,tma_frontend_bound,tma_backend_bound,pcnt-running\n"
		"15.044616,25.838929,39.932981,19.183474,100.00\n");
}

static void top_down_events_are_led_by_slots(void **state)
{
	static const char *const examples[][2] = {
		{ "topdown-retiring,cs,{cycles,instructions},topdown-be-bound",
		  "{slots topdown-retiring topdown-be-bound} cs {cycles instructions}" },
		{ "cs,{topdown-retiring,cycles,slots},faults", "cs {slots topdown-retiring cycles} faults" },
		{ "topdown-retiring:u,topdown-retiring",
		  "{slots:u topdown-retiring:u} {slots topdown-retiring}" },
		{ "slots,cpu/event=0,umask=0x81/", "{slots cpu/event=0,umask=0x81/}" },
		{ "slots,imc/event=0,umask=0x81/", "slots imc/event=0,umask=0x81/" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		AUTO_RUN run = on_machine(SAPPHIRE_RAPIDS);

		assert_ok(event_list_parse(&run.events, examples[i][0]));
		assert_string_equal(groups_of(&run), examples[i][1]);
	}
}

static void metrics_share_events(void **state)
{
	AUTO_RUN run = on_machine(SAPPHIRE_RAPIDS);

	assert_ok(plan(&run, "ipc,cpi,branch_mpki,Paging"));
	assert_string_equal(groups_of(&run), "{instructions cycles branch-misses} page-faults major-faults");
	assert_ok(plan(&run, "a=r1 / r2;b=r3 / r2;c=r4 / r2;d=r5 / r2;e=r5"));
	assert_string_equal(groups_of(&run), "{r1 r2 r3 r4} {r5 r2}");
	assert_true(run.events.events.items[1].weak_group);
	assert_contains(PRINT(&run, TABLE, 10, 2, 30, 40, 50, 5),
			"\n5.000000,15.000000,20.000000,10.000000,50.000000,");
	assert_ok(plan(&run, "MemoryBW"));
	assert_string_equal(groups_of(&run), "l1d.replacement l2_lines_in.all longest_lat_cache.miss "
					     "{unc_m_cas_count.rd unc_m_cas_count.wr}");
	assert_contains(PRINT(&run, TABLE, 1000000000, 0, 0, 1000000, 3000000),
			"\n32.000000,0.000000,0.000000,32.000000,96.000000,128.000000,");
	run.request.no_merge = true;
	assert_ok(plan(&run, "ipc,cpi"));
	assert_string_equal(groups_of(&run), "{instructions cycles} {cycles instructions}");
	run.request = (struct metric_request){ run.request.names, .no_group = true };
	assert_ok(plan(&run, "ipc,cpi,tma_retiring"));
	assert_contains(groups_of(&run), "instructions cycles {slots topdown-retiring topdown-bad-spec ");
}

/* With the NMI watchdog on, the limit is 4. */
static void a_large_metric_is_split(void **state)
{
	AUTO_RUN run = on_machine(SAPPHIRE_RAPIDS);
	AUTO_VALUE(event_list_free) struct event_list needs = { 0 };
	struct metric_groups groups = { &run.plan.machine.pmus, &run.events, .most_events = 4 };
	size_t indexes[8];

	assert_ok(event_list_parse(&needs, "r1,cs,r2,unc_m_cas_count.rd,r3,r4,r5,r6"));
	metric_groups_add(&groups, &needs, false, indexes);
	metric_groups_finish(&groups);
	assert_string_equal(groups_of(&run), "{r1 r2 r3 r4} cs unc_m_cas_count.rd {r5 r6}");
	assert_memory_equal(indexes, ((size_t[]){ 0, 4, 1, 5, 2, 3, 6, 7 }), sizeof(indexes));
}

static void each_kind_of_core_has_its_own(void **state)
{
	AUTO_RUN run = on_machine(ALDER_LAKE);

	assert_ok(plan(&run, "itlb_mpki"));
	assert_string_equal(groups_of(&run),
			    "{cpu_core/itlb_misses.walk_completed/ cpu_core/inst_retired.any/} "
			    "{cpu_atom/itlb_misses.walk_completed/ cpu_atom/inst_retired.any/}");
	assert_int_equal(run.events.events.items[0].parts.items[0].attr.config, 0xe11);
	assert_int_equal(run.events.events.items[2].parts.items[0].attr.config, 0xe85);
	assert_string_equal(
		PRINT(&run, TABLE, 1, 1000, 4, 2000),
		"cpu_core/itlb_mpki/,cpu_atom/itlb_mpki/,pcnt-running\n1.000000,2.000000,100.00\n");
}

static void the_machine_answers_literals(void **state)
{
	AUTO_RUN run = on_machine(SAPPHIRE_RAPIDS);
	const char *metrics =
		"a=source_count(cha@event\\=1@) * #NUM_PACKAGES;b=#core_wide + 10 * #num_cpus;"
		"c=cs if has_event(nothing) | strcmp_cpuid_str(GenuineIntel\\-6\\-55) else faults";

	assert_fails(plan(&run, "a=#slots"), "does not tell its #slots");
	assert_fails(plan(&run, "a=#cpus"), "#num_cpus_online");
	assert_ok(plan(&run, metrics));
	assert_string_equal(groups_of(&run), "duration_time faults");
	assert_contains(PRINT(&run, TABLE, 1, 7), "\n6.000000,21.000000,7.000000,");
	run.scope.literals.one_socket = true;
	assert_ok(plan(&run, metrics));
	assert_contains(PRINT(&run, TABLE, 1, 7), "\n3.000000,11.000000,7.000000,");
}

static void pipelines_have_their_width(void **state)
{
	static const struct {
		const char *kind, *cpu_id;
		s64 stalls;
	} quarters[] = {
		{ "epyc", "AuthenticAMD-25-11-1", 150 },
		{ "epyc", "AuthenticAMD-26-2-1", 200 },
		{ "neoverse", "0x00000000410fd493", 125 },
		{ "neoverse", "0x00000000410fd490", 225 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(quarters); i++) {
		AUTO_RUN run = on_machine(quarters[i].kind, quarters[i].cpu_id);

		assert_ok(plan(&run, "frontend_bound"));
		assert_contains(PRINT(&run, TABLE, quarters[i].stalls, 100), "\n25.000000,");
	}
}

static void what_is_unknown_is_no_number(void **state)
{
	AUTO_RUN run = on_machine(SAPPHIRE_RAPIDS);

	assert_ok(plan(&run, "ipc;rare=branch-misses / instructions"));
	assert_contains(PRINT(&run, TABLE, 1000000, -1, 12), "\n,0.0000120,");
	assert_contains(PRINT(&run, CSV, 1000000, 0, 12), ",nan,ipc\n");
	assert_contains(run.text, ",0.0000120,rare\n");
}

static void mistakes_are_named(void **state)
{
	AUTO_RUN run = on_machine(SAPPHIRE_RAPIDS);

	assert_fails(plan(&run, "TopdownL"), "Did you mean TopdownL1?");
	assert_fails(plan(&run, "a=b;b=1 + a"), "a is defined in terms of itself");
	assert_fails(plan(&run, "a=1;a=2"), "defined twice");
	assert_fails(plan(&run, "a b=1"), "is not NAME=EXPRESSION");
	assert_fails(plan(&run, "a=cycles /"), "column 9");
	assert_fails(plan(&run, "a=cyles"), "Did you mean cycles?");
	run.scope.whole_sockets = false;
	assert_fails(plan(&run, "memory_bandwidth_read"), "for sockets only");
	assert_ok(plan(&run, "MemoryBW"));
	assert_int_equal(run.plan.metrics.count, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_built_in_metric_can_be_had),
		cmocka_unit_test(default_stat_has_top_down_shares),
		cmocka_unit_test(top_down_events_are_led_by_slots),
		cmocka_unit_test(metrics_share_events),
		cmocka_unit_test(a_large_metric_is_split),
		cmocka_unit_test(each_kind_of_core_has_its_own),
		cmocka_unit_test(the_machine_answers_literals),
		cmocka_unit_test(pipelines_have_their_width),
		cmocka_unit_test(what_is_unknown_is_no_number),
		cmocka_unit_test(mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, make_machines, remove_machines);
}
