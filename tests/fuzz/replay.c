/* Runs each fuzz target on its corpus, as one test. It needs no libFuzzer, so it is built as a unit test is.
 */
#include "base/file.h"
#include "base/log.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/unit.h"

static char folder[] = "/tmp/tally-replay-XXXXXX";
static char *corpus;

static bool enter(void)
{
	corpus = realpath("tests/fuzz/corpus", NULL);
	if (!corpus || !mkdtemp(folder))
		return false;
	fuzz_enter(folder);
	return true;
}

static int leave(void **state)
{
	free(corpus);
	return system("rm -r \"$FOLDER\""); /* NOLINT(cert-env33-c): a fixed command */
}

/* By changing the streams and not their descriptors, a sanitizer's report still gets out. */
static void run_silently(const struct fuzz_target *target, const struct strbuf *input)
{
	AUTO_FCLOSE FILE *nowhere = fopen("/dev/null", "we");
	FILE *out = stdout, *errors = stderr;

	stdout = stderr = nowhere;
	fuzz_run(target, input->text, input->length, true);
	stdout = out;
	stderr = errors;
}

static void replay(void **state)
{
	const struct fuzz_target *target = *state;
	AUTO_STRVEC strvec names = { 0 };

	assert_true(file_list(&names, "%s/%s", corpus, target->name) && names.count);
	vec_for_each(name, &names) {
		AUTO_FREE char *path = mem_format("%s/%s/%s", corpus, target->name, *name);
		AUTO_CLOSE int fd = file_open_regular(path);
		AUTO_STRBUF struct strbuf input = { 0 };

		assert_true(file_read_fd(fd, SIZE_MAX, &input));
		run_silently(target, &input);
	}
}

int main(void)
{
	AUTO_VEC VEC(struct CMUnitTest) tests = { 0 };

	for (const struct fuzz_target *target = fuzz_targets; target->name; target++)
		vec_push(&tests,
			 (struct CMUnitTest){ target->name, replay, .initial_state = (void *)target });
	if (!enter())
		return 1;
	return _cmocka_run_group_tests("replay", tests.items, tests.count, NULL, leave);
}
