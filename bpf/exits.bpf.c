/* Counts each exit of a KVM guest as it happens, and times it up to the next entry. */
#include "bpf/kernel.h"

#include "bpf/exits_maps.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum {
	MMIO_READ = 1,
	MMIO_WRITE = 2
};
enum {
	ARM_EXCEPTION_TRAP = 2
};
enum {
	DEEPEST_DESCENDANT = 64
};

/* x86's fields and arm64's. */
struct trace_event_raw_kvm_exit {
	unsigned int exit_reason, isa, vcpu_id;
	int ret;
	unsigned int esr_ec;
} __attribute__((preserve_access_index));

/* Something that the next entry ends. */
struct open_exit {
	struct exit_key key;
	u64 since; /* 0 if there is none */
};

struct vcpu_thread {
	u64 start_time; /* tells it from an earlier thread with its id */
	u64 chosen;
	struct open_exit exit, access;
};

/*
 * A thread has the seat of its id, which takes no call to find, unless another came first. Then it is in
 * `threads`.
 */
struct seat {
	u64 tid;
	struct vcpu_thread thread;
};

static struct seat seats[EXIT_SEATS];

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, u32);
	__type(value, struct vcpu_thread);
	__uint(max_entries, EXIT_THREADS);
} threads SEC(".maps");

/*
 * One of two arrays of exit_table_row, since the kernel's own hash tables cost several calls a look-up.
 * Changing the entry waits until no program still uses the other.
 */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, u32);
	__type(value, u32);
	__uint(max_entries, 1);
} current_table SEC(".maps");

/* Process ids. Their descendants count too. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, u32);
	__type(value, u8);
	__uint(max_entries, 1);
} chosen_processes SEC(".maps");

/* Tasks born to chosen ones since the start. A daemon's parents no longer tell where it came from. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, u8);
} heirs SEC(".maps");

const volatile bool all_processes;
const volatile u32 row_mask;
struct pid_view pid_view;
u64 lost[4]; /* by kind */

static __always_inline u64 mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

static __always_inline struct exit_sums *sums_of(const struct exit_key *key)
{
	u32 only = 0;
	void *table = bpf_map_lookup_elem(&current_table, &only);
	u64 hash =
		mix(mix(mix(1, (u64)key->pid << 32 | key->vcpu), key->what), key->detail << 2 | key->kind) |
		1;

	for (u32 probe = 0; table && probe < EXIT_PROBES; probe++) {
		u32 index = ((hash >> 32) + probe * hash) & row_mask;
		struct exit_table_row *row = bpf_map_lookup_elem(table, &index);

		if (!row)
			break;
		if (!READ_ONCE(row->hash) && !__sync_val_compare_and_swap(&row->hash, 0, hash)) {
			row->key = *key;
			row->sums.least_ns = -1ULL;
		}
		if (READ_ONCE(row->hash) == hash)
			return &row->sums;
	}
	return NULL;
}

static __always_inline void begin_exit(struct open_exit *open, u64 since)
{
	struct exit_sums *sums = sums_of(&open->key);

	if (sums)
		sums->count++;
	else
		__sync_fetch_and_add(&lost[open->key.kind & 3], 1);
	open->since = sums ? since : 0;
}

static __always_inline void end_exit(struct open_exit *open, u64 now)
{
	struct exit_sums *sums = open->since ? sums_of(&open->key) : NULL;
	u64 ns = now - open->since;

	open->since = 0;
	if (!sums)
		return;
	sums->timed++;
	sums->ns += ns;
	if (ns < sums->least_ns)
		sums->least_ns = ns;
	if (ns > sums->most_ns)
		sums->most_ns = ns;
	if (ns < EXIT_LONG_NS)
		sums->short_squares += ns * ns;
	else
		sums->long_squares += (ns >> 10) * (ns >> 10);
}

