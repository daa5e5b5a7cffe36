/*
 * make_trace KIND ROUNDS FILE: makes up a perf.data of this program, as hardware that few machines have would
 * record it. FILE may be - for the pipe form.
 *
 *   branches      A round is a sample with 32 branches: 16 calls from caller to callee, 3 cycles after the
 * return before them, and 16 returns, 5 cycles after their calls. The oldest call is mispredicted.
 *   many-branches The same among some thousands of places and many counts of cycles.
 *   accesses      A round is four loads; see write_accesses().
 *   spe           A round is the Arm SPE records of `operations`, on each of two CPUs. The first tells its
 * thread in Context packets, and the second by switch records. spe-neoverse  The same from a core whose Data
 * Source packets are understood.
 */
#include <fcntl.h>
#include <link.h>

#include "base/text.h"
#include "records/encode.h"
#include "records/spe.h"
#include "records/auxtrace.h"
#include "store/perfdata_features.h"
#include "store/perfdata_trace.h"

enum {
	PID = 100,
	WORKER = 101,
	SPE_PMU = 9,
	DEPTH = 32,
	START_TIME = 1000000000,
	HEAP = 0x10000000,
};

u64 counters[16];
u64 settings[4] = { 1 };

/* Its made-up branch is 8 bytes in, where an instruction must start. */
static __attribute__((noipa, patchable_function_entry(8))) u64 callee(u64 value)
{
	return value * settings[0] + counters[value % ARRAY_SIZE(counters)];
}

static __attribute__((noipa)) u64 caller(u64 value)
{
	return callee(value) + callee(value + 1) + 1;
}

struct recording {
	struct perfdata_header header;
	struct perfdata_writer *writer;
	struct strbuf out;
	u64 time;
};

static void must(struct error *err)
{
	if (err) {
		fprintf(stderr, "make_trace: %s\n", err->message);
		exit(1);
	}
}

static void flush(struct recording *recording)
{
	must(perfdata_write(recording->writer, recording->out.text, recording->out.length));
	strbuf_truncate(&recording->out, 0);
}

static void add(struct recording *recording, struct record record)
{
	record.pid = PID;
	record.tid = record.tid ?: PID;
	record.id = 1;
	record.time = recording->time += 100;
	encode_record(&recording->out, &record, &recording->header.events.items[0].attr);
}

static int add_segments(struct dl_phdr_info *program, size_t size, void *recording)
{
	AUTO_FREE char *path = realpath("/proc/self/exe", NULL);

	for (const ElfW(Phdr) *part = program->dlpi_phdr; part < program->dlpi_phdr + program->dlpi_phnum;
	     part++)
		if (part->p_type == PT_LOAD)
			add(recording,
			    (struct record){ .type = PERF_RECORD_MMAP,
					     .misc = PERF_RECORD_MISC_USER |
						     (part->p_flags & PF_X ? 0 : PERF_RECORD_MISC_MMAP_DATA),
					     .mmap = { program->dlpi_addr + part->p_vaddr, part->p_filesz,
						       part->p_offset, .executable = part->p_flags & PF_X,
						       .path = path } });
	return 1;
}

static void add_tasks(struct recording *recording)
{
	add(recording, (struct record){ .type = PERF_RECORD_COMM, .comm = "main" });
	dl_iterate_phdr(add_segments, recording);
	add(recording, (struct record){ .type = PERF_RECORD_MMAP,
					.misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA,
					.mmap = { HEAP, 1 << 20, .path = "[heap]" } });
	add(recording, (struct record){ .type = PERF_RECORD_COMM, .tid = WORKER, .comm = "worker" });
}

static void add_words(struct recording *recording, u32 type, u16 misc, const u64 *words, size_t count)
{
	size_t start = encode_start(&recording->out, type, misc);

	strbuf_add_bytes(&recording->out, words, count * sizeof(*words));
	encode_end(&recording->out, start);
}

static u64 ids(u64 tid)
{
	return tid << 32 | PID;
}

