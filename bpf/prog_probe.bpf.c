/* Measures each run of a BPF program. The two probes are loaded once for each target. See prog_maps.h. */
#include "bpf/kernel.h"

#include "bpf/prog_maps.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct prog_config config;

/* What the probes measure of an empty program. The histogram leaves it out. */
u64 overhead_ns;
/* What tally_inspect found. */
u64 found;

/* User space sets the sizes. */
MAPPED_ARRAY(cpus);
/* Each target has its own, which takes this one's place in its copy of the probes. */
MAPPED_ARRAY(totals);
/* That of prog_pointers.bpf.c takes this one's place. */
MAPPED_ARRAY(kept_events);

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(u32));
	__uint(value_size, sizeof(u32));
} hardware_events SEC(".maps");

/* The probes' loops are unrolled, so that the verifier leaves straight code for just the words in use. */
static __always_inline bool is_in_use(u32 word)
{
	return word < PROG_MAX_WORDS && word < config.words;
}

/* Where a CPU's events are. */
struct cpu_view {
	u32 cpu;
	struct prog_cpu *state;
	struct perf_event **kept;
};

static __always_inline bool find_cpu(u32 cpu, struct cpu_view *out)
{
	*out = (struct cpu_view){ cpu, bpf_map_lookup_elem(&cpus, &cpu), NULL };
	if (config.has_pointers)
		out->kept = bpf_map_lookup_elem(&kept_events, &cpu);
	return out->state;
}

/* A hardware event that cannot be read gives the same error at both ends of a run, which cancels out. */
static __always_inline u64 read_event(const struct cpu_view *view, u32 word, u32 event_type)
{
	u64 count = 0;

	if (word >= config.software_end)
		return bpf_perf_event_read(&hardware_events, view->cpu * PROG_MAX_WORDS + word);
	if (view->kept) {
		struct perf_event *event = view->kept[word - PROG_FIXED_WORDS];

		return event ? *(u64 *)&event->count : 0;
	}
	read_software_event(view->state->events[word], &count, event_type);
	return count;
}

static __always_inline u64 read_clock(void)
{
	return config.timed ? bpf_ktime_get_ns() : 0;
}

/* The id of a target's map tells it from the others, and takes no look-up. */
static __always_inline u32 frame_of(struct task_struct *task)
{
	u64 run = (u32)task->pid ^ ((struct bpf_map *)&totals)->id;

	return run * 0x9e3779b97f4a7c15ULL >> (64 - PROG_FRAME_BITS);
}

/*
 * The clock is read nearest to the run, so that the other reads are no part of its time. The CPU comes from
 * the task, which saves a call on kernels that do not inline the helper.
 */
SEC("fentry")
int tally_probe_in(void *context)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct cpu_view view;

	if (!find_cpu(task_last_cpu(current), &view))
		return 0;
	struct prog_cpu *state = view.state;
	u64 task = (u64)current;
	u32 slot = frame_of(current);
	struct prog_frame *frame = &state->frames[slot];

	WRITE_ONCE(frame->run, (u64)context);
	frame->start[PROG_WORD_SWITCHES] = 0;
#pragma unroll
	for (u32 word = PROG_FIXED_WORDS; is_in_use(word); word++)
		frame->start[word] = read_event(&view, word, config.event_type);
	frame->start[PROG_WORD_TIME] = read_clock();
	barrier();
	WRITE_ONCE(state->tasks[slot], task);
	return 0;
}

static __always_inline void add_to_histogram(struct prog_totals *total, u64 ns)
{
	ns = ns > overhead_ns ? ns - overhead_ns : 0;
	u64 bucket = prog_bucket_of(ns);

	barrier_var(bucket);
	if (bucket < PROG_BUCKETS)
		total->buckets[bucket]++;
	if (ns > total->longest_ns)
		total->longest_ns = ns;
}