static __always_inline bool is_chosen(struct task_struct *task)
{
	struct task_struct *process = task->group_leader;

	if (all_processes || bpf_task_storage_get(&heirs, task, NULL, 0))
		return true;
	for (int level = 0; level < DEEPEST_DESCENDANT; level++) {
		u32 pid = task_tid_in(process, &pid_view);

		if (!pid || bpf_map_lookup_elem(&chosen_processes, &pid))
			return pid;
		process = process->real_parent->group_leader;
	}
	return false;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(tally_kvm_fork, struct task_struct *parent, struct task_struct *child)
{
	if (is_chosen(parent))
		bpf_task_storage_get(&heirs, child, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	return 0;
}

/* NULL unless the running thread is a chosen VM's, and has exited before. */
static __always_inline struct vcpu_thread *known_thread(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	u32 tid = task->pid;
	struct seat *seat = &seats[tid % EXIT_SEATS];
	struct vcpu_thread *thread = seat->tid == tid ? &seat->thread : bpf_map_lookup_elem(&threads, &tid);

	return thread && thread->start_time == task->start_time ? thread : NULL;
}

static __always_inline struct vcpu_thread *add_thread(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct vcpu_thread thread = { .start_time = task->start_time, .chosen = is_chosen(task) };
	u32 tid = task->pid;

	thread.exit.key.pid = task_tid_in(task->group_leader, &pid_view);
	/* arm64's tracepoint has no vCPU number, so there the thread stands for it. */
	thread.exit.key.vcpu = task_tid_in(task, &pid_view);
	struct seat *seat = &seats[tid % EXIT_SEATS];

	if ((__sync_val_compare_and_swap(&seat->tid, 0, tid) ?: tid) == tid)
		seat->thread = thread;
	else
		bpf_map_update_elem(&threads, &tid, &thread, BPF_ANY);
	return known_thread();
}

/* A classic tracepoint, whose record has any vendor's reason. Returning 1 leaves the hit to others too. */
SEC("tracepoint")
int tally_kvm_exit(struct trace_event_raw_kvm_exit *record)
{
	u64 now = bpf_ktime_get_ns();
	struct vcpu_thread *thread = known_thread() ?: add_thread();

	if (!thread || !thread->chosen)
		return 1;
	struct exit_key *key = &thread->exit.key;

#ifdef __TARGET_ARCH_arm64
	int exception = BPF_CORE_READ(record, ret);

	key->detail = exception == ARM_EXCEPTION_TRAP ? EXIT_LIST_ARM_TRAP : EXIT_LIST_ARM_EXCEPTION;
	key->what = exception == ARM_EXCEPTION_TRAP ? BPF_CORE_READ(record, esr_ec) : exception;
#else
	key->what = record->exit_reason;
	key->detail = record->isa;
	key->vcpu = record->vcpu_id;
#endif
	thread->access.since = 0;
	begin_exit(&thread->exit, now);
	return 1;
}

SEC("raw_tp/kvm_entry")
int tally_kvm_entry(void *arguments)
{
	struct vcpu_thread *thread = known_thread();

	if (!thread || !thread->chosen)
		return 0;
	u64 now = bpf_ktime_get_ns();

	end_exit(&thread->exit, now);
	end_exit(&thread->access, now);
	return 0;
}

/* One exit can make several accesses; each then ends the one before. */
static __always_inline int time_access(enum exit_kind kind, u64 what, bool write, bool is_over)
{
	struct vcpu_thread *thread = known_thread();

	if (!thread || !thread->chosen)
		return 0;
	u64 now = bpf_ktime_get_ns();

	end_exit(&thread->access, now);
	thread->access.key =
		(struct exit_key){ what, thread->exit.key.pid, thread->exit.key.vcpu, kind, write };
	begin_exit(&thread->access, is_over ? thread->exit.since : now);
	if (is_over)
		end_exit(&thread->access, now);
	return 0;
}

/* As in perf, a read lasts from the exit until its value is known, and a write from then until the entry. */
SEC("raw_tp/kvm_mmio")
int BPF_PROG(tally_kvm_mmio, int type, int length, u64 address)
{
	return type == MMIO_READ || type == MMIO_WRITE
		       ? time_access(EXIT_MMIO, address, type == MMIO_WRITE, type == MMIO_READ)
		       : 0;
}

SEC("raw_tp/kvm_pio")
int BPF_PROG(tally_kvm_pio, u32 is_out, u32 port)
{
	return time_access(EXIT_IOPORT, port, is_out, false);
}

/* Run by user space in its own context. */
SEC("raw_tp")
int tally_find_pids(void *arguments)
{
	pid_view = current_pid_view();
	return 0;
}
