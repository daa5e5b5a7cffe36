/* An entry of `script` in perf's layout. */
#include "base/clock.h"
#include "base/escape.h"
#include "model/access.h"
#include "out/align.h"
#include "out/number.h"
#include "out/script_page.h"

static void add_text(struct strbuf *out, const char *text, long width)
{
	size_t start = out->length;

	escape_terminal(out, text);
	align_right(out, start, width);
}

static void add_number(struct strbuf *out, u64 value, long width)
{
	size_t start = out->length;

	number_add_whole(out, value, NULL);
	align_right(out, start, width);
}

static void add_id(struct strbuf *out, s32 id, void (*align)(struct strbuf *, size_t, long))
{
	size_t start = out->length;

	strbuf_repeat(out, '-', id < 0);
	number_add_whole(out, llabs(id), NULL);
	align(out, start, 7);
}

static void add_task(const struct script_entry *entry, struct strbuf *out)
{
	bool has_pid = entry->fields & FIELD_PID, has_tid = entry->fields & FIELD_TID;

	if (entry->fields & FIELD_COMM) {
		add_text(out, entry->comm, entry->has_chain && entry->fields & FIELD_IP ? 0 : 16);
		strbuf_add_char(out, ' ');
	}
	if (!has_pid && !has_tid)
		return;
	add_id(out, has_pid ? entry->pid : entry->tid, align_right);
	if (has_pid && has_tid) {
		strbuf_add_char(out, '/');
		add_id(out, entry->tid, align_left);
	}
	strbuf_add_char(out, ' ');
}

static void add_cpu(u32 cpu, struct strbuf *out)
{
	strbuf_add_char(out, '[');
	strbuf_repeat(out, '0', (cpu < 100) + (cpu < 10));
	number_add_whole(out, cpu, NULL);
	strbuf_add(out, "] ");
}

void script_line_add_time(u64 time, bool nanoseconds, struct strbuf *out)
{
	size_t start = out->length;

	number_add_seconds(out, time, NULL);
	align_right(out, start, 15);
	strbuf_truncate(out, out->length - (nanoseconds ? 0 : 3));
	strbuf_add(out, ": ");
}

void script_line_add_name(const struct script_name *name, u32 fields, struct strbuf *out)
{
	if (fields & FIELD_SYM) {
		strbuf_repeat(out, ' ', !(fields & FIELD_JOINED));
		escape_terminal(out, name->symbol ?: "[unknown]");
		if (name->symbol && fields & FIELD_SYMOFF) {
			strbuf_add(out, "+0x");
			number_add_hex(out, name->offset, 0);
		}
	}
	if (fields & FIELD_DSO && !name->inlined) {
		strbuf_add(out, " (");
		escape_terminal(out, name->file);
		strbuf_add_char(out, ')');
	}
	if (fields & FIELD_SRCLINE) {
		strbuf_add(out, "\n  ");
		escape_terminal(out, name->source ?: "??:0");
	}
	if (name->inlined)
		strbuf_add(out, " (inlined)");
}

const char *script_branch_type(const struct branch *branch)
{
	static const char *const types[] = { "",	 "COND", "UNCOND",  "IND",    "CALL",
					     "IND_CALL", "RET",	 "SYSCALL", "SYSRET", "COND_CALL",
					     "COND_RET", "ERET", "IRQ",	    "SERROR", "NO_TX" };
	static const char *const new_types[] = { "FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1",
						 "ARCH_2",     "ARCH_3",     "ARCH_4",	   "ARCH_5" };

	if (branch->type < ARRAY_SIZE(types))
		return types[branch->type];
	return branch->new_type < ARRAY_SIZE(new_types) ? new_types[branch->new_type] : "";
}

const char *script_branch_speculation(const struct branch *branch)
{
	static const char *const names[] = { "", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
					     "SPEC_CORRECT_PATH" };

	return names[branch->speculation];
}

