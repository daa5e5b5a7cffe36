#include "model/filter.h"

#include "base/text.h"
#include "model/branches.h"
#include "model/rewrite.h"
#include "target/container.h"

static bool takes_text(const strvec *list, const struct profile *profile, u32 labels, u32 key)
{
	return !list->count || strvec_has(list, profile_label_text(profile, labels, key));
}

static bool takes_number(const strvec *list, const struct profile *profile, u32 labels, u32 key)
{
	const struct label *label = profile_label(profile, labels, key);
	u64 number;

	vec_for_each(item, list)
		if (label && label->unit && text_to_u64(*item, &number) && number == label->value)
			return true;
	return !list->count;
}

/* Slashes at either end of `top` do not matter. */
static bool is_within(const char *path, const char *top)
{
	path += strspn(path, "/");
	top += strspn(top, "/");
	size_t length = strlen(top);

	while (length && top[length - 1] == '/')
		length--;
	return !length || (strncmp(path, top, length) == 0 && (!path[length] || path[length] == '/'));
}

static bool takes_cgroup(const strvec *list, const char *path)
{
	vec_for_each(top, list)
		if (*path && is_within(path, *top))
			return true;
	return !list->count;
}

static bool takes_container(const strvec *list, const struct profile *profile, u32 labels)
{
	vec_for_each(selector, list)
		if (container_title_matches(profile_label_text(profile, labels, LABEL_CONTAINER),
					    profile_label_text(profile, labels, LABEL_CGROUP), *selector))
			return true;
	return !list->count;
}

bool filter_takes_labels(const struct filter *filter, const struct profile *profile, u32 labels)
{
	return takes_text(&filter->comms, profile, labels, LABEL_COMM) &&
	       takes_container(&filter->containers, profile, labels) &&
	       takes_number(&filter->pids, profile, labels, LABEL_PID) &&
	       takes_number(&filter->tids, profile, labels, LABEL_TID) &&
	       takes_number(&filter->cpus, profile, labels, LABEL_CPU) &&
	       takes_cgroup(&filter->cgroups, profile_label_text(profile, labels, LABEL_CGROUP));
}

/* With `innermost`, a function that is inlined at the frame counts, and not the frame's own. */
static bool takes_symbol(const strvec *list, const struct profile *profile, u32 frame, bool innermost)
{
	const struct profile_frame *place = &profile->frames.items[frame];
	bool inlined = innermost && place->line_count > 1;
	const struct profile_function *function =
		&profile->functions
			 .items[inlined ? profile->lines.items[place->first_line].function : place->function];
	AUTO_STRBUF struct strbuf name = { 0 };

	if (inlined)
		strbuf_add(&name, profile_text(profile, function->name));
	else
		profile_frame_name(profile, frame, &name);
	return strvec_has(list, strbuf_text(&name)) ||
	       (function->system_name && strvec_has(list, profile_text(profile, function->system_name)));
}

static bool takes_frame(const struct filter *filter, const struct profile *profile, u32 frame, bool innermost)
{
	u32 file = profile->frames.items[frame].file;

	if (filter->files.count && !strvec_has(&filter->files, profile_file_name(profile, file)) &&
	    !strvec_has(&filter->files, profile_file_path(profile, file)))
		return false;
	return !filter->symbols.count || takes_symbol(&filter->symbols, profile, frame, innermost);
}

bool filter_takes_frame(const struct filter *filter, const struct profile *profile, u32 frame)
{
	return takes_frame(filter, profile, frame, false);
}

static bool labels_taken(const struct profile *profile, struct profile_row *row, void *taken)
{
	return ((bool *)taken)[row->labels];
}

static bool branch_labels_taken(struct profile_branch *branch, void *taken)
{
	return ((bool *)taken)[branch->labels];
}

void filter_rows_by_labels(const struct filter *filter, struct profile *profile)
{
	AUTO_FREE bool *taken = NEW_ARRAY(bool, profile->label_sets.keys.count);

	for (u32 set = 0; set < profile->label_sets.keys.count; set++)
		taken[set] = filter_takes_labels(filter, profile, set);
	rewrite_rows(profile, labels_taken, taken);
	branches_keep(profile, branch_labels_taken, taken);
}

static bool leaf_taken(const struct profile *profile, struct profile_row *row, void *taken)
{
	return ((bool *)taken)[profile->stacks.items[row->stack].frame];
}

static bool target_taken(struct profile_branch *branch, void *taken)
{
	return ((bool *)taken)[branch->to];
}

static bool source_taken(struct profile_branch *branch, void *taken)
{
	return ((bool *)taken)[branch->from];
}

static void filter_by_frames(const struct filter *filter, struct profile *profile, bool innermost,
			     bool (*branch_taken)(struct profile_branch *, void *))
{
	AUTO_FREE bool *taken = NEW_ARRAY(bool, profile->frames.count);

	for (u32 frame = 0; frame < profile->frames.count; frame++)
		taken[frame] = takes_frame(filter, profile, frame, innermost);
	rewrite_rows(profile, leaf_taken, taken);
	branches_keep(profile, branch_taken, taken);
}

void filter_rows_by_leaf(const struct filter *filter, struct profile *profile)
{
	filter_by_frames(filter, profile, true, target_taken);
}

void filter_rows_and_blocks(const struct filter *filter, struct profile *profile)
{
	filter_by_frames(filter, profile, false, source_taken);
}

bool filter_is_set(const struct filter *filter)
{
	return filter->comms.count || filter->pids.count || filter->tids.count || filter->cpus.count ||
	       filter->cgroups.count || filter->containers.count || filter->files.count ||
	       filter->symbols.count;
}

void filter_free(struct filter *filter)
{
	strvec *lists[] = { &filter->comms,   &filter->pids,	   &filter->tids,  &filter->cpus,
			    &filter->cgroups, &filter->containers, &filter->files, &filter->symbols };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		strvec_free(lists[i]);
}
