#include "tests/unit/unit.h"

#include <sys/stat.h>

#include "base/file.h"

static void a_root_holds_in_links_and_opens_only_regular_files(void **state)
{
	static const char *const names[] = { "file", "absolute", "upward", "outside", "fifo" };
	char folder[] = "/tmp/tally-root-XXXXXX";
	AUTO_CLOSE int root = open(mkdtemp(folder), O_PATH);
	AUTO_CLOSE int file = openat(root, "file", O_CREAT | O_WRONLY, 0600);

	assert_true(file_write_all(file, "42 kB\n", 6));
	assert_false(symlinkat("/file", root, "absolute") || symlinkat("../../file", root, "upward") ||
		     symlinkat("/proc/version", root, "outside") || mkfifoat(root, "fifo", 0600));
	assert_int_equal(file_read_number(-1, "%s/file", folder), 42);
	assert_int_equal(file_read_number(-1, "%s/absent", folder), -1);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_CLOSE int fd = file_open_in_root(root, names[i]);

		assert_int_equal(fd >= 0, i < 3);
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		unlinkat(root, names[i], 0);
	assert_int_equal(rmdir(folder), 0);
}

static void an_endless_file_stops_at_the_limit(void **state)
{
	AUTO_CLOSE int fd = open("/dev/zero", O_RDONLY);
	AUTO_STRBUF struct strbuf text = { 0 };

	assert_false(file_read_fd(fd, 100000, &text));
	assert_int_equal(errno, EFBIG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_root_holds_in_links_and_opens_only_regular_files),
		cmocka_unit_test(an_endless_file_stops_at_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
