#include "collect/count_cgroups.h"

#include "base/clock.h"

/* A task that has left its cgroup still runs to its end under it, so the id is kept for a while. */
#define LATE_CHARGE_WINDOW NS_PER_SECOND

/* The id of the root of a whole hierarchy, as against that of a cgroup namespace. */
enum {
	REAL_ROOT_ID = 1
};

struct removal {
	struct cgroup *cgroup;
	u64 time;
};

struct held_charge {
	u64 owner;
	size_t place;
	u64 *words;
};

static void list_members_and_ancestors(struct count_cgroups *cgroups)
{
	vec_for_each(selection, &cgroups->selections.all)
		vec_for_each(member, &(*selection)->members)
			for (struct cgroup *cgroup = *member; cgroup; cgroup = cgroup->parent)
				vec_push(&cgroups->unnamed, cgroup);
}

struct error *count_cgroups_choose(struct count_cgroups *cgroups, const struct count_layout *layout)
{
	cgroups->layout = layout;
	cgroups->selections.waiting_measured = true;
	cgroups->selections.names_tended = true;
	cgroups->elsewhere =
		count_rows_group(cgroups->selections.rows, (struct owner){ .cgroup = "(elsewhere)" });
	TRY(selections_choose(&cgroups->selections));
	/* A container's name may be gone by the time that it is printed. */
	if (selections_are_named(&cgroups->selections))
		list_members_and_ancestors(cgroups);
	else
		map_for_each(entry, &cgroups->selections.tree->by_id)
			vec_push(&cgroups->unnamed, entry->pointer);
	cgroups->adopted_at = clock_now();
	count_cgroups_tend(cgroups);
	return NULL;
}

static void charge_selection(struct count_cgroups *cgroups, struct selection *selection, size_t place,
			     const u64 *words)
{
	if (selection->visit == cgroups->visits)
		return;
	selection->visit = cgroups->visits;
	selection->ran = true;
	selection->waiting_ns += words[COUNT_WORD_WAITING];
	count_layout_charge(cgroups->layout, cgroups->selections.rows, &selection->group, place, words);
}

static void charge_ancestors(struct count_cgroups *cgroups, struct cgroup *cgroup, size_t place,
			     const u64 *words)
{
	for (; cgroup; cgroup = cgroup->parent) {
		const struct cgroup_use *use = cgroup->user;

		if (!use || !use->selections.count)
			continue;
		vec_for_each(selection, &use->selections)
			charge_selection(cgroups, *selection, place, words);
		if (cgroups->selections.own_tasks_only)
			return;
	}
}

/* Under --container, whether this cgroup may still turn out to be a chosen container's. */
static bool awaits_name(const struct count_cgroups *cgroups, const struct cgroup *cgroup)
{
	bool unsettled = false;

	if (!cgroups->selections.rows->request->target->containers.count)
		return false;
	for (; cgroup; cgroup = cgroup->parent) {
		const struct cgroup_use *use = cgroup->user;

		if (use && use->selections.count)
			return false;
		unsettled |= !cgroup->container_settled && !cgroup->removed;
	}
	return unsettled;
}

/* Of a cgroup that is not in the tree. An older one is missing because it is below none of those chosen. */
static bool went_untold(const struct count_cgroups *cgroups, u64 owner)
{
	return cgroups->first_untold && owner >= cgroups->first_untold && owner != COUNT_OWNER_IDLE;
}

void count_cgroups_charge(void *context, u64 owner, size_t place, const u64 *words)
{
	struct count_cgroups *cgroups = context;
	struct selections *selections = &cgroups->selections;
	struct cgroup *cgroup = map_get(&selections->tree->by_id, owner), *root = selections->tree->root;

	cgroups->visits++;
	if (awaits_name(cgroups, cgroup)) {
		size_t size = cgroups->layout->config.row_bytes - offsetof(struct count_row, words);

		vec_push(&cgroups->held, (struct held_charge){ owner, place, mem_copy(words, size) });
		return;
	}
	if (owner == COUNT_OWNER_NONE || (!cgroup && went_untold(cgroups, owner)))
		cgroups->unplaced_ns += words[COUNT_WORD_TIME];
	if (!cgroup && selections->own_tasks_only) {
		if (owner != COUNT_OWNER_IDLE)
			count_layout_charge(cgroups->layout, selections->rows, &cgroups->elsewhere, place,
					    words);
		return;
	}
	/* As in perf, the root has all that no other cgroup has, idle time too. */
	charge_ancestors(cgroups, cgroup ?: root->id == REAL_ROOT_ID ? root : NULL, place, words);
	if (selections->rows->request->target->cgroups.count)
		vec_for_each(selection, &selections->all)
			if ((*selection)->kind == SELECTED_MACHINE)
				charge_selection(cgroups, *selection, place, words);
}

