#include "sym/tenancy.h"

static void offer(struct tenancy *tenancy, const struct place *place, const struct tenant *tenant, u64 grace)
{
	const u64 first = place->first_time ?: UINT64_MAX, last = MAX(place->last_time, first);
	const struct tenant *chosen = &tenancy->chosen;

	if ((tenant->departure && tenant->departure < first) ||
	    (tenant->arrival > last && tenant->arrival - last > grace))
		return;
	if (tenant->arrival > first && tenant->arrival <= last) {
		tenancy->has_several_later |=
			tenancy->later_name_hash && tenancy->later_name_hash != tenant->name_hash;
		tenancy->later_name_hash = tenant->name_hash;
	}
	/* The last to arrive before the first sample; failing that, the first to arrive after it. */
	if (!chosen->size ||
	    (chosen->arrival > first ? tenant->arrival <= chosen->arrival
				     : tenant->arrival >= chosen->arrival && tenant->arrival <= first))
		tenancy->chosen = *tenant;
}

void tenancy_offer(const struct inquiry *inquiry, struct tenancy *tenancies, const struct tenant *tenant,
		   u64 grace)
{
	inquiry_for_each_in(i, inquiry, tenant->start, tenant->size) {
		if (!effort_spend(inquiry->effort, 1))
			return;
		offer(&tenancies[i], inquiry->questions.items[i].place, tenant, grace);
	}
}

const struct tenant *tenancy_settle(const struct tenancy *tenancy, struct place *place)
{
	place->ambiguous =
		tenancy->has_several_later ||
		(tenancy->later_name_hash && tenancy->later_name_hash != tenancy->chosen.name_hash);
	return tenancy->chosen.size && !place->ambiguous ? &tenancy->chosen : NULL;
}
