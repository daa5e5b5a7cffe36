/* The BPF engine's cgroups: follows them as they come and go, and passes a leaf's charges up to its rows. */
#pragma once

#include "collect/count_layout.h"
#include "collect/count_selection.h"

struct count_cgroups {
	struct selections selections;
	const struct count_layout *layout;
	VEC(struct cgroup *) unnamed; /* new ones that may yet turn out to be a container's */
	VEC(struct removal) removals;
	VEC(struct held_charge) held; /* charges that wait for a container's name */
	struct row_group elsewhere;
	u64 visits;
	u64 drained_at;
	u64 adopted_at, asked_at; /* when the newest cgroup came, and when names were last asked for */
	u64 unplaced_ns;	  /* time whose cgroup could not be told */
	u64 first_untold;	  /* the oldest cgroup whose birth was missed, or 0 */
};

/* Once the programs are attached, so that no change is missed. selections_open() comes first. */
MUST_CHECK struct error *count_cgroups_choose(struct count_cgroups *cgroups,
					      const struct count_layout *layout);
/* The members of struct count_sink. */
void count_cgroups_charge(void *context, u64 owner, size_t place, const u64 *words);
void count_cgroups_notice(void *context, const struct count_notice *notice);
void count_cgroups_begin_drain(void *context);
bool count_cgroups_tend(void *context);
void count_cgroups_close(struct count_cgroups *cgroups);
