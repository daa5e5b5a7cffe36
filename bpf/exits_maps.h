/* What the programs that time KVM's exits share with collect/. */
#pragma once

enum exit_kind {
	EXIT_VMEXIT,
	EXIT_MMIO,
	EXIT_IOPORT,
	EXIT_KINDS,
};

/* The `detail` of an EXIT_VMEXIT: whose list its reason is from. The first two are KVM's own numbers. */
enum exit_list {
	EXIT_LIST_VMX = 1,
	EXIT_LIST_SVM,
	EXIT_LIST_ARM_EXCEPTION,
	EXIT_LIST_ARM_TRAP,
};

struct exit_key {
	__u64 what; /* a reason, a guest's physical address or a port */
	__u32 pid;
	__u32 vcpu;
	__u32 kind;
	__u32 detail; /* an exit_list, or whether it was a write */
};

/* Durations from this many ns up are squared in units of 2^10 ns, so that neither sum overflows. */
#define EXIT_LONG_NS (1 << 20)

/* Only the vCPU's own thread writes it. */
struct exit_sums {
	__u64 count;
	__u64 timed; /* those whose end was seen */
	__u64 ns, least_ns, most_ns;
	__u64 short_squares, long_squares;
};

struct exit_table_row {
	__u64 hash; /* of the key; 0 for a free row */
	struct exit_key key;
	struct exit_sums sums;
};

enum {
	EXIT_PROBES = 64,
	EXIT_SEATS = 4096,
	EXIT_THREADS = 16384,
};
