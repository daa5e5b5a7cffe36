#include "model/access.h"

#include "model/sort_key.h"

/* Appends the names of the bits that are set. False if there are none. */
static bool add_bits(u64 bits, const char *const *names, size_t count, struct strbuf *out)
{
	size_t start = out->length;

	for (size_t bit = 0; bit < count; bit++)
		if (bits >> bit & 1 && names[bit])
			strbuf_format(out, "%s%s", out->length > start ? " or " : "", names[bit]);
	return out->length > start;
}

static void add_numbered_level(union perf_mem_data_src source, struct strbuf *out)
{
	static const char *const levels[16] = {
		NULL,  "L1",  "L2",	   "L3",      "L4",  "L2 MHB", "Memory-side Cache", "L0", "Uncached",
		"CXL", "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM"
	};
	static const char *const hops[8] = { NULL, "core, same node ", "node, same socket ",
					     "socket, same board ", "board " };

	strbuf_format(out, "%s%s%s", source.mem_remote ? "Remote " : "", hops[source.mem_hops] ?: "",
		      levels[source.mem_lvl_num]);
}

void access_add_level(u64 source, struct strbuf *out)
{
	static const char *const levels[] = { [3] = "L1",
					      "LFB/MAB",
					      "L2",
					      "L3",
					      "Local RAM",
					      "Remote RAM (1 hop)",
					      "Remote RAM (2 hops)",
					      "Remote Cache (1 hop)",
					      "Remote Cache (2 hops)",
					      "I/O",
					      "Uncached" };
	union perf_mem_data_src fields = { source };

	if (fields.mem_lvl_num && fields.mem_lvl_num != PERF_MEM_LVLNUM_NA) {
		add_numbered_level(fields, out);
	} else if (!add_bits(fields.mem_lvl, levels, ARRAY_SIZE(levels), out)) {
		strbuf_add(out, "N/A");
		return;
	}
	strbuf_add(out, fields.mem_lvl & PERF_MEM_LVL_HIT    ? " hit"
			: fields.mem_lvl & PERF_MEM_LVL_MISS ? " miss"
							     : "");
}

void access_add_snoop(u64 source, struct strbuf *out)
{
	static const char *const answers[] = { "N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer" };
	union perf_mem_data_src fields = { source };

	if (!add_bits(fields.mem_snoop | fields.mem_snoopx << 5, answers, ARRAY_SIZE(answers), out))
		strbuf_add(out, "N/A");
}

void access_add_tlb(u64 source, struct strbuf *out)
{
	static const char *const places[] = { "N/A", [3] = "L1", "L2", "Walker", "Fault" };
	union perf_mem_data_src fields = { source };

	if (!add_bits(fields.mem_dtlb, places, ARRAY_SIZE(places), out))
		strbuf_add(out, "N/A");
	strbuf_add(out, fields.mem_dtlb & PERF_MEM_TLB_HIT ? " hit" : "");
	strbuf_add(out, fields.mem_dtlb & PERF_MEM_TLB_MISS ? " miss" : "");
}

void access_add_locked(u64 source, struct strbuf *out)
{
	u64 lock = (union perf_mem_data_src){ source }.mem_lock;

	strbuf_add(out, lock & PERF_MEM_LOCK_NA ? "N/A" : lock & PERF_MEM_LOCK_LOCKED ? "Yes" : "No");
}

void access_add_blocked(u64 source, struct strbuf *out)
{
	u64 blocked = (union perf_mem_data_src){ source }.mem_blk;

	if (!blocked || blocked & PERF_MEM_BLK_NA)
		strbuf_add(out, " N/A");
	else
		strbuf_format(out, "%s%s", blocked & PERF_MEM_BLK_DATA ? " Data" : "",
			      blocked & PERF_MEM_BLK_ADDR ? " Addr" : "");
}

static void add_operation(u64 source, struct strbuf *out)
{
	static const char *const names[] = { "N/A", "LOAD", "STORE", "PFETCH", "EXEC" };
	u32 operations = (union perf_mem_data_src){ source }.mem_op;

	strbuf_add(out, operations ? names[__builtin_ctz(operations)] : "No");
}

void access_add_all(u64 source, struct strbuf *out)
{
	static const struct {
		const char *title;
		void (*add)(u64 source, struct strbuf *out);
	} aspects[] = {
		{ "OP", add_operation },   { "LVL", access_add_level },	 { "SNP", access_add_snoop },
		{ "TLB", access_add_tlb }, { "LCK", access_add_locked }, { "BLK", access_add_blocked }
	};

	for (size_t i = 0; i < ARRAY_SIZE(aspects); i++) {
		strbuf_format(out, "|%s ", aspects[i].title);
		aspects[i].add(source, out);
	}
}

void access_weigh_rows(struct profile *profile)
{
	u32 key = profile_string(profile, WEIGHT_LABEL);

	vec_for_each(row, &profile->rows) {
		const struct label *weight = profile_label(profile, row->labels, key);
		u64 period = row->samples * (weight && weight->unit && weight->value ? weight->value : 1);

		profile->events.items[row->event].period += period - MOVE_LEAVING(row->period, period);
	}
	vec_for_each(event, &profile->events)
		event->unit = profile_string(profile, "count");
}
