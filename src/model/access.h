/* Samples of memory accesses: the labels that describe them, and what their data source means. */
#pragma once

#include "model/profile.h"

/* Numbers. The latency is WEIGHT_LABEL. */
#define DATA_SOURCE_LABEL "data_src" /* a union perf_mem_data_src */
#define INSTRUCTION_LATENCY_LABEL "local_ins_lat"
#define PIPELINE_CYCLES_LABEL "local_p_stage_cyc"
#define PHYSICAL_ADDRESS_LABEL "phys_daddr"
#define DATA_PAGE_SIZE_LABEL "data_page_size"
/* Texts. */
#define DATA_SYMBOL_LABEL "symbol_daddr"
#define DATA_OBJECT_LABEL "dso_daddr"
#define CACHE_LINE_LABEL "dcacheline"
#define SIMD_LABEL "simd"

/* Each appends one aspect of a data source, in perf's words. */
void access_add_level(u64 source, struct strbuf *out);
void access_add_snoop(u64 source, struct strbuf *out);
void access_add_tlb(u64 source, struct strbuf *out);
void access_add_locked(u64 source, struct strbuf *out);
void access_add_blocked(u64 source, struct strbuf *out);
/* All of them: "|OP LOAD|LVL L1 hit|SNP None|TLB L1 hit|LCK No|BLK  N/A". */
void access_add_all(u64 source, struct strbuf *out);

/* Makes each sample's period its latency, or 1 if it has none. */
void access_weigh_rows(struct profile *profile);
