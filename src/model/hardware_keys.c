#include "model/hardware_keys.h"

#include "model/access.h"
#include "model/branches.h"

#define NEEDS_BRANCHES "Record with -b, and report with -b."
#define NEEDS_ACCESSES "Record with `tally mem record`, or with -d."

static void add_prediction(u64 flags, struct strbuf *out)
{
	strbuf_add(out, flags & BRANCH_PREDICTED ? "N" : flags & BRANCH_MISPREDICTED ? "Y" : "N/A");
}

static void add_transaction(u64 flags, struct strbuf *out)
{
	strbuf_add(out, flags & BRANCH_IN_TRANSACTION ? "T" : ".");
}

static void add_abort(u64 flags, struct strbuf *out)
{
	strbuf_add(out, flags & BRANCH_ABORTED ? "A" : ".");
}

static void add_cycles(u64 cycles, struct strbuf *out)
{
	if (cycles)
		strbuf_format(out, "%llu", cycles);
	else
		strbuf_add(out, NO_VALUE);
}

static void add_address(u64 address, struct strbuf *out)
{
	strbuf_format(out, "0x%016llx", address);
}

static void add_page_size(u64 size, struct strbuf *out)
{
	int unit = 0;

	for (; size && size % 1024 == 0; size /= 1024)
		unit++;
	if (size)
		strbuf_format(out, "%llu%c", size, "BKMGTPE"[unit]);
	else
		strbuf_add(out, "N/A");
}

static u64 format_number(const struct sort_key *key, struct key_context *context, u32 labels,
			 struct strbuf *out)
{
	const struct label *label = profile_label(context->profile, labels, key->label);

	if (!label || !label->unit) {
		strbuf_add(out, NO_VALUE);
		return 0;
	}
	key->describe(label->value, out);
	return key->by_number ? label->value : 0;
}

/* Code that is no vector code has an empty cell. */
static u64 format_text(const struct sort_key *key, struct key_context *context, u32 labels,
		       struct strbuf *out)
{
	strbuf_add(out, profile_label_text(context->profile, labels, key->label));
	return 0;
}

/* The cell that the key `like` has for a frame. */
static u64 format_target(const struct sort_key *key, struct key_context *context, u32 frame,
			 struct strbuf *out)
{
	const struct sort_key *like = sort_key_built_in(key->like);

	return like->format(like, context, frame, out);
}

static u64 format_source(const struct sort_key *key, struct key_context *context, u32 labels,
			 struct strbuf *out)
{
	const struct label *from = profile_label(context->profile, labels, key->label);

	return format_target(key, context,
			     from && from->value < context->profile->frames.count ? from->value : 0, out);
}

#define OF_BRANCHES(label) .reads = (label), .remedy = NEEDS_BRANCHES
#define SOURCE(key) KEY_OF_LABELS, .format = format_source, .like = (key), OF_BRANCHES(BRANCH_FROM_LABEL)
#define TARGET(key) KEY_OF_FRAME, .format = format_target, .like = (key), OF_BRANCHES(BRANCH_FLAGS_LABEL)
#define NUMBER(function) KEY_OF_LABELS, .format = format_number, .describe = (function)
#define ACCESS(function) NUMBER(function), .reads = DATA_SOURCE_LABEL, .remedy = NEEDS_ACCESSES
#define TEXT KEY_OF_LABELS, .format = format_text
#define LATENCY KEY_OF_LABELS, .format = sort_key_format_label, .by_number = true

const struct sort_key hardware_keys[] = {
	{ INSTRUCTION_LATENCY_LABEL, "Local INSTR Latency", LATENCY },
	{ "ins_lat", "INSTR Latency", LATENCY, .reads = INSTRUCTION_LATENCY_LABEL, .times_samples = true,
	  .remedy = NEEDS_ACCESSES },
	{ PIPELINE_CYCLES_LABEL, "Local Retire Latency", LATENCY },
	{ "p_stage_cyc", "Retire Latency", LATENCY, .reads = PIPELINE_CYCLES_LABEL, .times_samples = true,
	  .remedy = NEEDS_ACCESSES },
	{ SIMD_LABEL, "Simd   ", TEXT },
	{ "dso_from", "Source Shared Object", SOURCE("dso") },
	{ "dso_to", "Target Shared Object", TARGET("dso") },
	{ "symbol_from", "Source Symbol", SOURCE("symbol") },
	{ "symbol_to", "Target Symbol", TARGET("symbol") },
	{ "mispredict", "Branch Mispredicted", NUMBER(add_prediction), OF_BRANCHES(BRANCH_FLAGS_LABEL) },
	{ "in_tx", "Branch in transaction", NUMBER(add_transaction), OF_BRANCHES(BRANCH_FLAGS_LABEL) },
	{ "abort", "Transaction abort", NUMBER(add_abort), OF_BRANCHES(BRANCH_FLAGS_LABEL) },
	{ "cycles", "Basic Block Cycles", NUMBER(add_cycles), OF_BRANCHES(BRANCH_CYCLES_LABEL),
	  .by_number = true },
	{ "srcline_from", "From Source:Line", SOURCE("srcline"), .needs_lines = true },
	{ "srcline_to", "To Source:Line", TARGET("srcline"), .needs_lines = true },
	{ "addr_from", "Source Address", SOURCE("addr") },
	{ "addr_to", "Target Address", TARGET("addr") },
	{ DATA_SYMBOL_LABEL, "Data Symbol", TEXT, .remedy = NEEDS_ACCESSES },
	{ DATA_OBJECT_LABEL, "Data Object", TEXT, .remedy = NEEDS_ACCESSES },
	{ "locked", "Locked", ACCESS(access_add_locked) },
	{ "tlb", "TLB access", ACCESS(access_add_tlb), .width = 22 },
	{ "mem", "Memory access", ACCESS(access_add_level), .width = 39 },
	{ "snoop", "Snoop", ACCESS(access_add_snoop), .width = 12 },
	{ CACHE_LINE_LABEL, "Data Cacheline", TEXT, .remedy = NEEDS_ACCESSES },
	{ PHYSICAL_ADDRESS_LABEL, "Data Physical Address", NUMBER(add_address),
	  .remedy = "Record with --phys-data." },
	{ DATA_PAGE_SIZE_LABEL, "Data Page Size", NUMBER(add_page_size), .by_number = true,
	  .remedy = "Record with --data-page-size." },
	{ "blocked", "Blocked", ACCESS(access_add_blocked), .width = 10 },
	{ 0 },
};
