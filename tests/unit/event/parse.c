/* Command lines in, attrs out, on made-up machines. */
#include "tests/unit/unit.h"
#include "tests/unit/random.h"

#include "base/text.h"
#include "cli/live_options.h"
#include "event/attr.h"

struct example {
	const char *arguments; /* between spaces */
	const char *expected;
};

static char folder[] = "/tmp/tally-machines-XXXXXX";

static void use_machine(const char *kind)
{
	AUTO_FREE char *sys = mem_format("%s/%s/sys", folder, kind);
	AUTO_FREE char *tracing = mem_format("%s/%s/tracing", folder, kind);

	setenv("SYSFS_PATH", sys, 1);
	setenv("TRACEFS_PATH", tracing, 1);
}

static int shell(const char *script)
{
	return setenv("FOLDER", folder, 1) || system(script); /* NOLINT(cert-env33-c): a fixed command */
}

static int make_machines(void **state)
{
	return !mkdtemp(folder) || shell("for kind in server hybrid bare; do tests/e2e/make-machine $kind "
					 "$FOLDER/$kind || exit; done");
}

static int remove_machines(void **state)
{
	return shell("rm -r $FOLDER");
}

static struct error *parse_arguments(const char *arguments, struct event_list *list)
{
	static const struct command command = { .name = "stat", .options = event_option_rows };
	AUTO_STRVEC strvec words = { 0 };

	strvec_split(&words, arguments, " ");
	vec_push(&words, NULL);
	AUTO_FREE char **copy = mem_copy(words.items, words.count * sizeof(char *));

	return options_parse(&command, &(struct invocation){ .words = copy }, list);
}

#define FLAG(field, word) strbuf_add(out, attr->field ? " " word : "")
#define NUMBER(field, word) strbuf_format(out, attr->field ? " " word "=%#llx" : "", (u64)attr->field)

/* Only what differs from a plain event, which leaves guests out. */
static void describe_part(const struct event_part *part, struct strbuf *out)
{
	const struct perf_event_attr *attr = &part->attr;

	strbuf_format(out, " [%u:%#llx", attr->type, attr->config);
	NUMBER(bp_type, "access");
	NUMBER(config1, "1");
	NUMBER(config2, "2");
	NUMBER(sample_period, "period");
	NUMBER(precise_ip, "precise");
	FLAG(freq, "freq");
	FLAG(exclude_user, "-user");
	FLAG(exclude_kernel, "-kernel");
	FLAG(exclude_hv, "-hv");
	FLAG(exclude_idle, "-idle");
	FLAG(exclude_host, "-host");
	FLAG(exclude_guest == 0, "+guest");
	FLAG(pinned, "pinned");
	FLAG(exclusive, "exclusive");
	if (part->cpus) {
		strbuf_add(out, part->uncore ? " uncore=" : " cpus=");
		cpuset_format(part->cpus, out);
	}
	strbuf_add_char(out, ']');
}

static char *describe(const struct event_list *list)
{
	struct strbuf out = { 0 };

	vec_for_each(event, &list->events) {
		bool leads = list->events.items + event->leader == event;

		strbuf_add(&out, !out.length ? "" : leads ? "; " : " & ");
		strbuf_format(&out, event->group_name ? "%s{}" : "", event->group_name);
		strbuf_add(&out, event->name);
		strbuf_format(&out, *event->unit ? " %g*%s" : "", event->scale, event->unit);
		vec_for_each(part, &event->parts)
			describe_part(part, &out);
		strbuf_format(&out, event->filter ? " if %s" : "", event->filter);
		strbuf_format(&out, "%s%s%s%s", event->most_precise ? " P" : "",
			      event->sample_read ? " S" : "", event->weak_group ? " W" : "",
			      event->prefers_bpf ? " b" : "");
	}
	return strbuf_take(&out);
}

