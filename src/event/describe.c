#include "event/describe.h"

#include "base/escape.h"
#include "event/generic.h"
#include "event/terms.h"
#include "event/tracefs.h"

#define RULE "------------------------------------------------------------\n"

/* By bit number. */
#define SAMPLE_TYPES                                                                                     \
	"IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER " \
	"WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE "          \
	"CODE_PAGE_SIZE WEIGHT_STRUCT"
#define READ_FORMATS "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST"
#define BRANCH_TYPES                                                                                     \
	"USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP " \
	"CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS"

struct field_printer {
	FILE *file;
	const char *recorded_name; /* of an event that this machine cannot be asked about, or NULL */
	const char *separator;	   /* before the next field of a single line; NULL for a line each */
};

static void print_field(struct field_printer *out, const char *name, const char *value)
{
	if (!out->separator) {
		fprintf(out->file, "  %-32s %s\n", name, value);
		return;
	}
	fprintf(out->file, "%s %s: %s", out->separator, name, value);
	out->separator = ",";
}

static void print_number(struct field_printer *out, const char *name, const char *format, u64 value,
			 const char *meaning)
{
	AUTO_STRBUF struct strbuf text = { 0 };

	strbuf_format(&text, format, value);
	if (meaning && *meaning) {
		strbuf_add(&text, " (");
		strbuf_add(&text, meaning);
		strbuf_add_char(&text, ')');
	}
	print_field(out, name, strbuf_text(&text));
}

static void print_if_set(struct field_printer *out, const char *name, const char *format, u64 value)
{
	if (value)
		print_number(out, name, format, value, NULL);
}

static void print_bits(struct field_printer *out, const char *name, u64 value, const char *bit_names)
{
	AUTO_STRVEC strvec names = { 0 };
	AUTO_STRBUF struct strbuf text = { 0 };

	if (!value)
		return;
	strvec_split(&names, bit_names, " ");
	for (size_t bit = 0; bit < names.count; bit++)
		if (value >> bit & 1)
			strbuf_format(&text, "%s%s", text.length ? "|" : "", names.items[bit]);
	print_field(out, name, strbuf_text(&text));
}

static void describe_tracepoint(u64 id, struct strbuf *out)
{
	AUTO_VALUE(tracefs_close) struct tracefs tracefs = { 0 };
	AUTO(error_free) struct error *err = tracefs_open(&tracefs);
	AUTO_FREE char *name = err ? NULL : tracefs_name(&tracefs, id);

	strbuf_add(out, name ?: "");
}

static void print_identity(const struct perf_event_attr *attr, struct field_printer *out)
{
	static const char *const types[PERF_TYPE_MAX] = {
		"PERF_TYPE_HARDWARE", "software", "tracepoint", "PERF_TYPE_HW_CACHE", "cpu", "breakpoint",
	};
	AUTO_VALUE(pmu_set_free) struct pmu_set pmus = { 0 };
	AUTO_STRBUF struct strbuf config = { 0 };
	struct pmu *pmu = out->recorded_name ? NULL : pmu_set_find_type(&pmus, attr->type);
	const char *type = attr->type < PERF_TYPE_MAX ? types[attr->type] : NULL;

	if (attr->type == PERF_TYPE_TRACEPOINT && out->recorded_name)
		escape_terminal(&config, out->recorded_name);
	else if (attr->type == PERF_TYPE_TRACEPOINT)
		describe_tracepoint(attr->config, &config);
	else if (pmu)
		strbuf_add(&config, terms_name_config(pmu, attr->config) ?: "");
	generic_describe_config(attr->type, attr->config, &config);
	print_number(out, "type", "%llu", attr->type, pmu ? pmu->name : type);
	print_if_set(out, "size", "%llu", attr->size);
	print_number(out, "config", "%#llx", attr->config, config.text);
}

#define PRINT(field) print_if_set(out, #field, "%llu", attr->field)

