#include "cli/report_options.h"

#include "base/log.h"
#include "base/pattern.h"
#include "base/text.h"
#include "cli/filter_options.h"
#include "cli/input_options.h"
#include "model/merge.h"
#include "model/report_mode.h"
#include "model/rewrite.h"

#define DEFAULT_PARENT "^sys_|^do_page_fault"

struct error *report_parse_choice(void *field, const char *value, bool negated)
{
	*(enum choice *)field = negated ? CHOICE_OFF : CHOICE_ON;
	return NULL;
}

static struct error *parse_chains(void *field, const char *value, bool negated)
{
	struct report_options *options = CONTAINER_OF(field, struct report_options, asked_for_chains);
	struct chain_style *style = &options->style.chains;

	if (style->type == CHAIN_NONE)
		style->type = CHAIN_GRAPH;
	TRY(chain_style_parse(style, negated ? "none" : value ?: ""));
	options->asked_for_chains = style->type != CHAIN_NONE;
	return NULL;
}

/* As in perf, it is the call graph's threshold too, until a later -g sets that. */
static struct error *parse_limit(void *field, const char *value, bool negated)
{
	struct report_style *style = field;

	TRY(filter_parse_limit(&style->percent_limit, value, negated));
	style->chains.threshold = style->percent_limit;
	return NULL;
}

static struct error *parse_percentage(void *field, const char *value, bool negated)
{
	int is_relative = 0;

	TRY(options_choose((const char *const[]){ "absolute", "relative", NULL }, value ?: "absolute",
			   &is_relative));
	*(bool *)field = is_relative;
	return NULL;
}

#define OPTION_SETTINGS struct report_options
const struct option report_table_rows[] = {
	OPT_STRING('s', "sort", style.sort, "KEY,...",
		   "comm pid tgid dso sym addr cpu cgroup container parent srcline ..."),
	OPT_FLAG('n', "show-nr-samples", style.show_samples, "add a column of samples"),
	OPT_FLAG(0, "show-total-period", style.show_period, "add a column of periods"),
	OPT_CALLBACK(0, "children", style.children, NULL, report_parse_choice,
		     "add callees to their callers' shares (default with stacks)"),
	OPT_CALLBACK(0, "percent-limit", style, "PERCENT", parse_limit,
		     "leave out rows and branches below this share"),
	OPT_CALLBACK(0, "percentage", style.relative, "OF", parse_percentage,
		     "absolute, or relative to what filters leave"),
	OPT_STRING(0, "ignore-callees", ignore_callees, "REGEX", "end stacks at these functions"),
	OPT_END,
};

const struct option report_option_rows[] = {
	OPT_ROWS(report_table_rows),
	OPT_STRING('F', "fields", style.fields, "KEY,...",
		   "the columns: overhead, sample, period and the sort keys"),
	OPT_CALLBACK(0, "group", style.group, NULL, report_parse_choice, "show events side by side"),
	OPT_STRING('t', "field-separator", style.separator, "TEXT", "put this between columns"),
	OPT_CALLBACK('g', "call-graph", asked_for_chains, "STYLE", parse_chains,
		     "default graph,0.5,caller,function,percent; or none", .value_optional = true),
	OPT_SELECT('G', "inverted", style.chains.order, CHAIN_CALLER,
		   "start call chains at the outermost caller"),
	OPT_STRING('p', "parent", parent, "REGEX", "sort by the caller that matches"),
	OPT_FLAG('x', "exclude-other", exclude_other, "only samples with such a parent"),
	OPT_CALLBACK('c', "comms", style.filter.comms, "NAME,...", filter_parse_names, "only these commands"),
	OPT_CALLBACK('C', "cpu", style.filter.cpus, "LIST", filter_parse_cpus, "only these CPUs"),
	OPT_INCLUDE(style.filter, filter_option_rows),
	OPT_CALLBACK(0, "inline", inlines, NULL, report_parse_choice,
		     "look up inlined functions, and show them as frames"),
	OPT_FLAG(0, "no-demangle", no_demangle, "show names as symbol tables have them"),
	OPT_READABLE(0, "symfs", lookup.files.symfs, "FOLDER",
		     "look for binaries and debug files under this folder"),
	OPT_KALLSYMS(lookup.files.kallsyms),
	OPT_END,
};

