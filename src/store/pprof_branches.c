#include "store/pprof_branches.h"

#include "base/text.h"
#include "model/branches.h"

const char *const pprof_branch_keys[] = { "branch_count", "branch_event", BRANCH_CYCLES_LABEL,
					  BRANCH_FLAGS_LABEL };

bool pprof_take_branch(struct profile *profile, const u32 *frames, size_t depth, struct label *labels,
		       size_t label_count)
{
	if (depth < 2 || depth > 3 || label_count < PPROF_BRANCH_LABELS)
		return false;
	const struct label *own = labels + label_count - PPROF_BRANCH_LABELS;

	for (int i = 0; i < PPROF_BRANCH_LABELS; i++)
		if (!own[i].unit || !text_equal(profile_text(profile, own[i].key), pprof_branch_keys[i]))
			return false;
	if (own[PPROF_BRANCH_EVENT].value >= profile->events.count)
		return false;
	branches_add(profile,
		     &(struct profile_branch){ .start = depth > 2 ? frames[2] : 0,
					       .from = frames[1],
					       .to = frames[0],
					       .labels = profile_labels(profile, labels, own - labels),
					       .event = own[PPROF_BRANCH_EVENT].value,
					       .cycles = own[PPROF_BRANCH_CYCLES].value,
					       .flags = own[PPROF_BRANCH_FLAGS].value,
					       .count = own[PPROF_BRANCH_COUNT].value });
	return true;
}