static void check_examples(const char *machine, const struct example *examples)
{
	use_machine(machine);
	for (; examples->arguments; examples++) {
		AUTO_VALUE(event_list_free) struct event_list list = { 0 };

		assert_ok(parse_arguments(examples->arguments, &list));
		AUTO_FREE char *described = describe(&list);

		assert_string_equal(described, examples->expected);
	}
}

#define CHECK_EXAMPLES(machine, ...) check_examples(machine, (const struct example[]){ __VA_ARGS__, { 0 } })

/* clang-format off */
static void generic_events(void **state)
{
	CHECK_EXAMPLES("bare",
		{ "-e cycles,instructions -e cs", "cycles [0:0]; instructions [0:0x1]; cs [1:0x3]" },
		{ "-e branches,branch-misses", "branches [0:0x4]; branch-misses [0:0x5]" },
		{ "-e task-clock,cpu-clock", "task-clock 1e-06*msec [1:0x1]; cpu-clock 1e-06*msec [1:0]" },
		{ "-e L1-dcache-load-misses", "L1-dcache-load-misses [3:0x10000]" },
		{ "-e LLC,l1i-miss-prefetch", "LLC [3:0x2]; l1i-miss-prefetch [3:0x10201]" },
		{ "-e branch-load-misses,node-stores", "branch-load-misses [3:0x10005]; node-stores [3:0x106]" },
		{ "-e r1a8,r0xff,1:2", "r1a8 [4:0x1a8]; r0xff [4:0xff]; 1:2 [1:0x2]" },
		{ "-e duration_time,runs,run-time", "duration_time 1*ns; runs; run-time 1*ns" },
		{ "-e cycles/period=0x10,name=c/,cs/freq=9/", "c [0:0 period=0x10]; cs/freq=9/ [1:0x3 period=0x9 freq]" },
		{ "-e cs/name='a,b:c=d'/", "a,b:c=d [1:0x3]" },
		{ "-e cs,\tfaults\t", "cs [1:0x3]; faults [1:0x2]" },
		{ "-e cs --no-event -e faults", "faults [1:0x2]" });
}

static void modifiers(void **state)
{
	CHECK_EXAMPLES("bare",
		{ "-e cycles:u", "cycles:u [0:0 -kernel -hv]" },
		{ "-e cycles:k", "cycles:k [0:0 -user -hv +guest]" },
		{ "-e cycles:hu", "cycles:hu [0:0 -kernel]" },
		{ "-e cycles:G", "cycles:G [0:0 -host +guest]" },
		{ "-e cycles:H", "cycles:H [0:0]" },
		{ "-e cycles:GH", "cycles:GH [0:0 +guest]" },
		{ "-e cycles:ppI", "cycles:ppI [0:0 precise=0x2 -idle]" },
		{ "-e cycles:DePSb", "cycles:DePSb [0:0 +guest pinned exclusive] P S b" },
		{ "-e msr/tsc/u,tsc:u", "msr/tsc/u [109:0 -kernel -hv]; tsc:u [109:0 -kernel -hv]" });
}

static void groups(void **state)
{
	CHECK_EXAMPLES("bare",
		{ "-e {cs,faults},g{dummy}", "{}cs [1:0x3] & faults [1:0x2]; g{}dummy [1:0x9]" },
		{ "-e {cs:u,faults}:k", "{}cs:u [1:0x3 -hv] & faults [1:0x2 -user -hv]" },
		{ "-e {cs:p,faults}:pDW", "{}cs:p [1:0x3 precise=0x2 pinned] W & faults [1:0x2 precise=0x1] W" },
		{ "-e {duration_time,cs,faults}", "{}cs [1:0x3] & faults [1:0x2]; duration_time 1*ns" },
		{ "-e {user_time}", "user_time 1*ns" },
		{ "-e {sched:sched_wak*}", "{}sched:sched_wakeup [2:0x12d] & sched:sched_waking [2:0x12e]" });
}

