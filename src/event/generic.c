#include "event/generic.h"

#include "base/text.h"

#define HARDWARE(name, other_name, id)                                                          \
	{                                                                                       \
		name, other_name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, "PERF_COUNT_HW_" #id, \
			EVENT_TOOL_NONE                                                         \
	}
#define SOFTWARE(name, other_name, id)                                                          \
	{                                                                                       \
		name, other_name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, "PERF_COUNT_SW_" #id, \
			EVENT_TOOL_NONE                                                         \
	}

const struct generic_event generic_events[] = {
	HARDWARE("branch-instructions", "branches", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-misses", NULL, BRANCH_MISSES),
	HARDWARE("bus-cycles", NULL, BUS_CYCLES),
	HARDWARE("cache-misses", NULL, CACHE_MISSES),
	HARDWARE("cache-references", NULL, CACHE_REFERENCES),
	HARDWARE("cpu-cycles", "cycles", CPU_CYCLES),
	HARDWARE("instructions", NULL, INSTRUCTIONS),
	HARDWARE("ref-cycles", NULL, REF_CPU_CYCLES),
	HARDWARE("stalled-cycles-backend", "idle-cycles-backend", STALLED_CYCLES_BACKEND),
	HARDWARE("stalled-cycles-frontend", "idle-cycles-frontend", STALLED_CYCLES_FRONTEND),
	SOFTWARE("alignment-faults", NULL, ALIGNMENT_FAULTS),
	SOFTWARE("bpf-output", NULL, BPF_OUTPUT),
	SOFTWARE("cgroup-switches", NULL, CGROUP_SWITCHES),
	SOFTWARE("context-switches", "cs", CONTEXT_SWITCHES),
	SOFTWARE("cpu-clock", NULL, CPU_CLOCK),
	SOFTWARE("cpu-migrations", "migrations", CPU_MIGRATIONS),
	SOFTWARE("dummy", NULL, DUMMY),
	SOFTWARE("emulation-faults", NULL, EMULATION_FAULTS),
	SOFTWARE("major-faults", NULL, PAGE_FAULTS_MAJ),
	SOFTWARE("minor-faults", NULL, PAGE_FAULTS_MIN),
	SOFTWARE("page-faults", "faults", PAGE_FAULTS),
	SOFTWARE("task-clock", NULL, TASK_CLOCK),
	{ "duration_time", .tool = EVENT_TOOL_DURATION_TIME },
	{ "user_time", .tool = EVENT_TOOL_USER_TIME },
	{ "system_time", .tool = EVENT_TOOL_SYSTEM_TIME },
	{ "runs", .tool = EVENT_TOOL_RUNS },
	{ "run-time", .tool = EVENT_TOOL_RUN_TIME },
	{ 0 },
};

/* A cache event is CACHE[-OPERATION][-RESULT]. Each table is indexed by the kernel's number. */
struct cache_word {
	const char *constant;
	const char *spellings[6]; /* the usual one first; for an operation, then its plural */
	unsigned int operations;  /* of a cache: a bit for each that it has */
};

enum {
	LOADS = 1 << PERF_COUNT_HW_CACHE_OP_READ,
	STORES = 1 << PERF_COUNT_HW_CACHE_OP_WRITE,
	PREFETCHES = 1 << PERF_COUNT_HW_CACHE_OP_PREFETCH,
};

static const struct cache_word caches[] = {
	{ "L1D", { "L1-dcache", "l1-d", "l1d", "L1-data" }, LOADS | STORES | PREFETCHES },
	{ "L1I", { "L1-icache", "l1-i", "l1i", "L1-instruction" }, LOADS | PREFETCHES },
	{ "LL", { "LLC", "L2" }, LOADS | STORES | PREFETCHES },
	{ "DTLB", { "dTLB", "d-tlb", "Data-TLB" }, LOADS | STORES | PREFETCHES },
	{ "ITLB", { "iTLB", "i-tlb", "Instruction-TLB" }, LOADS },
	{ "BPU", { "branch", "branches", "bpu", "btb", "bpc" }, LOADS },
	{ "NODE", { "node" }, LOADS | STORES | PREFETCHES },
};

static const struct cache_word operations[] = {
	{ "READ", { "load", "loads", "read" }, 0 },
	{ "WRITE", { "store", "stores", "write" }, 0 },
	{ "PREFETCH", { "prefetch", "prefetches", "speculative-read", "speculative-load" }, 0 },
};

static const struct cache_word results[] = {
	{ "ACCESS", { "refs", "Reference", "ops", "access" }, 0 },
	{ "MISS", { "misses", "miss" }, 0 },
};

/* Steps over the word of `table` that *text starts with, and a dash after it. Returns its index, or -1. */
static int take_word(const char **text, const struct cache_word *table, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (const char *const *spelling = table[i].spellings; *spelling; spelling++) {
			const char *rest = text_after(*text, *spelling);

			if (rest && (!rest[0] || (rest[0] == '-' && rest[1]))) {
				*text = rest + (rest[0] == '-');
				return (int)i;
			}
		}
	}
	return -1;
}