static void print_flags(const struct perf_event_attr *attr, struct field_printer *out)
{
	PRINT(disabled);
	PRINT(inherit);
	PRINT(pinned);
	PRINT(exclusive);
	PRINT(exclude_user);
	PRINT(exclude_kernel);
	PRINT(exclude_hv);
	PRINT(exclude_idle);
	PRINT(mmap);
	PRINT(comm);
	PRINT(freq);
	PRINT(inherit_stat);
	PRINT(enable_on_exec);
	PRINT(task);
	PRINT(watermark);
	PRINT(precise_ip);
	PRINT(mmap_data);
	PRINT(sample_id_all);
	PRINT(exclude_host);
	PRINT(exclude_guest);
	PRINT(exclude_callchain_kernel);
	PRINT(exclude_callchain_user);
	PRINT(mmap2);
	PRINT(comm_exec);
	PRINT(use_clockid);
	PRINT(context_switch);
	PRINT(write_backward);
	PRINT(namespaces);
	PRINT(ksymbol);
	PRINT(bpf_event);
	PRINT(aux_output);
	PRINT(cgroup);
	PRINT(text_poke);
	PRINT(build_id);
	PRINT(inherit_thread);
	PRINT(remove_on_exec);
	PRINT(sigtrap);
}

static void print_attr(const struct perf_event_attr *attr, struct field_printer *out)
{
	print_identity(attr, out);
	print_if_set(out, "{ sample_period, sample_freq }", "%llu", attr->sample_period);
	print_bits(out, "sample_type", attr->sample_type, SAMPLE_TYPES);
	print_bits(out, "read_format", attr->read_format, READ_FORMATS);
	print_flags(attr, out);
	print_if_set(out, "{ wakeup_events, wakeup_watermark }", "%llu", attr->wakeup_events);
	PRINT(bp_type);
	print_if_set(out, "{ bp_addr, config1 }", "%#llx", attr->config1);
	print_if_set(out, "{ bp_len, config2 }", "%#llx", attr->config2);
	print_bits(out, "branch_sample_type", attr->branch_sample_type, BRANCH_TYPES);
	print_if_set(out, "sample_regs_user", "%#llx", attr->sample_regs_user);
	PRINT(sample_stack_user);
	print_if_set(out, "clockid", "%lld", attr->clockid);
	print_if_set(out, "sample_regs_intr", "%#llx", attr->sample_regs_intr);
	PRINT(aux_watermark);
	PRINT(sample_max_stack);
	PRINT(aux_sample_size);
	PRINT(sig_data);
}

void describe_attr(const struct perf_event_attr *attr, FILE *out)
{
	fputs(RULE "perf_event_attr:\n", out);
	print_attr(attr, &(struct field_printer){ .file = out });
	fputs(RULE, out);
}

static void print_name(const char *name, FILE *out)
{
	AUTO_STRBUF struct strbuf text = { 0 };

	escape_terminal(&text, name);
	fputs(strbuf_text(&text), out);
}

static void print_groups(const struct described_event *events, size_t count, FILE *out)
{
	for (size_t i = 0; i < count; i++) {
		bool leads = events[i].leader == i,
		     more = i + 1 < count && events[i + 1].leader == events[i].leader;

		print_name(leads && more && events[i].group_name ? events[i].group_name : "", out);
		fputs(!leads ? "," : more ? "{" : "", out);
		print_name(events[i].name, out);
		fputs(more ? "" : leads ? "\n" : "}\n", out);
	}
}

void describe_events(const struct described_event *events, size_t count, char form, FILE *out)
{
	if (form == 'g') {
		print_groups(events, count, out);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		const struct described_event *event = &events[i];

		print_name(event->name, out);
		if (form == 'v' && event->attr)
			print_attr(event->attr, &(struct field_printer){
							out, event->is_recorded ? event->name : NULL, ":" });
		else if (form == 'F' && event->attr)
			fprintf(out, ": sample_%s=%llu", event->attr->freq ? "freq" : "period",
				event->attr->sample_period);
		fputc('\n', out);
	}
}

void describe_counting(const struct event_list *list, struct attr_context context, char form, FILE *out)
{
	size_t count = list->events.count;
	AUTO_FREE struct described_event *events = NEW_ARRAY(struct described_event, count);
	AUTO_FREE struct perf_event_attr *attrs = NEW_ARRAY(struct perf_event_attr, count);

	for (size_t i = 0; i < count; i++) {
		const struct event *event = &list->events.items[i];

		if (event->parts.count)
			attrs[i] = attr_for_counting(list, i, 0, context);
		events[i] = (struct described_event){ event->name, event->parts.count ? &attrs[i] : NULL,
						      .leader = event->leader };
	}
	describe_events(events, count, form, out);
}
