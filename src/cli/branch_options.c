#include "cli/branch_options.h"

#include "event/sampling.h"

static const struct filter {
	const char *name;
	u64 bit;
} filters[] = {
	{ "u", PERF_SAMPLE_BRANCH_USER },
	{ "k", PERF_SAMPLE_BRANCH_KERNEL },
	{ "hv", PERF_SAMPLE_BRANCH_HV },
	{ "any", PERF_SAMPLE_BRANCH_ANY },
	{ "any_call", PERF_SAMPLE_BRANCH_ANY_CALL },
	{ "any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN },
	{ "call", PERF_SAMPLE_BRANCH_CALL },
	{ "ind_call", PERF_SAMPLE_BRANCH_IND_CALL },
	{ "ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP },
	{ "cond", PERF_SAMPLE_BRANCH_COND },
	{ "abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX },
	{ "in_tx", PERF_SAMPLE_BRANCH_IN_TX },
	{ "no_tx", PERF_SAMPLE_BRANCH_NO_TX },
	{ "no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS },
	{ "no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES },
	{ "save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE },
	{ "stack", PERF_SAMPLE_BRANCH_CALL_STACK },
	{ "hw_index", PERF_SAMPLE_BRANCH_HW_INDEX },
	{ "priv", PERF_SAMPLE_BRANCH_PRIV_SAVE },
};

static struct error *add_filter(const char *name, u64 *bits)
{
	AUTO_STRBUF struct strbuf known = { 0 };

	for (const struct filter *filter = filters; filter < filters + ARRAY_SIZE(filters); filter++) {
		if (strcasecmp(name, filter->name) == 0) {
			*bits |= filter->bit;
			return NULL;
		}
		strbuf_format(&known, "%s%s", known.length ? ", " : "", filter->name);
	}
	return error_remedy(error_new(EINVAL, "'%s' is no kind of branch", name), "There are %s.",
			    known.text);
}

static struct error *parse_filters(void *field, const char *value, bool negated)
{
	AUTO_STRVEC strvec names = { 0 };
	u64 *bits = field;

	if (*bits && !negated)
		return error_new(EINVAL, "give -b or -j only once");
	*bits = 0;
	strvec_split(&names, value ?: "", ",");
	vec_for_each(name, &names)
		TRY(add_filter(*name, bits));
	if (!negated && !(*bits & ~(u64)PERF_SAMPLE_BRANCH_PLM_ALL))
		*bits |= PERF_SAMPLE_BRANCH_ANY;
	return NULL;
}

#define OPTION_SETTINGS struct sampling_options
const struct option branch_option_rows[] = {
	OPT_CALLBACK('b', "branch-any", branches, NULL, parse_filters,
		     "also record the last branches taken before each sample"),
	OPT_CALLBACK('j', "branch-filter", branches, "KIND,...", parse_filters,
		     "as -b, but only these: any_call, any_ret, cond, u, k ..."),
	OPT_END,
};
