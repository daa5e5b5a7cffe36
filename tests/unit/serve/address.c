#include "serve/address.h"

#include "tests/unit/unit.h"

static void addresses_are_read_as_people_write_them(void **state)
{
	static const struct {
		const char *typed, *meant;
		bool loopback;
	} cases[] = {
		{ "127.0.0.1:80", "127.0.0.1:80", true },
		{ "127.9.9.9", "127.9.9.9:9770", true },
		{ "LOCALHOST:0", "127.0.0.1:0", true },
		{ "[::1]:65535", "[::1]:65535", true },
		{ "[::ffff:127.0.0.1]", "[::ffff:127.0.0.1]:9770", true },
		{ "[::ffff:192.0.2.127]:1", "[::ffff:192.0.2.127]:1", false },
		{ ":80", "0.0.0.0:80", false },
		{ "[::]:80", "[::]:80", false },
	};
	union address address;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_ok(address_parse(cases[i].typed, &address));
		AUTO_FREE char *text = address_text(&address);

		assert_string_equal(text, cases[i].meant);
		assert_int_equal(address_is_loopback(&address), cases[i].loopback);
	}
}

static void anything_else_is_refused(void **state)
{
	static const char *const cases[] = { "",
					     "9770",
					     "::1",
					     "::1:80",
					     "[::1",
					     "[::1]80",
					     "[]:80",
					     "node1:80",
					     "127.0.0.1:",
					     "127.0.0.1:-1",
					     "127.0.0.1:65536",
					     "http://127.0.0.1:80" };
	union address address;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails(address_parse(cases[i], &address), "numeric address");
}

static void only_names_that_need_no_dns_are_local(void **state)
{
	assert_true(address_host_is_local("tally.localhost:80"));
	assert_true(address_host_is_local("[::1]"));
	assert_false(address_host_is_local(""));
	assert_false(address_host_is_local("notlocalhost"));
	assert_false(address_host_is_local("[::1].example"));
	assert_false(address_host_is_local("0.0.0.0:80"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_are_read_as_people_write_them),
		cmocka_unit_test(anything_else_is_refused),
		cmocka_unit_test(only_names_that_need_no_dns_are_local),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