/* A pause between the exit probe's reading and its subtraction moves the start past the reading. */
static __always_inline u64 at_least_zero(s64 spent)
{
	return spent > 0 ? spent : 0;
}

/* The kernel never runs this inside itself on one CPU, so it has the totals to itself. */
SEC("fexit")
int tally_probe_out(void *context)
{
	u64 now = read_clock(), spent[PROG_MAX_WORDS];
	struct task_struct *current = bpf_get_current_task_btf();
	u32 cpu = task_last_cpu(current);
	struct prog_totals *total = bpf_map_lookup_elem(&totals, &cpu);
	struct cpu_view view;

	if (!total || !find_cpu(cpu, &view))
		return 0;
	struct prog_cpu *state = view.state;
	u64 task = (u64)current;
	u32 slot = frame_of(current);
	struct prog_frame *frame = &state->frames[slot];

	spent[PROG_WORD_TIME] = now - frame->start[PROG_WORD_TIME];
	spent[PROG_WORD_SWITCHES] = -frame->start[PROG_WORD_SWITCHES];
#pragma unroll
	for (u32 word = PROG_FIXED_WORDS; is_in_use(word); word++) {
		spent[word] = read_event(&view, word, config.event_type);
		barrier(); /* a pause in between must not add what other tasks did */
		spent[word] -= frame->start[word];
	}
	/* Checked last, since an interrupt can take the frame over at any moment. */
	barrier();
	bool is_own = READ_ONCE(state->tasks[slot]) == task;

	if (is_own)
		WRITE_ONCE(state->tasks[slot], 0);
	if (!is_own || READ_ONCE(frame->run) != (u64)context) {
		total->unpaired++;
		return 0;
	}
	total->words[PROG_WORD_TIME] += at_least_zero(spent[PROG_WORD_TIME]);
	total->words[PROG_WORD_SWITCHES] += spent[PROG_WORD_SWITCHES];
#pragma unroll
	for (u32 word = PROG_FIXED_WORDS; is_in_use(word); word++)
		total->words[word] += at_least_zero(spent[word]);
	if (config.histogram)
		add_to_histogram(total, at_least_zero(spent[PROG_WORD_TIME]));
	total->measured++;
	return 0;
}

/* Moves a frame's start by `sign` times the present reading. Global, so that it is verified only once. */
__noinline int shift_frame(u32 cpu, u64 slot, s64 sign)
{
	struct cpu_view view;

	barrier_var(slot);
	if (!find_cpu(cpu, &view) || slot >= 1 << PROG_FRAME_BITS)
		return 0;
	struct prog_frame *frame = &view.state->frames[slot];

	frame->start[PROG_WORD_TIME] += sign * read_clock();
	frame->start[PROG_WORD_SWITCHES] -= sign < 0;
	for (u32 word = PROG_FIXED_WORDS; is_in_use(word); word++)
		frame->start[word] += sign * read_event(&view, word, 0);
	return 0;
}

/* Takes what other tasks do meanwhile out of a run that sleeps or is preempted. */
SEC("tp_btf/sched_switch")
int BPF_PROG(tally_probe_pause, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	u32 cpu = bpf_get_smp_processor_id(), key = cpu;
	struct prog_cpu *state = bpf_map_lookup_elem(&cpus, &key);

	for (u32 slot = 0; state && slot < 1 << PROG_FRAME_BITS; slot++) {
		if (state->tasks[slot] == (u64)prev)
			shift_frame(cpu, slot, -1);
		if (state->tasks[slot] == (u64)next)
			shift_frame(cpu, slot, 1);
	}
	return 0;
}

/* Run by user space on a descriptor of its own: finds a perf event's address, or a program's references. */
SEC("raw_tp")
int BPF_PROG(tally_inspect, int fd, bool is_program)
{
	void *object = own_file_object(fd);

	found = is_program ? BPF_CORE_READ((struct bpf_prog *)object, aux, refcnt.counter) : (u64)object;
	return 0;
}