static void adopt(struct count_cgroups *cgroups, struct cgroup *cgroup)
{
	selections_offer(&cgroups->selections, cgroup);
	vec_push(&cgroups->unnamed, cgroup);
	cgroups->adopted_at = clock_now();
}

static void mark_removed(struct count_cgroups *cgroups, struct cgroup *cgroup)
{
	if (!cgroup || cgroup->removed)
		return;
	cgroup->removed = true;
	vec_push(&cgroups->removals, (struct removal){ cgroup, clock_now() });
}

/* Compares the tree with the file system, after notices were lost. */
static void catch_up(struct count_cgroups *cgroups)
{
	struct cgroup_tree *tree = cgroups->selections.tree;
	AUTO_MAP struct map known = { 0 };

	map_for_each(entry, &tree->by_id) {
		AUTO_CLOSE int fd = cgroup_open(tree, entry->pointer);

		map_insert(&known, entry->key);
		if (fd < 0 && errno == ENOENT)
			mark_removed(cgroups, entry->pointer);
	}
	error_free(cgroup_tree_scan(tree));
	map_for_each(entry, &tree->by_id)
		if (!map_find(&known, entry->key))
			adopt(cgroups, entry->pointer);
}

void count_cgroups_notice(void *context, const struct count_notice *notice)
{
	struct count_cgroups *cgroups = context;
	struct cgroup_tree *tree = cgroups->selections.tree;

	if (notice->kind == COUNT_NOTICE_LOST) {
		cgroups->first_untold = cgroups->first_untold ?: notice->owner;
		catch_up(cgroups);
		return;
	}
	struct cgroup *cgroup = map_get(&tree->by_id, notice->owner);

	if (notice->kind == COUNT_NOTICE_RMDIR)
		mark_removed(cgroups, cgroup);
	else if (!cgroup && (cgroup = cgroup_tree_add(tree, notice->owner, notice->parent, notice->name)))
		adopt(cgroups, cgroup);
}

static void ask_for_names(struct count_cgroups *cgroups)
{
	size_t kept = 0;

	vec_for_each(each, &cgroups->unnamed) {
		struct cgroup *cgroup = *each;

		if (cgroup_container(cgroups->selections.tree, cgroup)) {
			cgroups->selections.names_found++;
			if (cgroups->selections.rows->request->target->containers.count)
				selections_offer(&cgroups->selections, cgroup);
		}
		if (!cgroup->container_settled && !cgroup->removed)
			cgroups->unnamed.items[kept++] = cgroup;
	}
	cgroups->unnamed.count = kept;
	cgroups->asked_at = clock_now();
}

/* A runtime names a container soon after it makes the cgroup, so the asking thins out as the newest ages. */
bool count_cgroups_tend(void *context)
{
	struct count_cgroups *cgroups = context;

	if (clock_now() - cgroups->adopted_at >=
	    2 * (MAX(cgroups->asked_at, cgroups->adopted_at) - cgroups->adopted_at))
		ask_for_names(cgroups);
	return cgroups->unnamed.count || cgroups->removals.count;
}

static void retry_held_charges(struct count_cgroups *cgroups)
{
	AUTO_VEC __typeof__(cgroups->held) held = cgroups->held;

	cgroups->held = (__typeof__(held)){ 0 };
	vec_for_each(charge, &held) {
		count_cgroups_charge(cgroups, charge->owner, charge->place, charge->words);
		free(charge->words);
	}
}

void count_cgroups_begin_drain(void *context)
{
	struct count_cgroups *cgroups = context;
	u64 now = clock_now();
	size_t kept = 0;

	/* This also takes the removed ones off the list of the unnamed, before any is freed. */
	if (cgroups->removals.count || cgroups->selections.rows->request->target->containers.count)
		ask_for_names(cgroups);
	retry_held_charges(cgroups);
	vec_for_each(removal, &cgroups->removals) {
		struct cgroup_use *use = cgroup_use(removal->cgroup);

		/* An earlier drain has been over all of the window. */
		if (use->drained && cgroups->drained_at >= removal->time + LATE_CHARGE_WINDOW &&
		    !removal->cgroup->children) {
			selections_forget(&cgroups->selections, removal->cgroup);
			continue;
		}
		use->drained = true;
		cgroups->removals.items[kept++] = *removal;
	}
	cgroups->removals.count = kept;
	cgroups->drained_at = now;
}

void count_cgroups_close(struct count_cgroups *cgroups)
{
	vec_for_each(charge, &cgroups->held)
		free(charge->words);
	vec_free(&cgroups->held);
	vec_free(&cgroups->unnamed);
	vec_free(&cgroups->removals);
	vec_free(&cgroups->elsewhere.rows);
	selections_close(&cgroups->selections);
}