static void write_branches(struct recording *recording, bool many)
{
	u64 words[6 + 3 * DEPTH] = { 1, (u64)caller, ids(PID), recording->time += 1000, 0, DEPTH };

	for (u64 i = 0; i < DEPTH; i++) {
		bool is_call = i % 2, is_missed = i == DEPTH - 1;
		u64 outer = (u64)caller, inner = (u64)callee, cycles = is_call ? 3 : 5;

		if (many) {
			u64 place = random() % 64 * (random() % 64);

			outer += place * 8;
			inner += place * 12;
			cycles += random() % 4 * (random() % 8);
		}
		words[6 + 3 * i] = (is_call ? outer : inner) + 8;
		words[7 + 3 * i] = is_call ? inner : outer;
		words[8 + 3 * i] = cycles << 4 | (is_missed ? 1 : 2);
	}
	add_words(recording, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, words, ARRAY_SIZE(words));
}

static void write_accesses(struct recording *recording)
{
	const u64 hit = PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT);
	const struct {
		u64 address, latency, source;
	} loads[] = {
		{ (u64)&counters[1], 10,
		  hit | PERF_MEM_S(LVL, L1) | PERF_MEM_S(SNOOP, NONE) | PERF_MEM_S(TLB, L1) |
			  PERF_MEM_S(TLB, HIT) },
		{ (u64)&settings[2], 20,
		  hit | PERF_MEM_S(LVLNUM, L3) | PERF_MEM_S(SNOOP, HITM) | PERF_MEM_S(LOCK, LOCKED) },
		{ HEAP + 64, 30,
		  hit | PERF_MEM_S(LVL, LOC_RAM) | PERF_MEM_S(SNOOP, MISS) | PERF_MEM_S(TLB, WK) |
			  PERF_MEM_S(TLB, MISS) },
		{ HEAP + 128, 40,
		  hit | PERF_MEM_S(LVLNUM, ANY_CACHE) | PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(HOPS, 2) |
			  PERF_MEM_S(SNOOPX, FWD) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		u64 words[] = {
			1, (u64)callee,	     ids(PID),	     recording->time += 1000, loads[i].address,
			0, loads[i].latency, loads[i].source
		};

		add_words(recording, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, words, ARRAY_SIZE(words));
	}
}

static const struct operation {
	u8 class, subclass;
	u32 events;
	u8 source;
	u16 latency;
} operations[] = {
	{ 0, 0x00, 0, 0, 1 },			  /* plain arithmetic */
	{ 0, 0x0c, 0, 0, 2 },			  /* SVE, with a full predicate... */
	{ 0, 0x0c, SPE_PARTIAL_PREDICATE, 0, 2 }, /* ...a partial one, twice... */
	{ 0, 0x0c, SPE_PARTIAL_PREDICATE, 0, 2 },
	{ 1, 0x0c, SPE_PARTIAL_PREDICATE | SPE_EMPTY_PREDICATE | SPE_L1D_ACCESS, 0,
	  4 }, /* ...and an empty one */
	{ 1, 0x00, SPE_L1D_ACCESS | SPE_L1D_REFILL | SPE_TLB_ACCESS, 0x8, 14 },
	{ 1, 0x00,
	  SPE_L1D_ACCESS | SPE_L1D_REFILL | SPE_LLC_ACCESS | SPE_LLC_MISS | SPE_TLB_ACCESS | SPE_TLB_WALK,
	  0xe, 300 },
	{ 1, 0x00, SPE_L1D_ACCESS | SPE_L1D_REFILL | SPE_LLC_ACCESS | SPE_REMOTE_ACCESS, 0xb, 500 },
	{ 1, 0x01, SPE_L1D_ACCESS | SPE_TLB_ACCESS, 0, 6 }, /* a store */
	{ 2, 0x01, SPE_MISPREDICTED, 0, 20 },		    /* a conditional branch */
};

static void add_packet(struct strbuf *trace, u8 header, u64 payload)
{
	strbuf_add_char(trace, (char)header);
	strbuf_add_bytes(trace, &payload, 1 << (header >> 4 & 3));
}

