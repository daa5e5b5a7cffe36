/* A temporary folder of made-up files, as a test's setup and teardown. */
#pragma once

#include <ftw.h>
#include <sys/stat.h>

#include "base/file.h"
#include "tests/unit/unit.h"

/* The test's state is the folder, which stands in for both sysfs and the host's root. */
static inline int make_root(void **state)
{
	char *root = *state = mem_string("/tmp/tally-test-XXXXXX");

	return !mkdtemp(root) || setenv("SYSFS_PATH", root, 1) || setenv("TALLY_HOST_ROOT", root, 1);
}

static inline int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static inline int remove_root(void **state)
{
	AUTO_FREE char *root = *state;

	return unsetenv("SYSFS_PATH") || nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

#define test_in_root(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

/* Writes a file below the root, with the folders above it. */
static inline PRINTF_LIKE(2, 3) void put(const char *text, const char *path_format, ...)
{
	AUTO_STRBUF struct strbuf path = { 0 };

	strbuf_format(&path, "%s/", sysfs_root());
	STRBUF_ADD_VARARGS(&path, path_format);
	for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path.text, 0700);
	}
	AUTO_CLOSE int fd = open(path.text, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	assert_true(file_write_all(fd, text, strlen(text)));
}
