#include "event/table_terms.h"

#include "base/text.h"

/* Intel's files give these the codes of their fixed counters; the kernel moves the general codes there. */
static const struct {
	const char *name, *terms;
} fixed_events[] = {
	{ "inst_retired.any", "event=0xc0" },
	{ "cpu_clk_unhalted.thread", "event=0x3c" },
	{ "cpu_clk_unhalted.core", "event=0x3c" },
	{ "cpu_clk_unhalted.thread_any", "event=0x3c,any=0x1" },
	{ "cpu_clk_unhalted.ref", "event=0,umask=0x3" },
};

static const struct {
	enum table_key key;
	const char *term;
} plain_fields[] = {
	{ KEY_CounterMask, "cmask" },	    { KEY_Invert, "inv" },	  { KEY_EdgeDetect, "edge" },
	{ KEY_AnyThread, "any" },	    { KEY_Equal, "eq" },	  { KEY_PortMask, "ch_mask" },
	{ KEY_FCMask, "fc_mask" },	    { KEY_RdWrMask, "rdwrmask" }, { KEY_EnAllCores, "enallcores" },
	{ KEY_EnAllSlices, "enallslices" }, { KEY_SliceId, "sliceid" },	  { KEY_ThreadMask, "threadmask" },
};

static const struct {
	u64 index;
	const char *term;
} registers[] = {
	{ 0x1a6, "offcore_rsp" }, { 0x1a7, "offcore_rsp" }, { 0x3f6, "ldlat" }, { 0x3f7, "frontend" }
};

/* Any other is uncore_UNIT. */
static const struct {
	const char *unit, *pmu;
} units[] = {
	{ "CBO", "uncore_cbox" },   { "SBO", "uncore_sbox" },	{ "QPI LL", "uncore_qpi" },
	{ "UPI LL", "uncore_upi" }, { "iMPH-U", "uncore_arb" }, { "L3PMC", "amd_l3" },
	{ "DFPMC", "amd_df" },	    { "UMCPMC", "amd_umc" },	{ "cpu_core", "cpu_core" },
	{ "cpu_atom", "cpu_atom" },
};

static u64 read_number(const char *text, char **end)
{
	return strtoull(text, end, strpbrk(text, "xX") ? 16 : 10);
}

/* Of a list such as "0x2A,0x2B", the first: the kernel knows the alternatives. */
static u64 number(const struct table_record *record, enum table_key key)
{
	return record->values[key] ? read_number(record->values[key], NULL) : 0;
}

const char *table_bad_code(const struct table_record *record)
{
	static const enum table_key codes[] = { KEY_EventCode, KEY_ConfigCode, KEY_UMask };

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		char *text = record->values[codes[i]], *end = NULL;

		if (text)
			read_number(text, &end);
		if (end && !strchr(",", end[strspn(end, " ")]))
			return text;
	}
	return NULL;
}

static bool has_value(const struct table_record *record, enum table_key key, const char *value)
{
	return record->values[key] && strcasecmp(record->values[key], value) == 0;
}

/* printf would take a fifth of the time of reading a table. */
static void add_hex(struct strbuf *terms, const char *name, u64 value)
{
	strbuf_add(terms, name);
	strbuf_add(terms, "=0x");
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		strbuf_add_char(terms, "0123456789abcdef"[value >> shift & 0xf]);
}

static void add_term(struct strbuf *terms, const char *name, u64 value)
{
	if (!value)
		return;
	strbuf_add_char(terms, ',');
	add_hex(terms, name, value);
}

static u64 unit_mask(const struct table_record *record)
{
	/* perfmon's extension repeats these two masks, which have terms of their own. */
	bool repeats = number(record, KEY_PortMask) || number(record, KEY_FCMask);

	return number(record, KEY_UMask) | (repeats ? 0 : number(record, KEY_UMaskExt) << 8);
}

static bool add_register(const struct table_record *record, struct strbuf *terms)
{
	u64 index = number(record, KEY_MSRIndex);

	for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
		if (registers[i].index == index) {
			add_term(terms, registers[i].term, number(record, KEY_MSRValue));
			return true;
		}
	}
	return !index;
}

/* perf's Filter holds terms. perfmon's names a register, whose value is in FILTER_VALUE. */
static bool add_filter(const struct table_record *record, struct strbuf *terms)
{
	const char *filter = record->values[KEY_Filter];
	u64 value = number(record, KEY_FILTER_VALUE);

	if (filter && strchr(filter, '='))
		strbuf_format(terms, ",%s", filter);
	else if (has_value(record, KEY_Filter, "Filter1"))
		add_term(terms, "config1", value >> 32 ? value : value << 32);
	else if (value)
		return false;
	return true;
}

char *table_terms(const struct table_record *record)
{
	AUTO_STRBUF struct strbuf terms = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(fixed_events); i++)
		if (has_value(record, KEY_EventName, fixed_events[i].name))
			return mem_string(fixed_events[i].terms);
	if (has_value(record, KEY_CounterType, "FREERUN"))
		return NULL;
	if (record->values[KEY_Unit] && has_value(record, KEY_Counter, "FIXED"))
		return mem_string("event=0xff");
	if (record->values[KEY_ConfigCode])
		add_hex(&terms, "config", number(record, KEY_ConfigCode));
	else
		add_hex(&terms, "event", number(record, KEY_EventCode) | number(record, KEY_ExtSel) << 8);
	add_term(&terms, "umask", unit_mask(record));
	for (size_t i = 0; i < ARRAY_SIZE(plain_fields); i++)
		add_term(&terms, plain_fields[i].term, number(record, plain_fields[i].key));
	return add_register(record, &terms) && add_filter(record, &terms) ? strbuf_take(&terms) : NULL;
}

char *table_pmu_of_unit(const char *unit)
{
	const char *comma = strchr(unit, ',');

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (text_equal(unit, units[i].unit))
			return mem_string(units[i].pmu);
	/* "hisi_sccl,ddrc" stands for hisi_sccl1_ddrc0 and the like. */
	if (comma)
		return mem_format("%.*s*_%s*", (int)(comma - unit), unit, comma + 1);
	return text_lower(mem_format("uncore_%s", unit));
}
