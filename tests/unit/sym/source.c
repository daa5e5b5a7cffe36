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
	static const char *const ways[] = { "", "-gdwarf-4 -no-pie", "-gz", "-gz=zlib-gnu",
					    "-Wl,--compress-debug-sections=zstd" };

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

/* Prelinking moves a file after its debug file was split off. */
static void test_moved_file(void **state)
{
	build_spinner("spin.debug", "work", "-no-pie -Wl,--build-id=0x1234");
	build_spinner("spin", "work", "-no-pie -Wl,--build-id=0x1234,-Ttext-segment=0x3000000");
	run("objcopy -S --add-gnu-debuglink=spin.debug spin stripped");
	assert_agrees(*state, "stripped");
	assert_string_equal(name_in(*state, "stripped", offset_by_nm("spin", "work")), "work");
}

static void test_dwarf_in_other_files(void **state)
{
	need_command("dwz");
	build_spinner("spin", "work", "");
	build_spinner("split", "work", "-gsplit-dwarf");
	assert_agrees(*state, "split");
	run("cp spin one && cp spin two && dwz -m $PWD/shared one two");
	assert_agrees(*state, "one");
}

/* Else a file could show the check of its sizes other sections than libelf will inflate. */
static void test_section_headers_have_the_size_that_libelf_assumes(void **state)
{
	build_spinner("spin", "work", "");
	run("cp spin odd && printf '\\200' | dd of=odd bs=1 seek=%zu conv=notrunc status=none",
	    offsetof(Elf64_Ehdr, e_shentsize));
	assert_agrees(*state, "odd");
}

static void test_kernel_offsets_count_from_its_text(void **state)
{
	struct fixture *fixture = *state;
	const struct build_id id = build_id_parse("abcd");
	AUTO_VEC source_frames frames = { 0 };

	build_spinner("spin", "work", "-no-pie -Wl,--build-id=0xabcd");
	run("install -D spin usr/lib/debug/.build-id/ab/cd.debug");
	fixture_restart(fixture, (struct dsos_options){ .symfs = "." });
	AUTO_STRVEC strvec text = lines_of("objdump -h spin | awk '$2 == \".text\" { print $4 }'");
	AUTO(dso_release) struct dso *kernel = dsos_find(fixture->dsos, "[kernel.kallsyms]", &id);
	AUTO(source_close) struct source *source = source_open(kernel);

	assert_non_null(source);
	source_lookup(source, address_by_nm("spin", "work") - strtoull(text.items[0], NULL, 16),
		      &fixture->strings, &frames);
	assert_string_equal(vec_last(&frames).function, "work");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_gcc),
		FIXTURE_TEST(test_clang_and_relative_paths),
		FIXTURE_TEST(test_debug_file),
		FIXTURE_TEST(test_moved_file),
		FIXTURE_TEST(test_dwarf_in_other_files),
		FIXTURE_TEST(test_section_headers_have_the_size_that_libelf_assumes),
		FIXTURE_TEST(test_kernel_offsets_count_from_its_text),
	};

	return cmocka_run_group_tests(tests, fixture_find_programs, NULL);
}
