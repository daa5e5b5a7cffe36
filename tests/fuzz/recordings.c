/* Targets for recordings. Those for whole files run tally's own commands, so they reach what is printed. */
#include "out/script.h"
#include "records/spe.h"
#include "store/load.h"
#include "store/perfdata_topology.h"
#include "store/pprof.h"
#include "sym/x86_length.h"
#include "tests/fuzz/fuzz.h"

#define FROM_INPUT " -i " FUZZ_FILE
#define NAMED_HERE FROM_INPUT " --symfs . --kallsyms /dev/null"

static void run_commands(const struct fuzz_input *input, const char *const *lines, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (fuzz_tries(input, i, count))
			fuzz_command(lines[i]);
}

static void script_from_pipe(const struct fuzz_input *input)
{
	AUTO_CLOSE int fd = fuzz_pipe(input);
	AUTO_FREE char *path = mem_format("/proc/self/fd/%d", fd);
	AUTO_VALUE(stored_free) struct stored stored = { 0 };
	struct script_style style = { .replay = { .symfs = ".", .kallsyms = "/dev/null" } };

	if (fuzz_accepts(load_stored(path, true, &stored)) && stored.stream)
		fuzz_accepts(script_write_stream(stored.stream, &style, stdout));
}

/* `stat report` reads the topology only of counts by CPU, and `script` takes counts only without --symfs. */
static void read_counts_and_places(void)
{
	AUTO_VALUE(stored_free) struct stored stored = { 0 };
	struct cpu_place places[2];
	struct cpuset cpus;

	if (!fuzz_accepts(load_stored(FUZZ_FILE, true, &stored)) || !stored.stream ||
	    !fuzz_accepts(cpuset_parse("0-1", &cpus)))
		return;
	for (enum place_kind kind = PLACE_CORE; kind <= PLACE_NODE; kind++)
		fuzz_accepts(perfdata_places(&stored.stream->header, &cpus, kind, 0, places));
	if (stored.stream->header.features[FEATURE_STAT].text)
		fuzz_accepts(script_write_counts(stored.stream, stdout));
}

void fuzz_perfdata(const struct fuzz_input *input)
{
	static const char *const lines[] = {
		"report --header" NAMED_HERE,
		"report --no-children --sort time,cpu,cgroup,pid,dso,sym,trace" NAMED_HERE,
		"report --sort n,s" NAMED_HERE,
		"report --mem-mode" NAMED_HERE,
		"report --format pprof" NAMED_HERE,
		"report -D" FROM_INPUT,
		"report --stats" FROM_INPUT,
		"script -F +pid,+addr,+cgroup,+weight --show-task-events --show-mmap-events "
		"--show-switch-events "
		"--show-namespace-events --show-cgroup-events --show-lost-events --show-bpf-events "
		"--show-text-poke-events --show-round-events" NAMED_HERE,
		"script --json" NAMED_HERE,
		"script -F +brstack --time 0%-90% --deltatime" NAMED_HERE,
		"script -F ip,sym,symoff,srcline" NAMED_HERE,
		"evlist -v" FROM_INPUT,
		"stat report -o /dev/null" FROM_INPUT,
		"stat report --per-core -x, -o /dev/null" FROM_INPUT,
		"inject -b --symfs . -o output" FROM_INPUT,
	};

	run_commands(input, lines, ARRAY_SIZE(lines));
	if (fuzz_tries(input, 0, 7))
		script_from_pipe(input);
	if (fuzz_tries(input, 1, 7))
		read_counts_and_places();
}

/* What tally has read and written, it must be able to read again. */
static void write_and_read_back(const struct profile *profile)
{
	AUTO_STRBUF struct strbuf bytes = { 0 };
	AUTO(profile_free) struct profile *again = NULL;

	pprof_encode(profile, PPROF_QUICK, &bytes);
	bool is_readable = fuzz_accepts(pprof_decode(bytes.text, bytes.length, &again));

	assert(is_readable);
}

void fuzz_pprof(const struct fuzz_input *input)
{
	static const char *const lines[] = {
		"report --header" NAMED_HERE,
		"report -n -g fractal,0,callee --sort cgroup,pid,dso,sym,srcline" NAMED_HERE,
		"report --mem-mode -t," NAMED_HERE,
		"report --format folded" NAMED_HERE,
		"report --format json" NAMED_HERE,
		"report --format html" NAMED_HERE,
		"report --stats" FROM_INPUT,
		"script" NAMED_HERE,
		"script --json" NAMED_HERE,
		"diff " FUZZ_FILE " " FUZZ_FILE,
		"evlist -v" FROM_INPUT,
		"kvm stat report" FROM_INPUT,
	};
	AUTO(profile_free) struct profile *profile = NULL;

	if (!fuzz_accepts(pprof_decode(input->bytes, input->size, &profile)))
		return;
	if (fuzz_tries(input, 0, 7))
		write_and_read_back(profile);
	run_commands(input, lines, ARRAY_SIZE(lines));
}

/* A sum over the records, when the trace comes in two pieces. */
static u64 decode_spe(const u8 *bytes, size_t size, size_t cut)
{
	const u64 neoverse_n1 = 0x410fd0c0;
	struct spe_decoder decoder = { 0 };
	struct cursor in = cursor_over(bytes, cut);
	struct spe_record record;
	u64 sum = 0;

	for (int piece = 0; piece < 2; piece++, in.size = size)
		while (spe_decode(&decoder, &in, &record))
			sum = sum * 31 + record.pc + record.address + record.timestamp + spe_simd(&record) +
			      spe_data_source(&record, 0) + spe_data_source(&record, neoverse_n1);
	return sum + decoder.damaged;
}

/* The same bytes go to the other decoder of raw bytes, for x86 instructions. */
void fuzz_spe(const struct fuzz_input *input)
{
	/* Without the NUL after them, which would hide a read past the end. */
	AUTO_FREE u8 *bytes = mem_copy(input->bytes, input->size);
	size_t size = input->size;

	assert(decode_spe(bytes, size, size) == decode_spe(bytes, size, size / 2));
	for (size_t at = 0; at < size; at++)
		assert(x86_length(bytes + at, size - at) <= size - at);
}
