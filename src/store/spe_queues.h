/*
 * The SPE records in all the chunks of a perf.data, in order of time. It holds 64 KiB of each ring's trace.
 */
#pragma once

#include "base/map.h"
#include "records/order.h"
#include "records/spe.h"
#include "records/auxtrace.h"
#include "store/perfdata.h"

/* All zero is an empty one. */
struct spe_queues {
	struct trace_clock clock;
	struct map by_ring;
	struct order order;
	bool started;
	FILE *overflow; /* for chunks that cannot be read again */
	u64 overflow_size;
};

struct spe_operation_at {
	struct spe_record record;
	u64 time;     /* 0 if it has none */
	s32 tid, cpu; /* of its ring, or -1 */
};

/* Takes the AUXTRACE record that was read last. Its records without a time of their own are due at `time`. */
MUST_CHECK struct error *spe_queues_add(struct spe_queues *queues, struct perfdata *file,
					const struct perfdata_record *record, u64 time);
/* After the last spe_queues_add(). False if no record is due by `until`. */
bool spe_queues_take(struct spe_queues *queues, u64 until, struct spe_operation_at *out);
/* Of records that were left out. */
u64 spe_queues_damaged(const struct spe_queues *queues);
void spe_queues_free(struct spe_queues *queues);