static void add_branch_end(struct script_page *page, u32 fields, u64 address, u32 frame)
{
	u32 named = fields & FIELD_DSO;

	if (fields & FIELD_BRSTACK) {
		strbuf_add(&page->text, "0x");
		number_add_hex(&page->text, address, 0);
	} else {
		named |= FIELD_SYM | FIELD_SYMOFF | FIELD_JOINED;
	}
	if (named)
		script_page_add_hole(page, HOLE_NAME_ONLY, named, (struct script_place){ .frame = frame });
}

static void add_branch(struct script_page *page, u32 fields, const struct script_branch *taken)
{
	const struct branch *branch = &taken->branch;

	strbuf_repeat(&page->text, ' ', !!(fields & FIELD_BRSTACK));
	add_branch_end(page, fields, branch->from, taken->from_frame);
	strbuf_add_char(&page->text, '/');
	add_branch_end(page, fields, branch->to, taken->to_frame);
	strbuf_format(&page->text, "/%c/%c/%c/%u/%s/%s ",
		      branch->predicted	     ? 'P'
		      : branch->mispredicted ? 'M'
					     : '-',
		      branch->in_transaction ? 'X' : '-', branch->aborted ? 'A' : '-', branch->cycles,
		      script_branch_type(branch),
		      branch->speculation ? script_branch_speculation(branch) : "-");
}

/* As in perf, the column is as wide as its widest value so far. */
static void add_data_source(struct script_page *page, u64 source)
{
	size_t start = page->text.length;

	number_add_hex(&page->text, source, 16);
	strbuf_add_char(&page->text, ' ');
	access_add_all(source, &page->text);
	page->source_width = MAX(page->source_width, (long)(page->text.length - start));
	align_left(&page->text, start, page->source_width);
}

static void add_sample(struct script_page *page, const struct script_entry *entry)
{
	struct strbuf *out = &page->text;
	u32 fields = entry->fields;

	if (fields & FIELD_PERIOD) {
		add_number(out, entry->period, 10);
		strbuf_add_char(out, ' ');
	}
	if (fields & FIELD_EVENT) {
		add_text(out, entry->event, page->event_width);
		strbuf_add(out, ": ");
	}
	if (fields & FIELD_TRACE)
		escape_terminal(out, entry->trace);
	if (fields & FIELD_ADDR)
		number_add_hex(out, entry->address.address, 16);
	if (entry->data_name)
		script_line_add_name(entry->data_name, fields & ~FIELD_SRCLINE, out);
	else if (entry->names_address)
		script_page_add_hole(page, HOLE_NAME_ONLY, fields & ~FIELD_SRCLINE, entry->address);
	if (fields & FIELD_DATA_SRC)
		add_data_source(page, entry->data_source);
	if (fields & FIELD_WEIGHT)
		add_number(out, entry->weight, 16);
	if (fields & FIELD_CGROUP) {
		strbuf_add_char(out, ' ');
		escape_terminal(out, entry->cgroup ?: "unknown");
	}
	strbuf_repeat(out, '\n', fields & FIELD_IP && entry->has_chain);
	for (size_t i = 0; fields & FIELD_IP && i < entry->depth; i++)
		script_page_add_hole(page, entry->has_chain ? HOLE_IN_CHAIN : HOLE_IN_LINE, fields,
				     entry->places[i]);
	for (size_t i = 0; i < entry->branch_count; i++)
		add_branch(page, fields, &entry->branches[i]);
}

void script_line_add(struct script_page *page, const struct script_entry *entry)
{
	add_task(entry, &page->text);
	if (entry->fields & FIELD_CPU)
		add_cpu(entry->cpu, &page->text);
	if (entry->fields & FIELD_TIME)
		script_page_add_time(page, entry->time);
	if (entry->record)
		strbuf_add(&page->text, entry->record);
	else
		add_sample(page, entry);
	strbuf_add_char(&page->text, '\n');
}
