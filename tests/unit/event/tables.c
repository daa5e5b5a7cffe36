/* Tables as vendors and editors write them. */
#include "tests/unit/unit.h"
#include "tests/unit/random.h"

#include "base/text.h"
#include "event/cpu_id.h"
#include "event/tables.h"

static struct error *add(struct tables *tables, const char *json)
{
	struct error *err = tables_add(tables, mem_string(json), (struct table_origin){ .topic = "test" });

	tables_sort(tables);
	return err;
}

static void fields_become_terms(void **state)
{
	static const char *const examples[][3] = {
		{ "\"EventCode\": \"0x2A, 0x2B\", \"UMask\": \"0x01\", \"MSRIndex\": \"0x1a6,0x1a7\", "
		  "\"MSRValue\": \"0x10001\"",
		  "event=0x2a,umask=0x1,offcore_rsp=0x10001", NULL },
		{ "\"EventCode\": 163, \"CounterMask\": \"010\", \"Invert\": 1, \"EdgeDetect\": \"0\", "
		  "\"UMask\": null",
		  "event=0xa3,cmask=0xa,inv=0x1", NULL },
		{ "\"Unit\": \"CHA\", \"EventCode\": \"0x35\", \"UMask\": \"0x01\", \"UMaskExt\": "
		  "\"0x00C817FE\", "
		  "\"Filter\": \"na\"",
		  "event=0x35,umask=0xc817fe01", "uncore_cha" },
		{ "\"Unit\": \"IIO\", \"EventCode\": \"0x83\", \"UMask\": \"0x04\", \"UMaskExt\": "
		  "\"0x70010\", "
		  "\"PortMask\": \"0x1\", \"FCMask\": \"0x07\"",
		  "event=0x83,umask=0x4,ch_mask=0x1,fc_mask=0x7", "uncore_iio" },
		{ "\"Unit\": \"CHA\", \"EventCode\": \"0x35\", \"Filter\": \"Filter1\", \"FILTER_VALUE\": "
		  "\"0x40433\"",
		  "event=0x35,config1=0x4043300000000", "uncore_cha" },
		{ "\"Unit\": \"UPI LL\", \"EventCode\": \"0x2\", \"ExtSel\": \"1\"", "event=0x102",
		  "uncore_upi" },
		{ "\"Unit\": \"iMC\", \"EventCode\": \"0\", \"UMask\": \"0x1\", \"Counter\": \"FIXED\"",
		  "event=0xff", "uncore_imc" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		AUTO_VALUE(tables_free) struct tables tables = { 0 };
		AUTO_FREE char *json = mem_format("[{\"EventName\": \"A.b\", %s}]", examples[i][0]);

		assert_ok(add(&tables, json));
		const struct table_event *event = tables_find_event(&tables, "a.B");

		assert_string_equal(event->terms, examples[i][1]);
		assert_string_equal(event->pmu ?: "", examples[i][2] ?: "");
	}
}

static const char sample[] =
	"{\"Header\": {\"Version\": 1.5e+3, \"Legend\": [true, false, null, [], {}]},\r\n\"Events\": [\r\n"
	"{\"MetricName\": \"m\", \"MetricExpr\": \"task\\\\-clock\", \"ScaleUnit\": \"1e-3 ms\",\n"
	"\"BriefDescription\": \"\\\"a\\\"\\t\\u00b5\\u20ac\\ud83d\\ude00\\/\"}]}";

static void strings_lose_their_escapes(void **state)
{
	AUTO_VALUE(tables_free) struct tables tables = { 0 };

	assert_ok(add(&tables, sample));
	const struct metric_definition *metric = tables_find_metric(&tables, "m", NULL);

	assert_string_equal(metric->expression, "task\\-clock");
	assert_string_equal(metric->description, "\"a\"\t\xc2\xb5\xe2\x82\xac\xf0\x9f\x98\x80/");
	assert_string_equal(metric->unit, "ms");
	assert_true(metric->scale == 1e-3);
}

static void faults_name_their_line(void **state)
{
	AUTO_VALUE(tables_free) struct tables tables = { 0 };
	char deep[1000] = { 0 };

	assert_fails(add(&tables, ""), "line 1 is not JSON");
	assert_fails(add(&tables, "[\n{\"a\": 1}\n{}]"), "line 3 is not JSON: expected ',' or ']'");
	assert_fails(add(&tables, "[{\"a\": \"b"), "a closing quote before the end of the file");
	assert_fails(add(&tables, "[{\"a\": \"b\\-c\"}]"), "an escape after the backslash");
	assert_fails(add(&tables, "[{\"a\": b}]"), "expected a value");
	assert_fails(add(&tables, "[] []"), "the end of the file");
	assert_fails(add(&tables, memset(deep, '[', sizeof(deep) - 1)), "nests");
	assert_fails(add(&tables, "[{\"MetricName\": \"m\", \"Formula\": \"a / b\"}]"), "metrics/perf");
}

static void damaged_text_is_safe(void **state)
{
	static const char marks[] = "\"\\{}[],:u0 \n";

	for (int round = 0; round < 20000; round++) {
		AUTO_VALUE(tables_free) struct tables tables = { 0 };
		AUTO_FREE char *text = mem_string(sample);

		for (int i = 0; i < 3; i++)
			text[random_below(sizeof(sample) - 1)] = marks[random_below(sizeof(marks))];
		error_free(add(&tables, text));
	}
}

static void cpu_ids_match_whole(void **state)
{
	assert_true(cpu_id_matches("GenuineIntel-6-8F-4", "GenuineIntel-6-8F"));
	assert_true(cpu_id_matches("GenuineIntel-6-8f", "GenuineIntel-6-(8F|CF)"));
	assert_false(cpu_id_matches("GenuineIntel-6-8F-4", "GenuineIntel-6-8"));
	assert_true(cpu_id_matches("GenuineIntel-6-55-4", "GenuineIntel-6-55-[01234]"));
	assert_false(cpu_id_matches("GenuineIntel-6-55-7", "GenuineIntel-6-55-[01234]"));
	assert_true(cpu_id_matches("0x00000000413fd0c1", "0x00000000410fd0c0"));
	assert_false(cpu_id_matches("0x00000000410fd492", "0x410fd493"));
	assert_false(cpu_id_matches("0x00000000410fd4f0", "0x410fd490"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_become_terms),	  cmocka_unit_test(strings_lose_their_escapes),
		cmocka_unit_test(faults_name_their_line), cmocka_unit_test(damaged_text_is_safe),
		cmocka_unit_test(cpu_ids_match_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
