#include "store/access_labels.h"

#include "model/access.h"
#include "model/sort_key.h"
#include "records/data_names.h"

enum {
	CACHE_LINE_BYTES = 64
};

enum kind {
	SOURCE,
	LATENCY,
	INSTRUCTION_LATENCY,
	PIPELINE_CYCLES,
	PHYSICAL_ADDRESS,
	PAGE_SIZE,
	SIMD,
	SYMBOL,
	OBJECT,
	CACHE_LINE,
	KIND_COUNT
};

static const struct {
	const char *label;
	u64 needs; /* of the event's sample type */
} kinds[KIND_COUNT] = {
	[SOURCE] = { DATA_SOURCE_LABEL, PERF_SAMPLE_DATA_SRC },
	[LATENCY] = { WEIGHT_LABEL, PERF_SAMPLE_WEIGHT_TYPE },
	[INSTRUCTION_LATENCY] = { INSTRUCTION_LATENCY_LABEL, PERF_SAMPLE_WEIGHT_STRUCT },
	[PIPELINE_CYCLES] = { PIPELINE_CYCLES_LABEL, PERF_SAMPLE_WEIGHT_STRUCT },
	[PHYSICAL_ADDRESS] = { PHYSICAL_ADDRESS_LABEL, PERF_SAMPLE_PHYS_ADDR },
	[PAGE_SIZE] = { DATA_PAGE_SIZE_LABEL, PERF_SAMPLE_DATA_PAGE_SIZE },
	[SIMD] = { SIMD_LABEL, PERF_SAMPLE_IP },
	[SYMBOL] = { DATA_SYMBOL_LABEL, PERF_SAMPLE_ADDR },
	[OBJECT] = { DATA_OBJECT_LABEL, PERF_SAMPLE_ADDR },
	[CACHE_LINE] = { CACHE_LINE_LABEL, PERF_SAMPLE_ADDR },
};

struct access_labels {
	const struct replay *replay;
	u32 wanted; /* a bit for each kind */
	bool only_of_accesses;
	struct data_names *names; /* NULL unless a label needs them */
	VEC(struct batch_label) list;
	struct strbuf symbol, line;
};

struct access_labels *access_labels_new(const struct replay *replay, const strvec *keys)
{
	struct access_labels *labels = NEW(struct access_labels);

	*labels = (struct access_labels){ .replay = replay, .only_of_accesses = !keys };
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		if (!keys || sort_keys_read(keys, kinds[kind].label))
			labels->wanted |= 1U << kind;
	if (labels->wanted >> SYMBOL)
		labels->names = data_names_new(replay->machine);
	return labels;
}

void access_labels_free(struct access_labels *labels)
{
	if (!labels)
		return;
	data_names_free(labels->names);
	vec_free(&labels->list);
	strbuf_free(&labels->symbol);
	strbuf_free(&labels->line);
	free(labels);
}

static bool describes_accesses(const struct perfdata_header *header)
{
	vec_for_each(event, &header->events)
		if (event->attr.sample_type & PERF_SAMPLE_DATA_SRC)
			return true;
	return false;
}

void access_labels_follow(struct access_labels *labels, const struct record *record)
{
	if (labels->names && (!labels->only_of_accesses || describes_accesses(&labels->replay->file->header)))
		data_names_follow(labels->names, record, labels->replay->now);
}

static const char *simd_text(u8 simd)
{
	if (!(simd & SIMD_SVE))
		return "";
	return simd & SIMD_EMPTY_PREDICATE     ? "[e] SVE"
	       : simd & SIMD_PARTIAL_PREDICATE ? "[p] SVE"
					       : "[.] SVE";
}

static const char *name_data(struct access_labels *labels, const struct record *record, u64 address,
			     struct strbuf *out)
{
	strbuf_truncate(out, 0);
	return data_names_find(labels->names, record->pid, labels->replay->now, address, out);
}

void access_labels_add(struct access_labels *labels, const struct record *record, struct batch_sample *sample)
{
	const struct perf_event_attr *attr = &labels->replay->file->header.events.items[record->event].attr;
	const struct record_sample *access = &record->sample;

	if (!labels->wanted || (labels->only_of_accesses && !(attr->sample_type & PERF_SAMPLE_DATA_SRC)))
		return;
	struct batch_label values[KIND_COUNT] = {
		[SOURCE].number = access->data_source,
		[LATENCY].number = record_weight(record, attr),
		[INSTRUCTION_LATENCY].number = (u16)(access->weight >> 32),
		[PIPELINE_CYCLES].number = access->weight >> 48,
		[PHYSICAL_ADDRESS].number = access->physical_address,
		[PAGE_SIZE].number = access->data_page_size,
		[SIMD].text = simd_text(access->simd),
	};

	if (labels->wanted & (1U << SYMBOL | 1U << OBJECT)) {
		values[OBJECT].text = name_data(labels, record, access->address, &labels->symbol);
		values[SYMBOL].text = labels->symbol.text;
	}
	if (labels->wanted & 1U << CACHE_LINE) {
		name_data(labels, record, access->address & -(u64)CACHE_LINE_BYTES, &labels->line);
		values[CACHE_LINE].text = labels->line.text;
	}
	labels->list.count = 0;
	for (size_t i = 0; i < sample->label_count; i++)
		vec_push(&labels->list, sample->labels[i]);
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		values[kind].key = kinds[kind].label;
		if (labels->wanted & 1U << kind && attr->sample_type & kinds[kind].needs)
			vec_push(&labels->list, values[kind]);
	}
	sample->labels = labels->list.items;
	sample->label_count = labels->list.count;
}
