#include "event/attr.h"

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

struct perf_event_attr attr_for_counting(const struct event_list *list, size_t event, size_t part,
					 struct attr_context context)
{
	const struct event *events = list->events.items;
	struct perf_event_attr attr = events[event].parts.items[part].attr;
	size_t leader = events[event].leader;

	attr.sample_period = 0;
	attr.freq = 0;
	attr.sample_type = PERF_SAMPLE_IDENTIFIER;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.inherit = context.inherit;
	attr.disabled = leader == event;
	attr.enable_on_exec = leader == event && context.starts_on_exec;
	return attr;
}

static void print_number(FILE *out, const char *name, const char *format, u64 value, const char *meaning)
{
	fprintf(out, "  %-32s ", name);
	fprintf(out, format, value);
	fprintf(out, meaning && *meaning ? " (%s)\n" : "\n", meaning);
}

static void print_if_set(FILE *out, const char *name, const char *format, u64 value)
{
	if (value)
		print_number(out, name, format, value, NULL);
}

static void print_bits(FILE *out, const char *name, u64 value, const char *bit_names)
{
	AUTO_STRVEC strvec names = { 0 };
	const char *separator = "";

	if (!value)
		return;
	strvec_split(&names, bit_names, " ");
	fprintf(out, "  %-32s ", name);
	for (size_t bit = 0; bit < names.count; bit++) {
		if (value >> bit & 1) {
			fprintf(out, "%s%s", separator, names.items[bit]);
			separator = "|";
		}
	}
	fputc('\n', out);
}

static void describe_tracepoint(u64 id, struct strbuf *out)
{
	AUTO_VALUE(tracefs_close) struct tracefs tracefs = { 0 };
	AUTO(error_free) struct error *err = tracefs_open(&tracefs);
	AUTO_FREE char *name = err ? NULL : tracefs_name(&tracefs, id);

	strbuf_add(out, name ?: "");
}

static void print_identity(const struct perf_event_attr *attr, FILE *out)
{
	static const char *const types[PERF_TYPE_MAX] = {
		"PERF_TYPE_HARDWARE", "software", "tracepoint", "PERF_TYPE_HW_CACHE", "cpu", "breakpoint",
	};
	AUTO_VALUE(pmu_set_free) struct pmu_set pmus = { 0 };
	AUTO_STRBUF struct strbuf config = { 0 };
	struct pmu *pmu = pmu_set_find_type(&pmus, attr->type);
	const char *type = attr->type < PERF_TYPE_MAX ? types[attr->type] : NULL;

	if (attr->type == PERF_TYPE_TRACEPOINT)
		describe_tracepoint(attr->config, &config);
	else if (pmu)
		strbuf_add(&config, terms_name_config(pmu, attr->config) ?: "");
	generic_describe_config(attr->type, attr->config, &config);
	print_number(out, "type", "%llu", attr->type, pmu ? pmu->name : type);
	print_if_set(out, "size", "%llu", attr->size);
	print_number(out, "config", "%#llx", attr->config, config.text);
}

#define PRINT(field) print_if_set(out, #field, "%llu", attr->field)

static void print_flags(const struct perf_event_attr *attr, FILE *out)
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

void attr_print(const struct perf_event_attr *attr, FILE *out)
{
	fputs(RULE "perf_event_attr:\n", out);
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
	fputs(RULE, out);
}
