/* `report --stats` and -D for a perf.data. */
#include "base/escape.h"
#include "out/record_text.h"
#include "records/branch.h"

enum {
	BYTES_A_LINE = 16
};

static void add_count(struct strbuf *out, const char *name, u64 count)
{
	if (count)
		strbuf_format(out, "%20s events: %10llu\n", name, count);
}

static void add_record_counts(const struct perfdata *file, struct strbuf *out)
{
	u64 total = 0;

	for (u32 type = 0; type < PERFDATA_TYPE_END; type++)
		total += perfdata_type_name(type) ? file->counts[type] : 0;
	strbuf_format(out, "\nAggregated stats:%s\n",
		      file->counts[PERFDATA_AUXTRACE_INFO]
			      ? " (excludes AUX area (e.g. instruction trace) decoded / synthesized events)"
			      : "");
	add_count(out, "TOTAL", total);
	for (u32 type = 0; type < PERFDATA_TYPE_END; type++)
		if (file->counts[type] && perfdata_type_name(type))
			strbuf_format(out, "%20s events: %10llu  (%4.1f%%)\n", perfdata_type_name(type),
				      file->counts[type], 100.0 * (double)file->counts[type] / (double)total);
}

static void add_event_counts(const struct replay *replay, size_t event, struct strbuf *out)
{
	const struct replay_books *books = &replay->books.items[event];
	u64 lost = replay_lost(replay, event, LOSS_RING_FULL) + replay_lost(replay, event, LOSS_DROPPED);

	if (!books->samples && !lost && !books->filtered_in_bpf)
		return;
	escape_terminal(out, replay->file->header.events.items[event].name);
	strbuf_add(out, " stats:\n");
	add_count(out, "SAMPLE", books->samples);
	add_count(out, "LOST_SAMPLES", lost);
	add_count(out, "LOST_SAMPLES (BPF)", books->filtered_in_bpf);
}

static struct error *write_stats_after(struct perfdata *file, const struct replay_sink *sink, FILE *out)
{
	AUTO(replay_free) struct replay *replay = NULL;
	AUTO_STRBUF struct strbuf text = { 0 };

	TRY(replay_new(file, &(struct replay_options){ .in_file_order = true }, &replay));
	TRY(replay_run(replay, sink));
	add_record_counts(file, &text);
	for (size_t event = 0; event < replay->books.count; event++)
		add_event_counts(replay, event, &text);
	fputs(strbuf_text(&text), out);
	return NULL;
}

struct error *record_text_write_stats(struct perfdata *file, FILE *out)
{
	return write_stats_after(file, &(struct replay_sink){ 0 }, out);
}

