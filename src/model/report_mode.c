#include "model/report_mode.h"

#include "base/text.h"
#include "model/access.h"
#include "model/branches.h"

const char *report_mode_keys(const struct report_style *style)
{
	if (style->memory)
		return "local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,"
		       "local_ins_lat,local_p_stage_cyc";
	return style->branches == CHOICE_ON ? "comm,dso_from,symbol_from,symbol_to,cycles" : NULL;
}

void report_mode_key_names(const struct report_style *style, strvec *out)
{
	if (!style->sort || *style->sort == '+')
		strvec_split(out, report_mode_keys(style) ?: style->default_sort ?: "", ", ");
	strvec_split(out, style->sort ?: "", "+, ");
	strvec_split(out, style->fields ?: "", "+, ");
	if (style->memory)
		vec_push(out, mem_string(WEIGHT_LABEL));
}

static bool tells_addresses_apart(const strvec *names)
{
	vec_for_each(name, names) {
		const struct sort_key *key = sort_key_built_in(*name);

		if (key && (key->needs_lines || text_after(key->name, "addr")))
			return true;
	}
	return false;
}

struct coarsening report_mode_coarsening(const struct report_style *style)
{
	struct coarsening how = { .no_tasks = true, .filter = &style->filter };
	AUTO_STRVEC strvec keys = { 0 };

	report_mode_key_names(style, &keys);
	vec_for_each(name, &keys) {
		const struct sort_key *key = sort_key_built_in(*name);

		/* Any label is a key too. */
		how.no_tasks &= key && key->label != LABEL_PID && key->label != LABEL_TID;
	}
	if (!tells_addresses_apart(&keys) && style->chains.key == CHAIN_BY_FUNCTION)
		how.code = CODE_BY_FUNCTION;
	return how;
}

static void show_branches(const struct report_style *style, struct profile *profile, bool for_text)
{
	AUTO_STRVEC strvec keys = { 0 };

	report_mode_key_names(style, &keys);
	branches_to_rows(profile,
			 (struct branch_labels){
				 .from = for_text && sort_keys_read(&keys, BRANCH_FROM_LABEL),
				 .cycles = !for_text || sort_keys_read(&keys, BRANCH_CYCLES_LABEL),
				 .by_function = for_text && !style->renames && !tells_addresses_apart(&keys),
				 .weight = sort_keys_read(&keys, WEIGHT_LABEL),
			 });
}

static struct error *show_accesses(struct profile *profile)
{
	bool has_sources = !profile->rows.count;

	vec_for_each(event, &profile->events)
		has_sources |= (event->attr.sample_type & PERF_SAMPLE_DATA_SRC) != 0;
	if (!has_sources)
		return error_remedy(error_new(EINVAL, "the recording does not describe memory accesses"),
				    "Record with `tally mem record`.");
	access_weigh_rows(profile);
	return NULL;
}

struct error *report_mode_apply(struct report_style *style, struct profile *profile, bool for_text)
{
	if (style->memory && style->branches == CHOICE_ON)
		return error_new(EINVAL,
				 "a report is of branches (-b) or of memory accesses (--mem-mode), not both");
	if (style->memory)
		return show_accesses(profile);
	if (style->branches == CHOICE_DEFAULT && for_text && profile->branches.count)
		style->branches = CHOICE_ON;
	if (style->branches != CHOICE_ON)
		return NULL;
	if (profile->rows.count && !profile->branches.count)
		return error_remedy(error_new(EINVAL, "the recording has no branches"), "Record with -b.");
	show_branches(style, profile, for_text);
	/* The other forms have no columns, and take the rows as any others. */
	style->branches = for_text ? CHOICE_ON : CHOICE_OFF;
	return NULL;
}
