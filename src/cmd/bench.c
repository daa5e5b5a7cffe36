#include "bench/bench.h"

#include <sys/mman.h>

#include "base/text.h"
#include "cli/subcommand.h"
#include "cmd/commands.h"

static const char *const formats[] = { "default", "simple", NULL };

#define OPTION_SETTINGS struct bench_settings

static const struct option common_options[] = {
	OPT_CHOICE('f', "format", format, "default|simple", formats,
		   "simple prints only the seconds of a sched benchmark"),
	OPT_INT('r', "repeat", repeat, "N", 1, "rounds of wake, wake-parallel and requeue (default 10)"),
	OPT_END,
};

static const struct option futex_options[] = {
	OPT_INT('t', "threads", threads, "N", 0, "use this many threads (default one a CPU)"),
	OPT_FLAG('S', "shared", shared, "use shared futexes, not private ones"),
	OPT_FLAG('s', "silent", silent, "print only the summary"),
	OPT_FLAG('m', "mlockall", lock_memory, "lock all memory"),
	OPT_END,
};

#define OPT_RUNTIME OPT_INT('r', "runtime", seconds, "SECONDS", 1, "run for this long (default 10)")

static const struct option hash_options[] = {
	OPT_ROWS(futex_options),
	OPT_RUNTIME,
	OPT_INT('f', "futexes", futexes, "N", 1, "give each thread this many futexes (default 1024)"),
	OPT_END,
};

static const struct option wake_options[] = {
	OPT_ROWS(futex_options),
	OPT_INT('w', "nwakes", at_once, "N", 1, "wake this many threads a call (default 1)"),
	OPT_END,
};

static const struct option wake_parallel_options[] = {
	OPT_ROWS(futex_options),
	OPT_INT('w', "nwakers", wakers, "N", 0, "wake from this many threads (default one for each sleeper)"),
	OPT_END,
};

static const struct option requeue_options[] = {
	OPT_ROWS(futex_options),
	OPT_INT('q', "nrequeue", at_once, "N", 1, "requeue this many threads a call (default 1)"),
	OPT_FLAG('B', "broadcast", broadcast, "requeue all threads in one call"),
	OPT_FLAG('p', "pi", priority_inheritance, "requeue to a futex with priority inheritance"),
	OPT_END,
};

static const struct option lock_pi_options[] = {
	OPT_ROWS(futex_options),
	OPT_RUNTIME,
	OPT_FLAG('M', "multi", futex_each, "give each thread its own futex"),
	OPT_END,
};

static const struct option pipe_options[] = {
	OPT_INT('l', "loop", loops, "N", 1, "take this many turns (default 1000000)"),
	OPT_FLAG('T', "threaded", use_threads, "use threads, not processes"),
	OPT_STRING('G', "cgroups", cgroups, "SEND,RECV", "put the two in these cgroups"),
	OPT_END,
};

static const struct option messaging_options[] = {
	OPT_INT('g', "group", groups, "N", 1, "run this many groups of 40 tasks (default 10)"),
	OPT_INT('l', "nr_loops", loops, "N", 1, "send this many messages to each receiver (default 100)"),
	OPT_FLAG('p', "pipe", use_pipes, "use pipes, not sockets"),
	OPT_FLAG('t', "thread", use_threads, "use threads, not processes"),
	OPT_END,
};

struct benchmark {
	struct command command;
	struct error *(*measure)(const struct bench_settings *settings);
};

#define BENCHMARK(words, rows, function, text)                                                        \
	&((const struct benchmark){ { .name = "bench " words, .summary = (text), .options = (rows) }, \
				    function })                                                       \
		 .command

static const struct command *const benchmarks[] = {
	BENCHMARK("sched messaging", messaging_options, bench_sched_messaging,
		  "groups of tasks that all send to each other"),
	BENCHMARK("sched pipe", pipe_options, bench_sched_pipe, "two tasks that take turns over pipes"),
	BENCHMARK("futex hash", hash_options, bench_futex_hash, "look-ups in the kernel's table of futexes"),
	BENCHMARK("futex wake", wake_options, bench_futex_wake, "waking blocked threads"),
	BENCHMARK("futex wake-parallel", wake_parallel_options, bench_futex_wake_parallel,
		  "waking them from several threads at once"),
	BENCHMARK("futex requeue", requeue_options, bench_futex_requeue,
		  "moving blocked threads to another futex"),
	BENCHMARK("futex lock-pi", lock_pi_options, bench_futex_lock_pi,
		  "taking a lock with priority inheritance"),
	NULL,
};

static struct error *run_benchmark(const struct command *command, struct invocation *call,
				   struct bench_settings settings)
{
	const char *collection = text_after(command->name, "bench "), *name = strchr(collection, ' ');

	TRY(options_parse_more(command, call, &settings));
	if (call->finished)
		return NULL;
	if (settings.lock_memory && mlockall(MCL_CURRENT | MCL_FUTURE))
		return error_remedy(error_system(errno, "cannot lock memory"), "Raise `ulimit -l`.");
	if (settings.format == BENCH_FORMAT_DEFAULT)
		printf("# Running '%.*s/%s' benchmark:\n", (int)(name - collection), collection, name + 1);
	fflush(stdout);
	return CONTAINER_OF(command, struct benchmark, command)->measure(&settings);
}

/* `all` or `COLLECTION all`: NULL for anything else, else how their names start. The caller frees it. */
static char *prefix_of_all(char **words)
{
	if (words[0] && text_equal(words[0], "all") && !words[1])
		return mem_string("bench ");
	if (words[0] && words[1] && text_equal(words[1], "all") && !words[2] &&
	    (text_equal(words[0], "sched") || text_equal(words[0], "futex")))
		return mem_format("bench %s ", words[0]);
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct bench_settings settings = { 0 };

	TRY(options_parse(&bench_command, call, &settings));
	if (call->finished)
		return NULL;
	AUTO_FREE char *prefix = prefix_of_all(call->words);

	if (!prefix) {
		const struct command *chosen = subcommand_take(&bench_command, call);

		return chosen ? run_benchmark(chosen, call, settings)
			      : subcommand_missing(&bench_command, call);
	}
	call->words[0] = NULL;
	for (const struct command *const *each = benchmarks; *each; each++) {
		if (text_after((*each)->name, prefix)) {
			TRY(run_benchmark(*each, call, settings));
			putchar('\n');
		}
	}
	return NULL;
}

const struct command bench_command = {
	.name = "bench",
	.summary = "time the kernel's scheduler and futexes",
	.operands = "COLLECTION BENCHMARK [OPTIONS] | [COLLECTION] all",
	.options = common_options,
	.subcommands = benchmarks,
	.runs_command = true,
	.run = run,
};