static void tracepoints_and_breakpoints(void **state)
{
	CHECK_EXAMPLES("bare",
		{ "-e sched:sched_switch:k", "sched:sched_switch [2:0x12c -user -hv +guest]" },
		{ "-e *:*[pq]", "9p:9p_client_req [2:0x190]; sched:sched_wakeup [2:0x12d]" },
		{ "-e *:*t*", "9p:9p_client_req [2:0x190]; sched:sched_switch [2:0x12c]" },
		{ "-e sched:sched_switch/name=s,period=2/", "s [2:0x12c period=0x2]" },
		{ "-e cs -e sched:*wak* --filter a==1 --filter b==2 -e 9p:*",
		  "cs [1:0x3]; sched:sched_wakeup [2:0x12d] if (a==1) && (b==2); "
		  "sched:sched_waking [2:0x12e] if (a==1) && (b==2); 9p:9p_client_req [2:0x190]" },
		{ "-e mem:4096", "mem:4096 [5:0 access=0x3 1=0x1000 2=0x4]" },
		{ "-e mem:0x10/8:w:u", "mem:0x10/8:w:u [5:0 access=0x2 1=0x10 2=0x8 -kernel -hv]" },
		{ "-e mem:0x10/4:x/name=hit/", "hit [5:0 access=0x4 1=0x10 2=0x4]" });
}

static void pmus(void **state)
{
	CHECK_EXAMPLES("server",
		{ "-e cpu/event=0x1c2,umask=3,edge/", "cpu/event=0x1c2,umask=3,edge/ [4:0x1000403c2]" },
		{ "-e cpu/mem-loads,cmask=2/", "cpu/mem-loads,cmask=2/ [4:0x20001cd 1=0x3]" },
		{ "-e MEM-LOADS/name=m/,cpu/event=instructions/", "m [4:0x1cd 1=0x3]; cpu/event=instructions/ [4:0xc0]" },
		{ "-e cpu/r1a/,cpu/config=1,config2=2/", "cpu/r1a/ [4:0x1a]; cpu/config=1,config2=2/ [4:0x1 2=0x2]" },
		{ "-e cpu/branches/,cpu/LLC-loads/,cpu//", "cpu/branches/ [0:0x4]; cpu/LLC-loads/ [3:0x2]; cpu// [4:0]" },
		{ "-e energy-pkg", "energy-pkg 2.32831e-10*Joules [110:0x2 uncore=0]" },
		{ "-e imc/cas_count_read/", "imc/cas_count_read/ 6.10352e-05*MiB [120:0x304 uncore=0] "
					    "[121:0x304 uncore=0] [130:0x304 uncore=0]" },
		{ "-e imc_1/event=1/", "imc_1/event=1/ [121:0x1 uncore=0]" },
		{ "-e uncore_imc_?/umask=1/", "uncore_imc_?/umask=1/ [120:0x100 uncore=0] [121:0x100 uncore=0]" },
		{ "-e uncore_imc_0/by_rank,rank=3/", "uncore_imc_0/by_rank,rank=3/ [120:0xb0 2=0x30 uncore=0]" });
}

static void hybrid_cpus(void **state)
{
	CHECK_EXAMPLES("hybrid",
		{ "-e instructions", "instructions [0:0x400000001 cpus=0] [0:0x6c00000001 cpus=1]" },
		{ "-e LLC-loads", "LLC-loads [3:0x400000002 cpus=0] [3:0x6c00000002 cpus=1]" },
		{ "-e cpu_atom/branches/,slots", "cpu_atom/branches/ [0:0x6c00000004 cpus=1]; slots [4:0x400 cpus=0]" },
		{ "-e {cs,cycles}", "{}cs [1:0x3 cpus=0] [1:0x3 cpus=1] & "
				    "cycles [0:0x400000000 cpus=0] [0:0x6c00000000 cpus=1]" },
		{ "-e {cycles,cpu_*/event=1/}", "{}cycles [0:0x400000000 cpus=0] [0:0x6c00000000 cpus=1] & "
						"cpu_*/event=1/ [4:0x1 cpus=0] [108:0x1 cpus=1]" });
}

