/*
 * The packets of Arm's Statistical Profiling Extension, as the Arm Architecture Reference Manual lays them
 * out in "Statistical Profiling Extension Sample Record Specification". They are little-endian, as tally's
 * machines are.
 */
#pragma once

#include "records/record.h"

/* The bits of an Events packet. */
enum spe_event {
	SPE_L1D_ACCESS = 1 << 2,
	SPE_L1D_REFILL = 1 << 3,
	SPE_TLB_ACCESS = 1 << 4,
	SPE_TLB_WALK = 1 << 5,
	SPE_MISPREDICTED = 1 << 7,
	SPE_LLC_ACCESS = 1 << 8,
	SPE_LLC_MISS = 1 << 9,
	SPE_REMOTE_ACCESS = 1 << 10,
	SPE_PARTIAL_PREDICATE = 1 << 17,
	SPE_EMPTY_PREDICATE = 1 << 18,
};

enum spe_operation {
	SPE_OTHER,
	SPE_LOAD,
	SPE_STORE,
	SPE_BRANCH,
};

/* One sampled operation. What its record does not say is 0. */
struct spe_record {
	u64 pc, target, address, physical_address;
	u64 timestamp; /* in ticks of the system counter */
	u64 events;
	u64 source;  /* of a load's data, in the core's own terms */
	u32 context; /* the thread's id, on a kernel with CONFIG_PID_IN_CONTEXTIDR */
	u16 latency;
	enum spe_operation operation;
	bool is_sve, has_context, has_pc;
};

/* All zero at the start of a trace. */
struct spe_decoder {
	struct spe_record open;
	bool is_damaged; /* the open record is */
	u64 damaged;	 /* records that were left out */
};

/* False once `in` has no whole packet left. Call again with that rest and the bytes that follow. */
bool spe_decode(struct spe_decoder *decoder, struct cursor *in, struct spe_record *out);
/* As a union perf_mem_data_src. `midr` identifies the core. */
u64 spe_data_source(const struct spe_record *record, u64 midr);
/* As enum record_simd. */
u8 spe_simd(const struct spe_record *record);
