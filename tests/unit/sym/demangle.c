#include "sym/demangle.h"
#include "tests/unit/sym/fixture.h"

static void assert_demangles(const char *name, const char *expected)
{
	AUTO_FREE char *readable = demangle(name);

	assert_string_equal(readable ?: name, expected);
}

static void test_agrees_with_cxxfilt(void **state)
{
	run("nm -D $(g++ -print-file-name=libstdc++.so) | sed -n 's/.* \\(_Z[^@]*\\).*/\\1/p' >names");
	AUTO_STRVEC strvec names = lines_of("cat names"), readable = lines_of("c++filt -p -i <names");

	assert_true(names.count > 1000);
	for (size_t i = 0; i < names.count; i++)
		assert_demangles(names.items[i], readable.items[i]);
}

static void test_suffixes(void **state)
{
	assert_demangles("_ZN5outerL6crunchIlEEvT_S1_.constprop.0.isra.0", "outer::crunch<long>");
	assert_demangles("_ZN5outer4stepEv.cold", "outer::step");
	assert_demangles("_Znwm@plt", "operator new@plt");
	assert_demangles("_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.123456",
			 "core::ptr::drop_in_place");
	assert_demangles("_RNvCs15kBYyAo9fc_7mycrate7example.llvm.123456", "mycrate::example");
}

static void test_rust_escapes(void **state)
{
	assert_demangles("_ZN4main16Worker$LT$u8$GT$4spin28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
			 "main::Worker<u8>::spin::{{closure}}");
}

static void test_plain_names_are_left(void **state)
{
	static const char *const names[] = { "",	 "main",	  "i",	      "_Z", "_R",
					     "_Runtime", "main.(*T).run", "work.cold" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_null(demangle(names[i]));
}

static void test_long_names(void **state)
{
	AUTO_STRBUF struct strbuf name = { 0 }, expected = { 0 }, deep = { 0 };

	strbuf_add(&name, "_ZN");
	for (int i = 0; i < 500; i++) {
		strbuf_add(&name, "9namespace");
		strbuf_add(&expected, "namespace::");
	}
	strbuf_add(&name, "1fEv");
	strbuf_add(&expected, "f");
	assert_demangles(name.text, expected.text);

	strbuf_add(&deep, "_Z1fI");
	strbuf_repeat(&deep, 'P', 16000);
	strbuf_add(&deep, "iEvv");
	free(demangle(deep.text));
}

/* Each argument is a pair of the one before. */
static void test_a_name_that_doubles_without_end_is_refused(void **state)
{
	AUTO_STRBUF struct strbuf name = { 0 };

	strbuf_add(&name, "_Z1fI1pIiiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		strbuf_format(&name, "S0_IS%c_S%c_E", *digit, *digit);
	strbuf_add(&name, "Evv");
	assert_null(demangle(name.text));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_agrees_with_cxxfilt),
		cmocka_unit_test(test_suffixes),
		cmocka_unit_test(test_rust_escapes),
		cmocka_unit_test(test_plain_names_are_left),
		cmocka_unit_test(test_long_names),
		cmocka_unit_test(test_a_name_that_doubles_without_end_is_refused),
	};

	return cmocka_run_group_tests(tests, fixture_find_programs, NULL);
}