static const struct example mistakes[] = {
	{ "-e cs,cyles", "unknown event 'cyles'\n  cs,cyles\n     ^\nDid you mean cycles?" },
	{ "-e sched_switch", "Did you mean sched:sched_switch?" },
	{ "-e sched:sched_swich", "  sched:sched_swich\n        ^\nDid you mean sched:sched_switch?" },
	{ "-e shed:sched_switch", "  shed:sched_switch\n  ^\nDid you mean sched:sched_switch?" },
	{ "-e zzzzzz", "`tally list`" },
	{ "-e iTLB-stores", "unknown event" },
	{ "-e pwer/energy-pkg/", "Did you mean power?" },
	{ "-e cpu/evnt=1/", "  cpu/evnt=1/\n      ^\nDid you mean event?" },
	{ "-e cpu/zzzzzz/", "The terms are cmask, edge, event, ldlat, umask, name," },
	{ "-e cpu/umask=256/", "'umask' is at most 255 (0xff)\n  cpu/umask=256/\n            ^" },
	{ "-e cpu/umask/", "needs a value" },
	{ "-e cpu/umask=zz/", "'zz' is not a decimal or 0x number" },
	{ "-e cpu/config=0x10000000000000000/", "at most 64 bits" },
	{ "-e cpu/mem-loads,instructions/", "a second event" },
	{ "-e by_rank", "needs the term rank=VALUE" },
	{ "-e cs/percore=1/", "a term of perf's" },
	{ "-e cpu/event=1", "a closing '/' at the end\n  cpu/event=1\n             ^" },
	{ "-e cs/name='x/", "a closing quote" },
	{ "-e {cs,faults", "a closing '}'" },
	{ "-e {cs,{faults}}", "expected an event" },
	{ "-e cs,,faults", "expected an event\n  cs,,faults\n     ^" },
	{ "-e cs}", "expected ',' between events" },
	{ "-e cs:uz", "unknown modifier 'z'\n  cs:uz\n      ^" },
	{ "-e cs:uu", "given twice" },
	{ "-e {cs:pp}:pp", "the greatest precision is ppp\n  {cs:pp}:pp\n           ^" },
	{ "-e cs:W", "W is for groups" },
	{ "-e mem:0x10:wx", "r, w, rw or x" },
	{ "-e mem:main", "'main' is not a decimal or 0x number" },
	{ "-e {energy-pkg,cas_count_read}", "not counted by the same PMUs" },
	{ "-e cs --filter a==1", "cs is not a tracepoint" },
	{ "--filter a==1", "no -e comes before it" },
};
/* clang-format on */

static void mistakes_are_pointed_at(void **state)
{
	use_machine("server");
	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		AUTO_VALUE(event_list_free) struct event_list list = { 0 };

		assert_fails(parse_arguments(mistakes[i].arguments, &list), mistakes[i].expected);
	}
}

static void assert_defaults(const char *machine, int detail, const char *expected)
{
	AUTO_VALUE(event_list_free) struct event_list list = { 0 };
	AUTO_STRBUF struct strbuf names = { 0 };

	use_machine(machine);
	assert_ok(event_list_add_stat_defaults(&list, detail > 0));
	assert_ok(event_list_add_stat_detail(&list, detail));
	vec_for_each(event, &list.events)
		strbuf_format(&names, "%s ", event->name);
	assert_string_equal(names.text, expected);
}

static void defaults_follow_the_pmu(void **state)
{
	assert_defaults("bare", 0,
			"task-clock context-switches cpu-migrations page-faults cycles instructions branches "
			"branch-misses ");
	assert_defaults(
		"server", 1,
		"cpu-clock context-switches cpu-migrations page-faults cycles stalled-cycles-frontend "
		"instructions branches branch-misses L1-dcache-loads L1-dcache-load-misses LLC-loads "
		"LLC-load-misses ");
}

