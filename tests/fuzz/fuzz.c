#include "tests/fuzz/fuzz.h"

#include "base/file.h"
#include "base/intern.h"
#include "base/log.h"
#include "cmd/commands.h"

const struct fuzz_target fuzz_targets[] = {
	{ "events", fuzz_events },     { "metrics", fuzz_metrics },
	{ "config", fuzz_config },     { "control", fuzz_control },
	{ "perfdata", fuzz_perfdata }, { "pprof", fuzz_pprof },
	{ "spe", fuzz_spe },	       { "jitdump", fuzz_jitdump },
	{ "perf_map", fuzz_perf_map }, { "elf", fuzz_elf },
	{ "dwarf", fuzz_dwarf },       { "pclntab", fuzz_pclntab },
	{ "cfi", fuzz_cfi },	       { "request", fuzz_request },
	{ "history", fuzz_history },   { 0 },
};

/* libtraceevent leaks a few bytes of a format that it rejects. NOLINTNEXTLINE(bugprone-reserved-identifier)
 */
const char *__lsan_default_suppressions(void)
{
	return "leak:tep_parse_format";
}

void fuzz_enter(const char *folder)
{
	/* An input names files and build-ids, which must lead neither to this machine's nor to a server. */
	static const char *const settings[][2] = {
		{ "SYSFS_PATH", "sys" },
		{ "TRACEFS_PATH", "tracing" },
		{ "PERF_CPUID", "GenuineIntel-6-97-2" },
		{ "PERF_BUILDID_DIR", "cache" },
		{ "PERF_CONFIG", "/dev/null" },
		{ "DEBUGINFOD_URLS", "" },
	};
	static const char script[] = "set -e; for kind in server spe alder-lake; do tests/e2e/make-machine "
				     "$kind \"$FOLDER\"; done; "
				     "cp tests/fuzz/corpus/perfdata/jit-pipe \"$FOLDER\"; ln -s " FUZZ_FILE
				     " \"$FOLDER/jit-1.dump\"";

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		setenv(settings[i][0], settings[i][1], 1);
	setenv("FOLDER", folder, 1);
	/* NOLINTNEXTLINE(cert-env33-c): a fixed command */
	if (system(script) || chdir(folder))
		abort();
}

void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t size, bool is_thorough)
{
	AUTO_FREE char *copy = mem_alloc(size + 1, 1);
	AUTO_CLOSE int fd = open(FUZZ_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (!file_write_all(fd, bytes, size) || ftruncate(fd, (off_t)size))
		abort();
	if (size)
		memcpy(copy, bytes, size);
	target->run(&(struct fuzz_input){ copy, size, fd, is_thorough });
}

bool fuzz_tries(const struct fuzz_input *input, size_t way, size_t count)
{
	return input->is_thorough || hash_bytes(input->bytes, input->size) % count == way;
}

bool fuzz_accepts(struct error *err)
{
	bool is_accepted = !err;

	assert(is_accepted || err->message[0]);
	error_free(err);
	return is_accepted;
}

int fuzz_pipe(const struct fuzz_input *input)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) || fcntl(ends[1], F_SETPIPE_SZ, (int)input->size + 1) < 0 ||
	    !file_write_all(ends[1], input->bytes, input->size))
		abort();
	close(ends[1]);
	return ends[0];
}

void fuzz_command(const char *line)
{
	AUTO_STRVEC strvec words = { 0 };
	const struct command *command;

	strvec_split(&words, line, " ");
	/* The words are rearranged, and end with NULL. */
	AUTO_FREE char **argv = NEW_ARRAY(char *, words.count + 1);
	struct invocation call = { .argv = argv, .words = argv + 1, .no_pager = true };

	memcpy(argv, words.items, words.count * sizeof(char *));
	if (!fuzz_accepts(commands_find(argv[0], &command)))
		abort();
	fuzz_accepts(command->run(&call));
	strvec_free(&call.configured);
	strvec_free(&call.passed);
	log_level = LOG_NOTE;
}
