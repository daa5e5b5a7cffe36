#include "event/memory_events.h"

#include "base/text.h"
#include "event/pmu.h"

static void add_intel(struct pmu *pmu, const struct memory_wishes *wishes, strvec *out)
{
	if (wishes->operations & MEMORY_LOADS && pmu_has_event(pmu, "mem-loads")) {
		AUTO_FREE char *loads =
			mem_format("%s/mem-loads,ldlat=%llu/", pmu->name, wishes->least_latency);

		/* Since Sapphire Rapids, loads have their data source only in a group with this leader. */
		vec_push(out, pmu_has_event(pmu, "mem-loads-aux")
				      ? mem_format("{%s/mem-loads-aux/,%s}:P%s", pmu->name, loads,
						   wishes->modifiers)
				      : mem_format("%sP%s", loads, wishes->modifiers));
	}
	if (wishes->operations & MEMORY_STORES && pmu_has_event(pmu, "mem-stores"))
		vec_push(out, mem_format("%s/mem-stores/P%s", pmu->name, wishes->modifiers));
}

static void add_arm(const struct pmu *pmu, const struct memory_wishes *wishes, strvec *out)
{
	bool loads = wishes->operations & MEMORY_LOADS, stores = wishes->operations & MEMORY_STORES;

	vec_push(out,
		 mem_format("%s/ts_enable=1,pa_enable=1,load_filter=%d,store_filter=%d,min_latency=%llu/%s",
			    pmu->name, loads, stores, loads ? wishes->least_latency : 0, wishes->modifiers));
}

struct error *memory_events(const struct memory_wishes *wishes, strvec *out)
{
	AUTO_VALUE(pmu_set_free) struct pmu_set pmus = { 0 };
	size_t known = out->count;

	vec_for_each(core, pmu_set_cores(&pmus))
		add_intel(*core, wishes, out);
	vec_for_each(pmu, pmu_set_all(&pmus)) {
		if (text_after((*pmu)->name, ARM_SPE_PMU))
			add_arm(*pmu, wishes, out);
		if (!text_equal((*pmu)->name, "ibs_op"))
			continue;
		if (wishes->operations != (MEMORY_LOADS | MEMORY_STORES) ||
		    wishes->least_latency != MEMORY_DEFAULT_LATENCY)
			return error_remedy(
				error_new(ENOTSUP,
					  "AMD's IBS cannot choose by the kind of access or its latency"),
				"Leave out -t and --ldlat.");
		vec_push(out, mem_format("ibs_op//%s", wishes->modifiers));
	}
	if (out->count == known)
		return error_remedy(
			error_new(ENOTSUP, "no PMU of this machine samples such memory accesses"),
			"That takes Intel's PEBS, AMD's IBS or Arm's SPE, which most virtual machines hide.");
	return NULL;
}
