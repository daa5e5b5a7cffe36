/* An entry of `script` as a JSON object on one line. Addresses are strings, as they pass 53 bits. */
#include "out/json.h"
#include "out/script_page.h"

void script_json_add_name(const struct script_name *name, u32 fields, struct strbuf *out)
{
	if (fields & FIELD_SYM)
		json_text(out, "sym", name->symbol);
	if (fields & FIELD_SYMOFF && name->symbol)
		json_number(out, "symoff", name->offset);
	if (fields & FIELD_DSO)
		json_text(out, "dso", name->file);
	if (fields & FIELD_SRCLINE)
		json_text(out, "srcline", name->source);
	if (name->inlined)
		strbuf_add(out, ",\"inlined\":true");
}

static void add_branch_ends(struct script_page *page, u32 fields, const struct script_branch *taken)
{
	fields = (fields & FIELD_DSO) | FIELD_SYM | FIELD_SYMOFF;
	strbuf_add(&page->text, ",\"ends\":[{\"end\":\"from\"");
	script_page_add_hole(page, HOLE_IN_LINE, fields,
			     (struct script_place){ taken->branch.from, .frame = taken->from_frame });
	strbuf_add(&page->text, "},{\"end\":\"to\"");
	script_page_add_hole(page, HOLE_IN_LINE, fields,
			     (struct script_place){ taken->branch.to, .frame = taken->to_frame });
	strbuf_add(&page->text, "}]");
}

static void add_branches(struct script_page *page, const struct script_entry *entry)
{
	struct strbuf *out = &page->text;

	strbuf_add(out, ",\"brstack\":[");
	for (size_t i = 0; i < entry->branch_count; i++) {
		const struct branch *branch = &entry->branches[i].branch;

		strbuf_format(out, "%s{\"from\":\"0x%llx\",\"to\":\"0x%llx\",\"mispredicted\":%s",
			      i ? "," : "", branch->from, branch->to,
			      branch->predicted	     ? "false"
			      : branch->mispredicted ? "true"
						     : "null");
		if (branch->cycles)
			json_number(out, "cycles", branch->cycles);
		if (branch->type)
			json_text(out, "type", script_branch_type(branch));
		if (branch->speculation)
			json_text(out, "speculation", script_branch_speculation(branch));
		if (entry->fields & FIELD_BRSTACKSYM)
			add_branch_ends(page, entry->fields, &entry->branches[i]);
		strbuf_add_char(out, '}');
	}
	strbuf_add_char(out, ']');
}

static void add_places(struct script_page *page, const struct script_entry *entry)
{
	strbuf_add(&page->text, entry->has_chain ? ",\"callchain\":[" : "");
	for (size_t i = 0; i < entry->depth; i++)
		script_page_add_hole(page, entry->has_chain ? HOLE_IN_CHAIN : HOLE_IN_LINE, entry->fields,
				     entry->places[i]);
	strbuf_add(&page->text, entry->has_chain ? "]" : "");
}

static void add_sample(struct script_page *page, const struct script_entry *entry)
{
	struct strbuf *out = &page->text;

	if (entry->fields & FIELD_PERIOD)
		json_number(out, "period", entry->period);
	if (entry->fields & FIELD_EVENT)
		json_text(out, "event", entry->event);
	if (entry->fields & FIELD_TRACE)
		json_text(out, "trace", entry->trace);
	if (entry->fields & FIELD_ADDR)
		strbuf_format(out, ",\"addr\":\"0x%llx\"", entry->address.address);
	if (entry->fields & FIELD_DATA_SRC)
		strbuf_format(out, ",\"data_src\":\"0x%llx\"", entry->data_source);
	if (entry->fields & FIELD_WEIGHT)
		json_number(out, "weight", entry->weight);
	if (entry->fields & FIELD_CGROUP)
		json_text(out, "cgroup", entry->cgroup);
	if (entry->fields & FIELD_IP)
		add_places(page, entry);
	if (entry->fields & FIELDS_OF_BRANCHES)
		add_branches(page, entry);
}

void script_json_add(struct script_page *page, const struct script_entry *entry)
{
	struct strbuf *out = &page->text;

	strbuf_add(out, entry->record ? "{\"type\":\"record\"" : "{\"type\":\"sample\"");
	if (entry->fields & FIELD_COMM)
		json_text(out, "comm", entry->comm);
	if (entry->fields & FIELD_PID)
		json_number_if_known(out, "pid", entry->pid, entry->pid >= 0);
	if (entry->fields & FIELD_TID)
		json_number_if_known(out, "tid", entry->tid, entry->tid >= 0);
	if (entry->fields & FIELD_CPU)
		json_number_if_known(out, "cpu", entry->cpu, entry->cpu >= 0);
	if (entry->fields & FIELD_TIME) {
		json_key(out, "time");
		script_page_add_time(page, entry->time);
	}
	if (entry->record)
		json_text(out, "record", entry->record);
	else
		add_sample(page, entry);
	strbuf_add(out, "}\n");
}
