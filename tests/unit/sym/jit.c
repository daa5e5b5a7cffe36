/* Perf maps and jitdumps, which the test writes as its own process's. */
#include "base/clock.h"
#include "sym/source.h"
#include "tests/unit/sym/fixture.h"

static void append_to_map(const char *text)
{
	AUTO_FREE char *path = mem_format("/tmp/perf-%d.map", getpid());
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);

	assert_true(file_write_all(fd, text, strlen(text)));
}

static int remove_map(void **state)
{
	run("rm -f /tmp/perf-%d.map", getpid());
	return fixture_tear_down(state);
}

static struct dso *new_jit(struct fixture *fixture)
{
	return dsos_new_jit(fixture->dsos, &(struct dso_mapping){ .pid = getpid(), .path = "//anon" });
}

static const char *name_during(struct fixture *fixture, struct dso *dso, u64 address, u64 first, u64 last)
{
	struct place place = ask(fixture, dso,
				 (struct place){ .offset = address, .first_time = first, .last_time = last });

	return place.ambiguous ? "(ambiguous)" : place.name ?: "(none)";
}

static void test_map_as_runtimes_write_it(void **state)
{
	append_to_map("\xef\xbb\xbf"
		      "1000 10 JS:*hot /app/a b.js:1:2\r\n"
		      "\nnot a line\n3000 zz bad\n4000 10\n"
		      "0x0000000000002000 0x0000000000000020 void Main.spin(int)\n"
		      "5A00\t10\t  last");
	AUTO(dso_release) struct dso *jit = new_jit(*state);

	assert_string_equal(name_at(*state, jit, 0x100f), "JS:*hot /app/a b.js:1:2");
	assert_string_equal(name_at(*state, jit, 0x1010), "(none)");
	assert_string_equal(name_at(*state, jit, 0x2000), "void Main.spin(int)");
	assert_string_equal(name_at(*state, jit, 0x3000), "(none)");
	assert_string_equal(name_at(*state, jit, 0x4000), "(none)");
	assert_string_equal(name_at(*state, jit, 0x5a00), "last");
}

static void test_map_written_late_in_blocks_then_removed(void **state)
{
	AUTO(dso_release) struct dso *jit = new_jit(*state);
	AUTO_FREE char *block = mem_format("%4083s\n1000 10 half", "");

	assert_string_equal(name_at(*state, jit, 0x1000), "(none)");
	append_to_map(block);
	assert_string_equal(name_at(*state, jit, 0x1000), "(none)");
	append_to_map("_and_rest\n");
	run("rm /tmp/perf-%d.map", getpid());
	assert_string_equal(name_at(*state, jit, 0x1000), "half_and_rest");
}

static void test_map_with_a_reused_address(void **state)
{
	append_to_map("1000 10 before_the_run\n1000 10 old\n");
	AUTO(dso_release) struct dso *jit = new_jit(*state);
	u64 early = clock_now();

	assert_string_equal(name_during(*state, jit, 0x1000, early, early), "old");
	append_to_map("ff0 40 new\n");
	u64 late = clock_now();

	assert_string_equal(name_during(*state, jit, 0x1000, late, late), "new");
	assert_string_equal(name_during(*state, jit, 0x1000, early, early), "old");
	assert_string_equal(name_during(*state, jit, 0x1000, early, late), "(ambiguous)");
}

static void test_an_earlier_processs_map_is_not_used(void **state)
{
	append_to_map("1000 10 stale\n");
	run("touch -d '1 hour ago' /tmp/perf-%d.map", getpid());
	AUTO(dso_release) struct dso *jit = new_jit(*state);

	assert_string_equal(name_at(*state, jit, 0x1000), "(none)");
	assert_contains(dso_jit_advice(jit), "perf-PID.map");
}

#define ADD_WORDS(out, ...) strbuf_add_bytes(out, (u64[]){ __VA_ARGS__ }, sizeof((u64[]){ __VA_ARGS__ }))

