#include "cli/moment.h"

#include "base/clock.h"
#include "cli/units.h"
#include "tests/unit/unit.h"

/* 2026-03-29 14:00 in a zone that went from +0100 to +0200 that night. */
#define NOW 1774785600LL
#define HOUR 3600LL

static s64 seconds_ago(const char *text, s64 after)
{
	u64 moment = 0;

	assert_ok(moment_parse(text, NOW * NS_PER_SECOND, after * NS_PER_SECOND, &moment));
	return NOW - (s64)(moment / NS_PER_SECOND);
}

static void each_form_names_its_moment(void **state)
{
	static const struct {
		const char *text;
		s64 ago;
	} cases[] = {
		{ "now", 0 },
		{ "90s", 90 },
		{ "-10m", 600 },
		{ "1h30m ago", 5400 },
		{ "1h0m", HOUR },
		{ "1w", 168 * HOUR },
		{ "13:00", HOUR },
		{ "13:59:30", 30 },
		{ "15:00", 22 * HOUR },
		{ "11:00Z", HOUR },
		{ "today", 13 * HOUR },
		{ "yesterday 14:00", 23 * HOUR },
		{ "2026-03-29", 13 * HOUR },
		{ "2026-03-29 13:00:00.822152", HOUR },
		{ "2026-03-29T11:00:00Z", HOUR },
		{ "2026-03-29 11:00 UTC", HOUR },
		{ "2026-03-29T06:00:00-05:00", HOUR },
		{ "2026-03-29 13:00:00 +0200", HOUR },
		{ "@1774785500", 100 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (seconds_ago(cases[i].text, 0) != cases[i].ago)
			fail_msg("'%s' is %lld s ago", cases[i].text, seconds_ago(cases[i].text, 0));
}

static void an_end_follows_its_start(void **state)
{
	assert_int_equal(seconds_ago("15:00", NOW - HOUR), -HOUR);
	assert_int_equal(seconds_ago("00:30", NOW - 14 * HOUR), 12 * HOUR + 1800);
}

static void other_text_is_refused(void **state)
{
	static const char *const texts[] = {
		"",	      "10",	    "10x",  "m",  "25:00",	"13:00 pm", "10m5",
		"2026-02-30", "1969-01-01", "@abc", "@0", "9999-01-01", "1.5h",	    "99999999999999999999d"
	};
	u64 moment;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_fails(moment_parse(texts[i], NOW * NS_PER_SECOND, 0, &moment), "is not a time");
}

static void sizes_have_a_unit(void **state)
{
	assert_int_equal(units_bytes("3K"), 3072);
	assert_int_equal(units_bytes("2GiB"), 2ULL << 30);
	assert_int_equal(units_bytes("5MB"), 5 << 20);
	assert_int_equal(units_bytes("5m") | units_bytes("5") | units_bytes("99999999999G"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_form_names_its_moment),
		cmocka_unit_test(an_end_follows_its_start),
		cmocka_unit_test(other_text_is_refused),
		cmocka_unit_test(sizes_have_a_unit),
	};

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	tzset();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
