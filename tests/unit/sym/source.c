/* Source lines and inlined frames, against addr2line. */
#include "sym/source.h"
#include "tests/unit/sym/fixture.h"

/* Every byte of `work`, as read from `path`; addr2line reads `spin`. */
static void assert_agrees(struct fixture *fixture, const char *path)
{
	AUTO(dso_release) struct dso *dso = find_by_path(fixture, path);
	AUTO(source_close) struct source *source = source_open(dso);
	AUTO_VEC source_frames frames = { 0 };
	AUTO_STRBUF struct strbuf ours = { 0 }, theirs = { 0 };
	const u64 address = address_by_nm("spin", "work"), offset = offset_of("spin", address);
	const u64 size = ask(fixture, dso, (struct place){ .offset = offset }).size;
	AUTO_STRVEC strvec lines = lines_of(
		"printf '%%x\\n' $(seq %llu %llu) | addr2line -fie spin | sed 's/ (disc.*//; s/:?$/:0/'",
		address, address + size - 1);

	assert_non_null(source);
	for (u64 i = 0; i < size; i++) {
		struct source_frame innermost;

		source_lookup(source, offset + i, &fixture->strings, &frames);
		assert_true(source_line(source, offset + i, &fixture->strings, &innermost));
		assert_int_equal(innermost.line, frames.items[0].line);
		vec_for_each(frame, &frames)
			strbuf_format(&ours, "%s\n%s:%u\n", frame->function, frame->file, frame->line);
	}
	vec_for_each(line, &lines)
		strbuf_format(&theirs, "%s\n", *line);
	assert_contains(strbuf_text(&ours), "inner_step");
	assert_string_equal(ours.text, theirs.text);
}

static void test_gcc(void **state)
{
	static const char *const ways[] = { "", "-gdwarf-4 -no-pie", "-gz" };

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		build_spinner("spin", "work", ways[i]);
		assert_agrees(*state, "spin");
	}
}

static void test_clang_and_relative_paths(void **state)
{
	run("mkdir src && cp $PROGRAMS/spin.c src && clang -O1 -gdwarf-4 -DWORK=work src/spin.c -o spin");
	assert_agrees(*state, "spin");
}

static void test_debug_file(void **state)
{
	struct fixture *fixture = *state;

	build_spinner("spin", "work", "");
	run("objcopy --only-keep-debug spin spin.debug && objcopy -S --add-gnu-debuglink=spin.debug spin "
	    "stripped");
	assert_agrees(fixture, "stripped");
	run("rm spin.debug");
	AUTO(dso_release) struct dso *dso = find_by_path(fixture, "stripped");

	assert_null(source_open(dso));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_gcc),
		FIXTURE_TEST(test_clang_and_relative_paths),
		FIXTURE_TEST(test_debug_file),
	};

	return cmocka_run_group_tests(tests, fixture_find_programs, NULL);
}
