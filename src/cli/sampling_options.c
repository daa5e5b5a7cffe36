#include "cli/sampling_options.h"

#include "base/text.h"
#include "event/sampling.h"

static struct error *parse_positive(void *field, const char *value, bool negated)
{
	u64 *number = field;

	*number = 0;
	if (negated || (text_to_u64(value, number) && *number && *number <= INT64_MAX))
		return NULL;
	return error_new(EINVAL, "'%s' is not a whole number above 0", value);
}

static struct error *parse_frequency(void *field, const char *value, bool negated)
{
	if (negated || !text_equal(value, "max"))
		return parse_positive(field, value, negated);
	*(u64 *)field = sampling_top_rate();
	return NULL;
}

static struct error *add_keys(void *field, const char *value, bool negated)
{
	AUTO_STRVEC strvec named = { 0 };
	strvec *keys = field;

	if (negated) {
		strvec_free(keys);
		return NULL;
	}
	strvec_split(&named, value, ", ");
	vec_for_each(key, &named)
		if (!strvec_has(keys, *key))
			vec_push(keys, mem_string(*key));
	return named.count ? NULL : error_new(EINVAL, "it names no field");
}

/* As in perf, -g leaves a mode that --call-graph has set. */
static struct error *enable_call_graph(void *field, const char *value, bool negated)
{
	enum call_graph *mode = field;

	*mode = *mode ?: CALL_GRAPH_DWARF;
	return NULL;
}

static struct error *parse_call_graph(void *field, const char *value, bool negated)
{
	struct sampling_options *options = CONTAINER_OF(field, struct sampling_options, call_graph);
	const char *size = negated ? NULL : text_after(value, "dwarf,");
	u64 bytes = 0;

	if (size && (!text_to_u64(size, &bytes) || !bytes || bytes > SAMPLING_STACK_LIMIT))
		return error_new(EINVAL, "'%s' is not a size from 1 to %d bytes", size, SAMPLING_STACK_LIMIT);
	options->stack_bytes = roundup(bytes, sizeof(u64));
	if (negated || text_equal(value, "no"))
		options->call_graph = CALL_GRAPH_NONE;
	else if (text_equal(value, "fp"))
		options->call_graph = CALL_GRAPH_FP;
	else if (size || text_equal(value, "dwarf"))
		options->call_graph = CALL_GRAPH_DWARF;
	else
		return error_new(EINVAL, "'%s' is not fp, dwarf or dwarf,BYTES", value);
	return NULL;
}

#define OPTION_SETTINGS struct sampling_options
const struct option sampling_option_rows[] = {
	OPT_CALLBACK(0, "key", keys, "FIELD,...", add_keys,
		     "add tracepoints up in the kernel, by these fields and the stack"),
	OPT_CALLBACK('F', "freq", frequency, "HZ|max", parse_frequency,
		     "take this many samples a second (default 4000)"),
	OPT_CALLBACK('c', "count", period, "PERIOD", parse_positive,
		     "the period to sample at: one sample for this many events"),
	OPT_CALLBACK('g', NULL, call_graph, NULL, enable_call_graph,
		     "record whole stacks, with or without frame pointers"),
	OPT_CALLBACK(0, "call-graph", call_graph, "fp|dwarf[,BYTES]", parse_call_graph,
		     "record stacks by frame pointers alone, or as -g does"),
	OPT_FLAG(0, "sample-cpu", sample_cpu, "record which CPU each sample was on"),
	OPT_END,
};