static void add_load(struct strbuf *dump, u64 time, u64 address, u64 index, const char *name)
{
	ADD_WORDS(dump, (56 + strlen(name) + 1 + 16) << 32, time, 0, address, address, 16, index);
	strbuf_add_bytes(dump, name, strlen(name) + 1);
	strbuf_repeat(dump, (char)index, 16);
}

/* `first` comes at time 100 and moves at 300; `second` takes its old place at 400. */
static struct strbuf make_dump(void)
{
	struct strbuf dump = { 0 };

	ADD_WORDS(&dump, 1ULL << 32 | 0x4A695444, 40, 0, 1, 0);
	ADD_WORDS(&dump, 2 | (32ULL + 16 + 10 + 16 + 2) << 32, 100, 0x1000, 2, 0x1000, 70);
	strbuf_add_bytes(&dump, "/src/a.js", 10);
	ADD_WORDS(&dump, 0x1008, 5);
	strbuf_add_bytes(&dump, "\xff", 2);
	add_load(&dump, 100, 0x1000, 1, "first");
	ADD_WORDS(&dump, 1 | 64ULL << 32, 300, 0, 0x2000, 0x1000, 0x2000, 16, 1);
	add_load(&dump, 400, 0x1000, 2, "second");
	return dump;
}

static struct dso *jit_with_dump(struct fixture *fixture, const struct strbuf *dump)
{
	AUTO_FREE char *path = mem_format("%s/jit-1.dump", fixture->folder);
	AUTO_CLOSE int fd = creat(path, 0600);
	struct dso *jit = new_jit(fixture);
	struct stat status;

	assert_true(dso_path_is_jitdump(path) && file_write_all(fd, dump->text, dump->length) &&
		    !fstat(fd, &status));
	dso_add_jitdump(jit,
			&(struct dso_mapping){
				.path = path, .device = status.st_dev, .inode = status.st_ino, .time = 1 });
	unlink(path);
	return jit;
}

static void test_jitdump_by_time(void **state)
{
	AUTO_STRBUF struct strbuf dump = make_dump();
	AUTO(dso_release) struct dso *jit = jit_with_dump(*state, &dump);

	assert_string_equal(name_during(*state, jit, 0x1004, 150, 250), "first");
	assert_string_equal(name_during(*state, jit, 0x2004, 350, 500), "first");
	assert_string_equal(name_during(*state, jit, 0x1004, 450, 500), "second");
	assert_string_equal(name_during(*state, jit, 0x1004, 150, 500), "(ambiguous)");
	assert_string_equal(name_during(*state, jit, 0x1010, 150, 250), "(none)");
}

static void test_jitdump_from_a_longer_boot(void **state)
{
	const u64 then = clock_now() + 1000 * NS_PER_SECOND;
	AUTO_STRBUF struct strbuf dump = make_dump();

	add_load(&dump, then, 0x3000, 3, "early");
	add_load(&dump, then + 200, 0x3000, 4, "late");
	fixture_restart(*state, (struct dsos_options){ .recorded = true });
	AUTO(dso_release) struct dso *jit = jit_with_dump(*state, &dump);

	assert_string_equal(name_during(*state, jit, 0x3000, then + 100, then + 100), "early");
	assert_string_equal(name_during(*state, jit, 0x3000, then + 300, then + 300), "late");
}

static void test_jitdump_code_and_lines_are_cached(void **state)
{
	struct fixture *fixture = *state;
	AUTO_STRBUF struct strbuf dump = make_dump();

	fixture_restart(fixture, (struct dsos_options){ .fill_cache = true });
	AUTO(dso_release) struct dso *jit = jit_with_dump(fixture, &dump);
	struct place place = ask(fixture, jit, (struct place){ .offset = 0x2009 });
	AUTO(dso_release) struct dso *later = dsos_find(fixture->dsos, place.object, &place.object_id);
	AUTO(source_close) struct source *source = source_open(later);
	AUTO_STRVEC strvec by_binutils =
		lines_of("addr2line -fpe .debug/.build-id/*/*/elf %llx", place.object_offset - 2);
	struct source_frame frame;

	assert_string_equal(name_at(fixture, later, place.object_offset), "first");
	assert_true(source && source_line(source, place.object_offset, &fixture->strings, &frame));
	assert_string_equal(frame.file, "/src/a.js");
	assert_int_equal(frame.line, 5);
	assert_string_equal(by_binutils.items[0], "first at /src/a.js:70");
	run("objdump -sj .text .debug/.build-id/*/*/elf | grep -q '01010101 01010101 01010101 01010101'");
}

