/* Keeps perf events in a map as pointers whose type the verifier knows. See collect/prog_pointers.h. */
#include "bpf/kernel.h"

#include "bpf/prog_maps.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* clang 14 drops the tag from a member that points straight at a struct. */
typedef struct perf_event event_type;

#define KEPT(name) event_type __attribute__((btf_type_tag("kptr"))) * name

/* PROG_KEPT_EVENTS of them. Linux 6.1 does not look for pointers in an array. */
struct cpu_events {
	KEPT(e0);
	KEPT(e1);
	KEPT(e2);
	KEPT(e3);
	KEPT(e4);
	KEPT(e5);
	KEPT(e6);
	KEPT(e7);
};

/* By CPU. User space sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, u32);
	__type(value, struct cpu_events);
} kept_events SEC(".maps");

/* The event to keep, until it has been, and where. Its type also brings the struct into the BTF. */
struct perf_event *wanted;
u32 wanted_cpu, wanted_index;

/* Each read() of an event passes through here. */
SEC("fentry/security_perf_event_read")
int BPF_PROG(tally_probe_keep, struct perf_event *event)
{
	u32 cpu = wanted_cpu;
	struct perf_event **kept = bpf_map_lookup_elem(&kept_events, &cpu);

	if (!kept || event != wanted)
		return 0;
		/* The verifier wants each offset to be a constant. */
#pragma unroll
	for (u32 index = 0; index < PROG_KEPT_EVENTS; index++)
		if (index == READ_ONCE(wanted_index))
			WRITE_ONCE(kept[index], event);
	wanted = NULL;
	return 0;
}