static void add_operation(struct strbuf *trace, const struct operation *operation, int cpu, u64 ticks)
{
	const u64 non_secure = 1ULL << 63, tag = 0x5aULL << 56;

	add_packet(trace, 0xb0, non_secure | (u64)(operation->class ? callee : caller));
	if (!cpu)
		add_packet(trace, 0x64, PID);
	add_packet(trace, 0x48 | operation->class, operation->subclass);
	add_packet(trace, 0x62, operation->events | 2);
	add_packet(trace, 0x99, 1);
	add_packet(trace, 0x98, operation->latency);
	if (operation->class == 1) {
		add_packet(trace, 0xb2, tag | (HEAP + operation->latency));
		add_packet(trace, 0x43, operation->source);
	}
	if (operation->class == 2)
		add_packet(trace, 0xb1, non_secure | (u64)caller);
	strbuf_repeat(trace, 0, 3);
	add_packet(trace, 0x71, ticks);
}

/* A tick is 2 ns. */
static void write_spe(struct recording *recording, u64 rounds)
{
	const struct trace_clock clock = { .shift = 1, .multiplier = 4, .has_zero = true };
	u64 switch_in[] = { ids(WORKER), ids(PID), recording->time += 100, 1, 1 };

	trace_encode_start(&recording->out, &clock, TRACE_ARM_SPE, (u64[]){ SPE_PMU, true }, 2);
	add_words(recording, PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT, switch_in,
		  ARRAY_SIZE(switch_in));
	flush(recording);
	for (int cpu = 1; cpu >= 0; cpu--) {
		AUTO_STRBUF struct strbuf trace = { 0 }, chunks = { 0 };

		for (u64 i = 0; i < rounds * ARRAY_SIZE(operations); i++)
			add_operation(&trace, &operations[i % ARRAY_SIZE(operations)], cpu,
				      (recording->time += 100) / 2);
		memcpy(trace_encode_chunk(&chunks, (struct trace_chunk){ trace.length, .ring = cpu, .tid = -1,
									 .cpu = cpu }),
		       trace.text, trace.length);
		must(perfdata_write_trace(recording->writer, &recording->header, &chunks));
	}
}

static void describe(struct perfdata_header *header, const char *kind)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.sample_period = 1000,
					.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
						       PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
					.sample_id_all = 1 };
	bool is_spe = text_after(kind, "spe");

	if (is_spe) {
		attr.type = SPE_PMU;
		attr.sample_type |= PERF_SAMPLE_DATA_SRC;
		perfdata_put_string(&header->features[FEATURE_CPUID],
				    kind[3] ? "0x00000000410fd400" : "0x00000000480fd010");
	} else if (text_equal(kind, "accesses")) {
		attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC;
	} else {
		attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
		strbuf_extend(&header->features[FEATURE_BRANCH_STACK], 0);
	}
	vec_push(&header->events,
		 (struct perfdata_event){ attr, .name = mem_string(is_spe ? "arm_spe_0//" : "cycles") });
	vec_push(&header->events.items[0].ids, 1);
}

int main(int argc, char **argv)
{
	struct recording recording = { .time = START_TIME };
	u64 rounds;

	if (argc != 4 || !text_to_u64(argv[2], &rounds))
		must(error_new(EINVAL, "usage: make_trace KIND ROUNDS FILE"));
	bool is_pipe = text_equal(argv[3], "-");
	int fd = is_pipe ? STDOUT_FILENO : open(argv[3], O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	describe(&recording.header, argv[1]);
	must(perfdata_writer_open(
		(struct perfdata_destination){ .fd = fd, .name = argv[3], .is_pipe = is_pipe },
		&recording.header, &recording.writer));
	add_tasks(&recording);
	if (text_after(argv[1], "spe"))
		write_spe(&recording, MOVE_LEAVING(rounds, 0));
	for (u64 round = 0; round < rounds; round++) {
		if (text_equal(argv[1], "accesses"))
			write_accesses(&recording);
		else
			write_branches(&recording, text_after(argv[1], "many"));
		if (round % 1000 == 999)
			add_words(&recording, RECORD_FINISHED_ROUND, 0, NULL, 0);
		flush(&recording);
	}
	must(perfdata_writer_finish(recording.writer));
	return 0;
}