/* Its header has the time of day, its lines are 64 bytes on, and `file` may be stray bytes. */
static struct strbuf make_v8_dump(const char file[static 8])
{
	struct strbuf dump = { 0 };

	ADD_WORDS(&dump, 1ULL << 32 | 0x4A695444, 40, 0xDEADBEEF, INT64_MAX, 0);
	ADD_WORDS(&dump, 2 | (32ULL + 2 * (16 + 8)) << 32, 100, 0x1000, 2);
	for (u64 line = 1; line <= 2; line++) {
		ADD_WORDS(&dump, 0x1000 + 64 + 4 * (line - 1), line);
		strbuf_add_bytes(&dump, file, 8);
	}
	add_load(&dump, 100, 0x1000, 1, "first");
	add_load(&dump, 400, 0x1000, 2, "second");
	return dump;
}

/* 0 if it has none. */
static int v8_line_at(struct fixture *fixture, const char *file, u64 address)
{
	AUTO_STRBUF struct strbuf dump = make_v8_dump(file);
	AUTO(dso_release) struct dso *jit = jit_with_dump(fixture, &dump);
	struct place place =
		ask(fixture, jit, (struct place){ .offset = address, .first_time = 150, .last_time = 250 });
	AUTO(dso_release) struct dso *later = dsos_find(fixture->dsos, place.object, &place.object_id);
	AUTO(source_close) struct source *source = source_open(later);
	struct source_frame frame;

	assert_string_equal(place.name ?: "(none)", "first");
	return source && source_line(source, place.object_offset, &fixture->strings, &frame) ? (int)frame.line
											     : 0;
}

static void test_jitdump_as_v8_writes_it(void **state)
{
	fixture_restart(*state, (struct dsos_options){ .fill_cache = true });
	assert_int_equal(v8_line_at(*state, "/app.js", 0x1003), 1);
	assert_int_equal(v8_line_at(*state, "/app.js", 0x1004), 2);
	assert_int_equal(v8_line_at(*state, "x\0\0\0\0\0\0", 0x1003), 0);
}

static void test_damaged_jitdumps(void **state)
{
	unsigned int seed = 1;

	fixture_restart(*state, (struct dsos_options){ .fill_cache = true });
	for (int round = 0; round < 500; round++) {
		AUTO_STRBUF struct strbuf dump = make_dump();

		for (int i = 0; i < 3; i++)
			dump.text[rand_r(&seed) % dump.length] = (char)rand_r(&seed);
		if (round % 4 == 0)
			strbuf_truncate(&dump, rand_r(&seed) % dump.length);
		AUTO(dso_release) struct dso *jit = jit_with_dump(*state, &dump);
		struct place place = ask(*state, jit, (struct place){ .offset = 0x2004 });

		assert_true(!place.name || place.offset - place.start < place.size);
	}
}

#define JIT_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_set_up, remove_map)

int main(void)
{
	const struct CMUnitTest tests[] = {
		JIT_TEST(test_map_as_runtimes_write_it),
		JIT_TEST(test_map_written_late_in_blocks_then_removed),
		JIT_TEST(test_map_with_a_reused_address),
		JIT_TEST(test_an_earlier_processs_map_is_not_used),
		JIT_TEST(test_jitdump_by_time),
		JIT_TEST(test_jitdump_from_a_longer_boot),
		JIT_TEST(test_jitdump_code_and_lines_are_cached),
		JIT_TEST(test_jitdump_as_v8_writes_it),
		JIT_TEST(test_damaged_jitdumps),
	};

	return cmocka_run_group_tests(tests, fixture_find_programs, NULL);
}