static struct error *rewrite_stacks(const struct report_options *options, struct profile *profile,
				    bool needs_parents)
{
	regex_t functions;

	if (options->ignore_callees) {
		TRY(pattern_compile(options->ignore_callees, REG_EXTENDED, &functions));
		rewrite_ignore_callees(profile, &functions);
		regfree(&functions);
	}
	if (needs_parents || options->parent || options->exclude_other) {
		TRY(pattern_compile(options->parent ?: DEFAULT_PARENT, REG_EXTENDED, &functions));
		rewrite_label_parents(profile, &functions, options->exclude_other);
		regfree(&functions);
	}
	return NULL;
}

static struct error *check(const struct report_options *options, const struct profile *profile,
			   bool needs_parents)
{
	bool has_stacks = !profile->rows.count;

	vec_for_each(event, &profile->events)
		has_stacks |= event->has_stacks;
	if (!has_stacks &&
	    (options->asked_for_chains || needs_parents || options->parent || options->exclude_other))
		return error_remedy(error_new(EINVAL, "the recording has no call chains"), "Record with -g.");
	if (options->style.filter.cpus.count)
		TRY(report_layout_check_cpus(profile));
	if (options->style.separator && !*options->style.separator)
		return error_new(EINVAL, "a field separator cannot be empty");
	return NULL;
}

struct error *report_options_apply(struct report_options *options, struct profile *profile, bool for_text)
{
	struct report_needs needs = { 0 };

	options->style.quiet = log_level < LOG_NOTE;
	options->style.show_parent = options->parent || options->exclude_other;
	options->style.renames = options->inlines == CHOICE_ON || options->lookup.files.symfs ||
				 options->lookup.files.kallsyms;
	TRY(report_mode_apply(&options->style, profile, for_text));
	TRY(report_layout_check(profile, &options->style, &needs));
	TRY(check(options, profile, needs.parents));
	options->lookup.lines = needs.lines;
	options->lookup.inlines = options->inlines == CHOICE_ON;

	filter_rows_by_labels(&options->style.filter, profile);
	profile_lookup(profile, &options->lookup);
	if (options->no_demangle)
		rewrite_mangle(profile);
	/* The other forms show inlined functions by themselves, but a stack is cut only at a frame. */
	if (options->inlines == CHOICE_OFF)
		rewrite_drop_inlines(profile);
	else if (for_text || options->ignore_callees || options->style.show_parent)
		rewrite_expand_inlines(profile);
	TRY(rewrite_stacks(options, profile, needs.parents));
	/* The text report filters its entries, so that a caller's share can be asked for. */
	if (!for_text)
		filter_rows_by_leaf(&options->style.filter, profile);
	return NULL;
}

struct error *report_options_apply_to_browse(struct report_options *options, struct profile *profile,
					     struct profile **sampled)
{
	struct report_options plain = { .style.filter = options->style.filter,
					.lookup = options->lookup,
					.no_demangle = options->no_demangle };

	if (profile->branches.count || profile->lines.count || options->style.memory ||
	    options->inlines == CHOICE_ON || options->ignore_callees) {
		*sampled = profile_new();
		profile_merge(*sampled, profile);
		plain.style.branches = CHOICE_OFF;
		plain.style.filter.files = plain.style.filter.symbols = (strvec){ 0 };
		TRY(report_options_apply(&plain, *sampled, false));
	}
	return report_options_apply(options, profile, true);
}

void report_options_free(struct report_options *options)
{
	filter_free(&options->style.filter);
}