static bool find_cache_event(const char *name, struct generic_event *out)
{
	int cache = take_word(&name, caches, ARRAY_SIZE(caches));
	int result = take_word(&name, results, ARRAY_SIZE(results));
	int operation = take_word(&name, operations, ARRAY_SIZE(operations));

	if (result < 0)
		result = take_word(&name, results, ARRAY_SIZE(results));
	operation = MAX(operation, PERF_COUNT_HW_CACHE_OP_READ);
	result = MAX(result, PERF_COUNT_HW_CACHE_RESULT_ACCESS);
	if (cache < 0 || *name || !(caches[cache].operations >> operation & 1))
		return false;
	*out = (struct generic_event){ .type = PERF_TYPE_HW_CACHE,
				       .config = cache | operation << 8 | result << 16 };
	return true;
}

bool generic_find(const char *name, struct generic_event *out)
{
	for (const struct generic_event *event = generic_events; event->name; event++) {
		if (text_equal(name, event->name) ||
		    (event->other_name && text_equal(name, event->other_name))) {
			*out = *event;
			return true;
		}
	}
	return find_cache_event(name, out);
}

bool generic_is_hardware(const struct generic_event *event)
{
	return !event->tool && event->type != PERF_TYPE_SOFTWARE;
}

bool generic_parse_raw(const char *name, u64 *config)
{
	const char *digits = text_after(name, "r0x") ?: text_after(name, "r");
	size_t length = digits ? strspn(digits, "0123456789abcdefABCDEF") : 0;

	if (!length || length > 16 || digits[length])
		return false;
	*config = strtoull(digits, NULL, 16);
	return true;
}

void generic_cache_names(strvec *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(operations); j++) {
			const char *cache = caches[i].spellings[0];

			if (!(caches[i].operations >> j & 1))
				continue;
			vec_push(out, mem_format("%s-%s", cache, operations[j].spellings[1]));
			vec_push(out, mem_format("%s-%s-misses", cache, operations[j].spellings[0]));
		}
	}
}

void generic_describe_config(u32 type, u64 config, struct strbuf *out)
{
	u8 cache = config, operation = config >> 8, result = config >> 16;

	if (type == PERF_TYPE_HW_CACHE && cache < ARRAY_SIZE(caches) && operation < ARRAY_SIZE(operations) &&
	    result < ARRAY_SIZE(results))
		strbuf_format(
			out,
			"PERF_COUNT_HW_CACHE_RESULT_%s | PERF_COUNT_HW_CACHE_OP_%s | PERF_COUNT_HW_CACHE_%s",
			results[result].constant, operations[operation].constant, caches[cache].constant);
	for (const struct generic_event *event = generic_events; event->name; event++)
		if (!event->tool && event->type == type && event->config == config)
			strbuf_add(out, event->constant);
}