static void add_bytes(const u8 *bytes, size_t size, struct strbuf *out)
{
	static const char digits[] = "0123456789abcdef";

	strbuf_format(out, ".\n. ... raw event: size %zu bytes\n", size);
	for (size_t line = 0; line < size; line += BYTES_A_LINE) {
		size_t end = MIN(line + BYTES_A_LINE, size);

		strbuf_format(out, ".  %04zx: ", line);
		for (size_t i = line; i < end; i++)
			strbuf_add_bytes(out, (char[]){ ' ', digits[bytes[i] >> 4], digits[bytes[i] & 15] },
					 3);
		strbuf_repeat(out, ' ', 2 + 3 * (long)(line + BYTES_A_LINE - end));
		for (size_t i = line; i < end; i++)
			strbuf_add_char(out, (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.'));
		strbuf_add_char(out, '\n');
	}
}

static void add_words(const struct record *record, const char *title, struct record_words words,
		      struct strbuf *out)
{
	strbuf_format(out, "... %s: nr:%zu\n", title, words.count);
	for (size_t i = 0; i < words.count; i++)
		strbuf_format(out, "..... %2zu: %016llx\n", i, record_word(record, words, i));
}

static void add_branches(const struct record *record, struct strbuf *out)
{
	strbuf_format(out, "... branch stack: nr:%zu\n", branch_count(record));
	for (size_t i = 0; i < branch_count(record); i++) {
		struct branch branch = branch_at(record, i);

		strbuf_format(out, "..... %2zu: %016llx -> %016llx %u cycles %s%s%s%s\n", i, branch.from,
			      branch.to, branch.cycles, branch.mispredicted ? "M" : " ",
			      branch.predicted ? "P" : " ", branch.aborted ? "A" : " ",
			      branch.in_transaction ? "T" : " ");
	}
}

static void add_sample_parts(const struct record *record, const struct perf_event_attr *attr,
			     struct strbuf *out)
{
	const struct record_sample *sample = &record->sample;
	const struct {
		u64 field;
		const char *format;
		u64 value;
	} numbers[] = {
		{ PERF_SAMPLE_STACK_USER, "... ustack: size %llu\n", sample->stack_size },
		{ PERF_SAMPLE_WEIGHT_TYPE, "... weight: %llu\n", record_weight(record, attr) },
		{ PERF_SAMPLE_DATA_SRC, " . data_src: %#llx\n", sample->data_source },
		{ PERF_SAMPLE_PHYS_ADDR, " .. phys_addr: %#llx\n", sample->physical_address },
		{ PERF_SAMPLE_CGROUP, " .. cgroup: %llu\n", sample->cgroup },
		{ PERF_SAMPLE_DATA_PAGE_SIZE, " .. data page size: %llu\n", sample->data_page_size },
		{ PERF_SAMPLE_CODE_PAGE_SIZE, " .. code page size: %llu\n", sample->code_page_size },
		{ PERF_SAMPLE_TRANSACTION, "... transaction: %llx\n", sample->transaction },
		{ PERF_SAMPLE_AUX, "... aux: size %llu\n", sample->aux_size },
	};

	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		add_words(record, "FP chain", sample->chain, out);
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		add_branches(record, out);
	if (attr->sample_type & PERF_SAMPLE_REGS_USER)
		add_words(record, "user regs", sample->user_registers.values, out);
	if (attr->sample_type & PERF_SAMPLE_REGS_INTR)
		add_words(record, "intr regs", sample->interrupt_registers.values, out);
	if (attr->sample_type & PERF_SAMPLE_READ)
		add_words(record, "sample_read", sample->read, out);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (attr->sample_type & numbers[i].field)
			strbuf_format(out, numbers[i].format, numbers[i].value);
}

struct dump {
	const struct perfdata *file;
	FILE *out;
};

static struct error *dump_record(void *context, const struct perfdata_record *raw)
{
	const struct dump *dump = context;
	const struct perfdata_header *header = &dump->file->header;
	struct cursor bytes = { raw->bytes, raw->size, .swap = header->formats.swap };
	AUTO_STRBUF struct strbuf text = { 0 };
	struct record record;

	strbuf_format(&text, "\n%#llx [%#x]: event: %u\n", raw->offset, raw->size, raw->type);
	add_bytes(raw->bytes, raw->size, &text);
	strbuf_add_char(&text, '\n');
	bool is_decoded = raw->type < PERFDATA_FIRST_TYPE &&
			  record_decode(&header->formats, raw->bytes, raw->size, &record);

	if (is_decoded && record.cpu >= 0)
		strbuf_format(&text, "%d ", record.cpu);
	if (is_decoded && header->events.items[record.event].attr.sample_type & PERF_SAMPLE_TIME)
		strbuf_format(&text, "%llu ", record.time);
	strbuf_format(&text, "%#llx [%#x]: ", raw->offset, raw->size);
	if (is_decoded)
		record_text_add(&record, bytes, &text);
	else
		strbuf_format(&text, "PERF_RECORD_%s", perfdata_type_name(raw->type) ?: "UNKNOWN");
	strbuf_add_char(&text, '\n');
	if (is_decoded && raw->type == PERF_RECORD_SAMPLE)
		add_sample_parts(&record, &header->events.items[record.event].attr, &text);
	return fputs(text.text, dump->out) < 0 ? error_system(errno, "cannot write the output") : NULL;
}

struct error *record_text_write_dump(struct perfdata *file, FILE *out)
{
	return write_stats_after(
		file, &(struct replay_sink){ .raw = dump_record, .context = &(struct dump){ file, out } },
		out);
}
