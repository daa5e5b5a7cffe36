#include "model/lasting_name.h"

#include "tests/unit/unit.h"

static void expect_function(const char *name, const char *file, const char *expected)
{
	AUTO_STRBUF struct strbuf out = {};

	lasting_function_name(&out, name, file);
	assert_string_equal(out.text, expected);
}

static void cuts_what_changes_between_runs(void **state)
{
	static const char *const cases[][2] = {
		{ "JS:*parse /app/x.js:10:3", "parse /app/x.js" },
		{ "JS:~parse /app/x.js:12:3", "parse /app/x.js" },
		{ "JS:^parse /app/x.js:12:3", "parse /app/x.js" },
		{ "LazyCompile:*parse /app/x.js:10", "parse /app/x.js" },
		{ "JS:~ /app/x.js:1:1", " /app/x.js:1:1" },
		{ "JS:wasm-function[3]-3-liftoff", "wasm-function[3]-3" },
		{ "void App$$Lambda$14/0x0000000800c03000.run()", "void App$$Lambda.run()" },
		{ "void App$$Lambda/0x00007f1c2c003000.run()", "void App$$Lambda.run()" },
		{ "int LambdaForm$MH/0x0000000800c0c400.invoke(int)", "int LambdaForm$MH.invoke(int)" },
		{ "void [app] App::Run()[OptimizedTier1]", "void [app] App::Run()" },
		{ "void [app] App::Run()[QuickJitted]", "void [app] App::Run()" },
		{ "bpf_prog_6deef7357e7b4530_count", "bpf_prog_count" },
		{ "app::main::h0123456789abcdef", "app::main" },
		{ "app::main::h0123456789abcdef.llvm.9912", "app::main" },
		{ "copy.constprop.0.isra.0", "copy" },
		{ "copy.part.3.cold", "copy" },
		{ "copy.cold", "copy" },
		{ "Tree::walk(int) [clone .isra.0] [clone .cold]", "Tree::walk(int)" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect_function(cases[i][0], "app", cases[i][1]);
}

static void keeps_names_that_only_look_alike(void **state)
{
	static const char *const names[] = {
		"Function::call",
		"JS::Evaluate",
		"mime.part.Read",
		"main.main.func1",
		"bpf_prog_load",
		"app::handle",
		"sha256",
		".cold",
		"JS:",
		"py::run:/app/x.py",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		expect_function(names[i], "app", names[i]);
}

static void unnamed_code_is_known_by_its_file(void **state)
{
	expect_function("", "libz.so.1.2.13", "[libz.so]");
	expect_function("", "redis-server", "[redis-server]");
	expect_function("", "[unknown]", "[unknown]");
}

static void containers_lose_their_pod_and_id(void **state)
{
	static const char *const cases[][2] = {
		{ "web", "web" },
		{ "", "" },
		{ "prod/shop-7d9f8c6b5-x2x4z/web", "prod/web" },
		{ "0123456789ab", "[unnamed container]" },
		{ "cafe", "cafe" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_STRBUF struct strbuf out = {};

		lasting_container_name(&out, cases[i][0]);
		assert_string_equal(strbuf_text(&out), cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cuts_what_changes_between_runs),
		cmocka_unit_test(keeps_names_that_only_look_alike),
		cmocka_unit_test(unnamed_code_is_known_by_its_file),
		cmocka_unit_test(containers_lose_their_pod_and_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