static void only_leaders_wait_to_be_enabled(void **state)
{
	AUTO_VALUE(event_list_free) struct event_list list = { 0 };
	const bool leads[] = { true, true, false, false, true };

	assert_ok(event_list_parse(&list, "cs/period=7/,{faults,dummy,migrations},{task-clock}"));
	for (size_t i = 0; i < 2 * ARRAY_SIZE(leads); i++) {
		bool launched = i % 2;
		struct perf_event_attr attr =
			attr_for_counting(&list, i / 2, 0, (struct attr_context){ launched, launched });

		assert_int_equal(attr.disabled, leads[i / 2]);
		assert_int_equal(attr.enable_on_exec, leads[i / 2] && launched);
		assert_int_equal(attr.inherit, launched);
		assert_int_equal(attr.sample_period, 0);
	}
}

static void restricting_to_user_keeps_names_valid(void **state)
{
	AUTO_VALUE(event_list_free) struct event_list list = { 0 };
	const char *names[] = { "cs:u", "cycles:pu", "msr/tsc/u", "sched:sched_switch:u", "mem:0x10/8:w:u" };

	use_machine("bare");
	assert_ok(event_list_parse(&list, "cs,cycles:p,msr/tsc/,sched:sched_switch,mem:0x10/8:w"));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		event_restrict_to_user(&list.events.items[i]);
		event_restrict_to_user(&list.events.items[i]);
		assert_string_equal(list.events.items[i].name, names[i]);
		assert_true(list.events.items[i].parts.items[0].attr.exclude_kernel);
	}
}

static void events_are_recognised_under_any_spelling(void **state)
{
	AUTO_VALUE(event_list_free) struct event_list list = { 0 };

	use_machine("hybrid");
	assert_ok(event_list_parse(&list, "cpu-cycles:u,cpu_atom/cycles/,cpu_core/cpu-cycles,name=x/"));
	vec_for_each(event, &list.events) {
		assert_true(event_is_named(event, "cycles"));
		assert_false(event_is_named(event, "instructions"));
		assert_false(event_is_named(event, "L1-dcache-loads"));
	}
}

/* Whatever is typed, it parses to well-formed groups, or fails and leaves the list as it was. */
static void random_text_is_safe(void **state)
{
	static const char *const pieces[] = { "cs",   "cycles", "cpu_core", "mem",	  "sched", "*", ":",
					      "/",    ",",	",",	    "{",	  "}",	   "=", "'",
					      "u",    "p",	"1",	    "event",	  "name",  " ", "\n",
					      "\xff", "runs",	"tsc",	    "{cs,cycles}" };
	size_t accepted = 0;

	use_machine("hybrid");
	for (int round = 0; round < 4000; round++) {
		AUTO_VALUE(event_list_free) struct event_list list = { 0 };
		AUTO_STRBUF struct strbuf text = { 0 };

		for (u64 count = random_below(7); count; count--)
			strbuf_add(&text, pieces[random_below(ARRAY_SIZE(pieces))]);
		assert_ok(event_list_parse(&list, "dummy"));
		AUTO(error_free) struct error *err = event_list_parse(&list, strbuf_text(&text));

		accepted += !err;
		assert_true(err ? list.events.count == 1 : list.events.count > 1);
		vec_for_each(event, &list.events)
			assert_int_equal(event->parts.count, list.events.items[event->leader].parts.count);
	}
	assert_true(accepted > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generic_events),
		cmocka_unit_test(modifiers),
		cmocka_unit_test(groups),
		cmocka_unit_test(tracepoints_and_breakpoints),
		cmocka_unit_test(pmus),
		cmocka_unit_test(hybrid_cpus),
		cmocka_unit_test(mistakes_are_pointed_at),
		cmocka_unit_test(defaults_follow_the_pmu),
		cmocka_unit_test(only_leaders_wait_to_be_enabled),
		cmocka_unit_test(restricting_to_user_keeps_names_valid),
		cmocka_unit_test(events_are_recognised_under_any_spelling),
		cmocka_unit_test(random_text_is_safe),
	};

	return cmocka_run_group_tests(tests, make_machines, remove_machines);
}
