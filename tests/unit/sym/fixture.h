/* For tests that build programs and ask other tools about them. Each runs in a scratch folder, also its HOME.
 */
#pragma once

#include <sys/mman.h>

#include "base/file.h"
#include "base/text.h"
#include "sym/dso.h"
#include "tests/unit/unit.h"

struct fixture {
	char folder[32];
	struct dsos *dsos;
	struct intern strings;
};

/* A shell command's lines of output. The command must succeed. $PROGRAMS is the folder of sources. */
static inline PRINTF_LIKE(1, 2) strvec lines_of(const char *format, ...)
{
	AUTO_STRBUF struct strbuf command = { 0 }, output = { 0 };
	strvec lines = { 0 };

	STRBUF_ADD_VARARGS(&command, format);
	FILE *pipe = popen(command.text, "r"); // NOLINT(cert-env33-c)

	assert_true(file_read_fd(fileno(pipe), SIZE_MAX, &output));
	if (pclose(pipe))
		fail_msg("failed: %s", command.text);
	strvec_split(&lines, strbuf_text(&output), "\n");
	return lines;
}

#define run(...) strvec_free((strvec[]){ lines_of(__VA_ARGS__) })

static inline void need_command(const char *command)
{
	AUTO_STRVEC strvec found = lines_of("command -v %s || true", command);

	if (!found.count) {
		print_message("needs %s\n", command);
		skip();
	}
}

/* Starts over, as a later command would. */
static inline void fixture_restart(struct fixture *fixture, struct dsos_options options)
{
	dsos_free(fixture->dsos);
	fixture->dsos = dsos_new(&options);
}

/* Tests start in the repository's top folder. Go's cache stays outside the scratch folder. */
static inline int fixture_find_programs(void **state)
{
	AUTO_FREE char *programs = realpath("tests/programs", NULL);
	AUTO_FREE char *go_cache = mem_format("%s/.cache/go-build", getenv("HOME") ?: "/tmp");

	return !programs || setenv("PROGRAMS", programs, 1) || setenv("GOCACHE", go_cache, 0) ||
	       unsetenv("DEBUGINFOD_URLS");
}

static inline int fixture_set_up(void **state)
{
	struct fixture *fixture = *state = NEW(struct fixture);

	*fixture = (struct fixture){ .folder = "/tmp/tally-sym-XXXXXX",
				     .dsos = dsos_new(&(struct dsos_options){ 0 }) };
	return !mkdtemp(fixture->folder) || chdir(fixture->folder) || setenv("HOME", fixture->folder, 1);
}

static inline int fixture_tear_down(void **state)
{
	struct fixture *fixture = *state;

	dsos_free(fixture->dsos);
	intern_free(&fixture->strings);
	run("rm -rf %s", fixture->folder);
	free(fixture);
	return chdir("/");
}

#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_set_up, fixture_tear_down)

static inline void build_spinner(const char *output, const char *function, const char *flags)
{
	run("gcc -O2 -g -DWORK=%s $PROGRAMS/spin.c -o %s %s", function, output, flags);
}

/* Whatever is at the path, which may be relative to the scratch folder. */
static inline struct dso *find_by_path(struct fixture *fixture, const char *path)
{
	AUTO_FREE char *whole =
		path[0] == '/' ? mem_string(path) : mem_format("%s/%s", fixture->folder, path);

	return dsos_find(fixture->dsos, whole, &(struct build_id){ 0 });
}

static inline u64 offset_of(const char *path, u64 address)
{
	AUTO(elf_file_release) struct elf_file *file = elf_file_open(open(path, O_RDONLY));
	u64 offset = 0;

	assert_true(file && elf_file_offset_of(file, address, &offset));
	return offset;
}

static inline u64 address_by_nm(const char *path, const char *symbol)
{
	AUTO_STRVEC strvec found = lines_of("nm %s | grep ' %s$'", path, symbol);

	return strtoull(found.items[0], NULL, 16);
}

static inline u64 offset_by_nm(const char *path, const char *symbol)
{
	return offset_of(path, address_by_nm(path, symbol));
}

static inline struct place ask(struct fixture *fixture, struct dso *dso, struct place place)
{
	dso_name(dso, &place, 1, &fixture->strings);
	return place;
}

static inline const char *name_at(struct fixture *fixture, struct dso *dso, u64 offset)
{
	return ask(fixture, dso, (struct place){ .offset = offset }).name ?: "(none)";
}

static inline const char *name_in(struct fixture *fixture, const char *path, u64 offset)
{
	AUTO(dso_release) struct dso *dso = find_by_path(fixture, path);

	return name_at(fixture, dso, offset);
}
