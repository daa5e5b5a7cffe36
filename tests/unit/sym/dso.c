/* Which file a mapping leads to, how long it is held, and the build-id cache. */
#include <sys/auxv.h>

#include "base/clock.h"
#include "sym/cache.h"
#include "sym/root.h"
#include "tests/unit/sym/fixture.h"

#define NO_ID "-Wl,--build-id=none"

/* As a record would describe it, for a process that has gone. */
static struct dso_mapping mapping_of(struct fixture *fixture, const char *name)
{
	AUTO_FREE char *path = mem_format("%s/%s", fixture->folder, name);
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return (struct dso_mapping){ .path = intern_text(&fixture->strings,
							 intern_string(&fixture->strings, path)),
				     .device = status.st_dev,
				     .inode = status.st_ino,
				     .time = clock_now() };
}

static const char *name_mapped(struct fixture *fixture, const struct dso_mapping *mapping, u64 offset)
{
	AUTO(dso_release) struct dso *dso = dsos_open(fixture->dsos, mapping);

	return name_at(fixture, dso, offset);
}

static size_t open_descriptors(void)
{
	AUTO_STRVEC strvec names = { 0 };

	assert_true(file_list(&names, "/proc/self/fd"));
	return names.count;
}

static void test_copies_share_a_dso(void **state)
{
	struct fixture *fixture = *state;

	build_spinner("spin", "work", "");
	run("cp spin copy");
	const struct dso_mapping original = mapping_of(fixture, "spin"), copy = mapping_of(fixture, "copy");
	AUTO(dso_release) struct dso *first = dsos_open(fixture->dsos, &original);
	AUTO(dso_release) struct dso *second = dsos_open(fixture->dsos, &copy);
	AUTO_STRVEC strvec id = lines_of("readelf -n spin | sed -n 's/.*Build ID: //p'");

	assert_ptr_equal(first, second);
	assert_string_equal(build_id_format(dso_id(first)).text, id.items[0]);
}

static void test_a_file_out_of_reach_is_named_by_a_later_copy(void **state)
{
	struct fixture *fixture = *state;

	build_spinner("spin", "work", "-Wl,--build-id=0x1234");
	const struct dso_mapping in_jail = { .path = "/no/such/spin", .build_id = build_id_parse("1234") };
	const struct dso_mapping later = mapping_of(fixture, "spin");
	AUTO(dso_release) struct dso *first = dsos_open(fixture->dsos, &in_jail);

	assert_null(dso_elf(first));
	AUTO(dso_release) struct dso *second = dsos_open(fixture->dsos, &later);

	assert_string_equal(name_at(fixture, first, offset_by_nm("spin", "work")), "work");
}

/* As GNU ld makes them when only a function's name differs. */
static void test_one_build_id_with_two_sets_of_names(void **state)
{
	static const char *const names[] = { "work_a", "work_b" };
	struct fixture *fixture = *state;
	struct dso *held[2];

	fixture_restart(fixture, (struct dsos_options){ .fill_cache = true });
	AUTO(root_release) struct root *root = dsos_root(fixture->dsos, getpid());

	for (size_t i = 0; i < 2; i++) {
		build_spinner("spin", names[i], "-g0 -Wl,--build-id=0x1234");
		struct dso_mapping mapping = mapping_of(fixture, "spin");

		mapping.build_id = build_id_parse("1234");
		mapping.root = root;
		mapping.time += NS_PER_SECOND; /* so that the file's age is no reason to look at it again */
		held[i] = dsos_open(fixture->dsos, &mapping);
	}
	u64 offset = offset_by_nm("spin", "work_b");

	for (size_t round = 0; round < 4; round++)
		assert_string_equal(name_at(fixture, held[round % 2], offset), names[round % 2]);
	dso_release(held[0]);
	dso_release(held[1]);
}

static void test_a_replaced_file_gives_no_names(void **state)
{
	static const char *const ways[] = { "mv new spin", "cp new spin", "rm spin && cp new spin" };

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		build_spinner("spin", "old_work", NO_ID);
		const struct dso_mapping mapping = mapping_of(*state, "spin");
		u64 offset = offset_by_nm("spin", "old_work");

		assert_string_equal(name_mapped(*state, &mapping, offset), "old_work");
		build_spinner("new", "new_work", NO_ID);
		run("%s", ways[i]);
		assert_string_equal(name_mapped(*state, &mapping, offset), "(none)");
	}
}

static void test_a_file_rewritten_or_cut_while_held_gives_no_names(void **state)
{
	static const char *const ways[] = { "cp new spin", "truncate -s 5000 spin" };
	struct fixture *fixture = *state;

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		build_spinner("spin", "old_work", "");
		build_spinner("new", "new_work", "");
		const struct dso_mapping mapping = mapping_of(fixture, "spin");
		AUTO(dso_release) struct dso *dso = dsos_open(fixture->dsos, &mapping);

		run("%s", ways[i]);
		assert_string_equal(name_at(fixture, dso, offset_by_nm("new", "new_work")), "(none)");
	}
}

