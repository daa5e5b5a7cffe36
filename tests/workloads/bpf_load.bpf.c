/* A program of each type, doing a known amount of work. bpf_load.c loads and runs them. */
#include "bpf/kernel.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum {
	XDP_PASS = 2,
	LOOPBACK = 1
};

struct __sk_buff {
	u32 len, pkt_type, mark;
};

const volatile u32 rounds;

struct {
	u64 result;
	u64 user_address; /* what sleeper_work reads */
} shared;

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__type(key, u32);
	__type(value, u32);
	__uint(max_entries, 1);
} chain SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, u64);
	__type(value, u64);
	__uint(max_entries, 64);
} table SEC(".maps");

static __always_inline void work(u32 count)
{
	u64 value = shared.result;

	for (u32 i = 0; i < count; i++)
		value = (value ^ value >> 7) * 31 + i;
	shared.result = value;
}

#define WORKER(name, section, verdict) \
	SEC(section)                   \
	int name(void *context)        \
	{                              \
		work(rounds);          \
		return verdict;        \
	}

WORKER(plain_work, "socket", 0)
WORKER(long_name_in_btf_only_work, "socket", 0)
WORKER(xdp_work, "xdp", XDP_PASS)
WORKER(tc_work, "tc", 0)
WORKER(socket_work, "socket", 0xffff)
WORKER(cgroup_work, "cgroup_skb/egress", 1)
WORKER(tracepoint_work, "tracepoint/syscalls/sys_enter_getsid", 1)
WORKER(tp_btf_work, "tp_btf/oom_score_adj_update", 0)
WORKER(switch_work, "tp_btf/sched_switch", 0)
WORKER(kprobe_work, "kprobe/security_task_getsid", 0)
WORKER(fentry_work, "fentry/security_task_getsid", 0)
WORKER(uprobe_work, "uprobe", 0)
WORKER(uretprobe_work, "uretprobe", 0)

SEC("socket")
int empty_work(void *context)
{
	return 0;
}

/* Has no branch, so every instruction that the JIT makes of it runs once. */
SEC("socket")
int straight_work(void *context)
{
	u64 value = shared.result;

#pragma unroll
	for (int i = 0; i < 1200; i++)
		asm volatile("%0 += %0" : "+r"(value));
	shared.result = value;
	return 0;
}

SEC("socket")
int head_work(void *context)
{
	work(rounds);
	bpf_tail_call(context, &chain, 0);
	return 0;
}

SEC("socket")
int tail_work(void *context)
{
	work(3 * rounds);
	return 0;
}

__noinline int replaceable(void)
{
	return (int)shared.result;
}

SEC("socket")
int extended_work(void *context)
{
	work(rounds);
	return replaceable() & 1;
}

SEC("freplace")
int extension_work(void)
{
	work(3 * rounds);
	return 0;
}

/* Runs once more inside each of its own runs. */
SEC("tc")
int nested_work(struct __sk_buff *packet)
{
	work(rounds);
	if (!packet->mark) {
		packet->mark = 1;
		bpf_clone_redirect(packet, LOOPBACK, 0);
	} else {
		return 2; /* drop the copy */
	}
	return 0;
}

/* Takes one page fault, and sleeps in it. */
SEC("uprobe.s")
int sleeper_work(void *context)
{
	bpf_copy_from_user(&shared.result, sizeof(shared.result), (void *)shared.user_address);
	return 0;
}

static __noinline int stir_subprogram(void)
{
	work(rounds);
	return (int)shared.result;
}

SEC("socket")
int layered_work(void *context)
{
	for (u64 i = 0; i < 16; i++) {
		u64 key = i;

		bpf_map_update_elem(&table, &key, &shared.result, BPF_ANY);
	}
	return stir_subprogram() & 1;
}