static void test_open_files_are_bounded_and_let_go(void **state)
{
	struct fixture *fixture = *state;
	struct dso *held[20];

	fixture_restart(fixture, (struct dsos_options){ .open_limit = 3 });
	build_spinner("spin", "work", NO_ID);
	run("for i in $(seq 0 19); do cp spin $i; done");
	size_t before = open_descriptors();
	u64 offset = offset_by_nm("spin", "work");

	for (size_t i = 0; i < ARRAY_SIZE(held); i++) {
		AUTO_FREE char *name = mem_format("%zu", i);
		const struct dso_mapping mapping = mapping_of(fixture, name);

		held[i] = dsos_open(fixture->dsos, &mapping);
		/* The oldest, but one that could not be opened again. */
		unlink("0");
	}
	assert_int_equal(open_descriptors(), before + 3);
	for (size_t i = 0; i < ARRAY_SIZE(held); i++) {
		assert_string_equal(name_at(fixture, held[i], offset), "work");
		dso_release(held[i]);
	}
	assert_int_equal(open_descriptors(), before);
}

static void test_only_what_will_be_lost_is_cached(void **state)
{
	static const char *const ways[] = { "", NO_ID };
	struct fixture *fixture = *state;

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		fixture_restart(fixture, (struct dsos_options){ .fill_cache = true });
		build_spinner("spin", "work", ways[i]);
		const struct dso_mapping mapping = mapping_of(fixture, "spin");
		struct dso *dso = dsos_open(fixture->dsos, &mapping);
		const struct build_id id = *dso_id(dso);
		const struct build_id_text hex = build_id_format(&id);
		u64 offset = offset_by_nm("spin", "work");

		assert_string_equal(name_at(fixture, dso, offset), "work");
		run("test ! -e .debug && cp spin copy && rm spin");
		assert_string_equal(name_at(fixture, dso, offset), "work");
		run("cmp copy .debug/.build-id/%.2s/%s/elf", hex.text, hex.text + 2);
		dso_release(dso);

		dso = dsos_find(fixture->dsos, mapping.path, &id);
		assert_string_equal(name_at(fixture, dso, offset), "work");
		dso_release(dso);
		run("rm -r .debug");
	}
}

static void store_numbered(struct cache *cache, u8 number)
{
	AUTO(elf_file_release) struct elf_file *file = elf_file_open(open("spin", O_RDONLY));

	cache_store(cache, &(struct build_id){ .bytes = { number, 1 }, .size = 2 }, "elf", file);
}

static void test_the_cache_is_bounded_and_spares_perfs_entries(void **state)
{
	struct cache cache = { .limit = 1 << 20 };

	build_spinner("spin", "work", "");
	run("truncate -s 200K spin && mkdir -p .debug/bin/ls/ff01 .debug/.build-id/ff && "
	    "truncate -s 2M .debug/bin/ls/ff01/elf && ln -s ../../bin/ls/ff01 .debug/.build-id/ff/01");
	for (u8 number = 1; number <= 0x20; number++)
		store_numbered(&cache, number);
	run("test $(cat .debug/?tally?/*/* | wc -c) -le %llu", cache.limit);
	run("test -f .debug/.build-id/20/01/elf && test -f .debug/.build-id/ff/01/elf");
	run("test -z \"$(find .debug -xtype l)\"");
}

static void test_the_cache_writes_through_no_symlink(void **state)
{
	struct cache cache = { .limit = 1 << 20 };

	build_spinner("spin", "work", "");
	run("mkdir -p elsewhere .debug/[tally] .debug/.build-id && ln -s ../../elsewhere .debug/[tally]/0101 "
	    "&& "
	    "ln -s ../../elsewhere .debug/.build-id/02");
	store_numbered(&cache, 1);
	store_numbered(&cache, 2);
	run("rmdir elsewhere");
}

static void test_vdso(void **state)
{
	struct fixture *fixture = *state;
	const u64 start = getauxval(AT_SYSINFO_EHDR);
	AUTO(dso_release)
	struct dso *dso = dsos_open(fixture->dsos, &(struct dso_mapping){ .path = "[vdso]", .start = start });
	AUTO(dso_release)
	struct dso *of_32_bits =
		dsos_open(fixture->dsos, &(struct dso_mapping){ .path = "[vdso]", .start = 0xf7f00000 });
	AUTO(elf_file_release) struct elf_file *file = dso_elf(dso);
	AUTO_STRVEC strvec found =
		lines_of("nm -D /proc/%d/fd/%d | grep ' __.*_clock_getres'", getpid(), file->fd);
	u64 offset = strtoull(found.items[0], NULL, 16);

	assert_contains(name_at(fixture, dso, offset), "clock_getres");
	assert_string_equal(name_at(fixture, of_32_bits, offset), "(none)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_copies_share_a_dso),
		FIXTURE_TEST(test_a_file_out_of_reach_is_named_by_a_later_copy),
		FIXTURE_TEST(test_one_build_id_with_two_sets_of_names),
		FIXTURE_TEST(test_a_replaced_file_gives_no_names),
		FIXTURE_TEST(test_a_file_rewritten_or_cut_while_held_gives_no_names),
		FIXTURE_TEST(test_open_files_are_bounded_and_let_go),
		FIXTURE_TEST(test_only_what_will_be_lost_is_cached),
		FIXTURE_TEST(test_the_cache_is_bounded_and_spares_perfs_entries),
		FIXTURE_TEST(test_the_cache_writes_through_no_symlink),
		FIXTURE_TEST(test_vdso),
	};

	return cmocka_run_group_tests(tests, fixture_find_programs, NULL);
}
