#include "collect/count_selection.h"

#include <search.h>

#include "base/log.h"
#include "base/text.h"

bool selections_wanted(const struct counter_request *request)
{
	return request->per_cgroup || request->for_each_cgroup || request->target->cgroups.count ||
	       request->target->containers.count;
}

struct error *selections_open(struct selections *selections, struct count_rows *rows)
{
	const struct counter_request *request = rows->request;

	selections->rows = rows;
	selections->own_tasks_only = !request->for_each_cgroup && !request->target->cgroups.count &&
				     !request->target->containers.count;
	if (request->cgroups_are_paths)
		selections->pattern = cgroup_pattern_of_paths(request->for_each_cgroup);
	else if (request->for_each_cgroup)
		TRY(cgroup_pattern_parse(request->for_each_cgroup, &selections->pattern));
	TRY(cgroup_tree_open(&selections->tree));
	if (request->per_cgroup)
		selections->cpu_reader = cgroup_cpu_reader_new(selections->tree);
	return NULL;
}

bool selections_are_named(const struct selections *selections)
{
	return !selections->own_tasks_only && !selections->pattern.compiled &&
	       !selections->rows->request->target->containers.count;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct selection *)a)->group.owner.cgroup,
		      ((const struct selection *)b)->group.owner.cgroup);
}

static struct selection *find_by_path(const struct selections *selections, char *path)
{
	struct selection wanted = { .group.owner.cgroup = path };
	struct selection **found = tfind(&wanted, &selections->by_path, compare_paths);

	return found ? *found : NULL;
}

static struct selection *add_selection(struct selections *selections, int kind, const char *path)
{
	struct selection *selection = NEW(struct selection);

	selection->kind = kind;
	selection->group = count_rows_group(selections->rows, (struct owner){ .cgroup = mem_string(path) });
	vec_push(&selections->all, selection);
	if (kind == SELECTED_BY_NAME || kind == SELECTED_BY_MATCH) {
		struct selection **first = tsearch(selection, &selections->by_path, compare_paths);

		if (first && *first != selection) {
			selection->same_path = *first;
			*first = selection;
		}
	}
	return selection;
}

static void free_selection(struct selection *selection)
{
	free(selection->group.owner.cgroup);
	container_free(selection->group.owner.container);
	vec_free(&selection->group.rows);
	vec_free(&selection->members);
	free(selection);
}

struct cgroup_use *cgroup_use(struct cgroup *cgroup)
{
	return cgroup->user ?: (cgroup->user = NEW(struct cgroup_use));
}

static void free_use(struct cgroup *cgroup)
{
	struct cgroup_use *use = cgroup->user;

	if (use)
		vec_free(&use->selections);
	free(use);
}

static void join(struct selections *selections, struct selection *selection, struct cgroup *cgroup)
{
	selection_list *joined = &cgroup_use(cgroup)->selections;

	vec_for_each(each, joined)
		if (*each == selection)
			return;
	vec_push(joined, selection);
	vec_push(&selection->members, cgroup);
	selection->names_seen = 0;
	selection->cpu_before = (struct cgroup_cpu){ 0 };
	/* Its own figures start from 0, but the throttling that it shares with an ancestor does not. */
	if (selections->started && selections->cpu_reader)
		selection->cpu_before.throttled_ns =
			cgroup_cpu_read(selections->cpu_reader, cgroup).throttled_ns;
}

void selections_offer(struct selections *selections, struct cgroup *cgroup)
{
	if (selections->rows->request->target->containers.count) {
		const struct container *container = cgroup_container(selections->tree, cgroup);

		vec_for_each(each, &selections->all)
			if (container && container_matches(container, (*each)->container_selector))
				join(selections, *each, cgroup);
		return;
	}
	struct selection *selection = find_by_path(selections, cgroup->path);

	if (!selection &&
	    (selections->own_tasks_only ||
	     (selections->pattern.compiled && cgroup_pattern_matches(&selections->pattern, cgroup->path))))
		selection = add_selection(selections, SELECTED_BY_MATCH, cgroup->path);
	for (; selection; selection = selection->same_path)
		join(selections, selection, cgroup);
}

static struct error *select_name(struct selections *selections, const char *name, struct selection **out)
{
	struct cgroup *cgroup;

	if (!*name) {
		*out = add_selection(selections, SELECTED_MACHINE, "");
		return NULL;
	}
	TRY(cgroup_tree_find_path(selections->tree, name, &cgroup));
	*out = add_selection(selections, SELECTED_BY_NAME, cgroup->path);
	return NULL;
}

/* As in perf, -G gives the Nth event the Nth name, or all events its only name. */
static struct error *select_by_event(struct selections *selections, const strvec *names, size_t events)
{
	struct selection *selection = NULL;
	const char *previous = NULL;

	if (names->count > events)
		return error_remedy(
			error_new(EINVAL, "-G names %zu cgroups for %zu events", names->count, events),
			"-G gives one cgroup to each event. To count all events in each, use "
			"--for-each-cgroup.");
	for (size_t event = 0; event < events; event++) {
		const char *name = names->count == 1	  ? names->items[0]
				   : event < names->count ? names->items[event]
							  : "";

		if (!selection || !text_equal(name, previous)) {
			TRY(select_name(selections, name, &selection));
			selection->group.first_event = event;
		}
		selection->group.end_event = event + 1;
		previous = name;
	}
	return NULL;
}

static int compare_cgroups(const void *a, const void *b)
{
	const struct cgroup *left = *(struct cgroup *const *)a, *right = *(struct cgroup *const *)b;

	return COMPARE(left->parent != NULL, right->parent != NULL) ?: strverscmp(left->path, right->path);
}

static void offer_all(struct selections *selections)
{
	AUTO_VEC VEC(struct cgroup *) cgroups = { 0 };

	map_for_each(entry, &selections->tree->by_id)
		vec_push(&cgroups, entry->pointer);
	vec_sort(&cgroups, compare_cgroups);
	vec_for_each(cgroup, &cgroups)
		selections_offer(selections, *cgroup);
}

struct error *selections_rescan(struct selections *selections)
{
	struct error *err = cgroup_tree_scan(selections->tree);

	offer_all(selections);
	return err;
}

static bool is_below_member(const struct cgroup *cgroup)
{
	while ((cgroup = cgroup->parent))
		if (cgroup->user)
			return true;
	return false;
}

/* The tree so far has the named cgroups and their ancestors. The rest of the machine is in no row of theirs.
 */
static struct error *scan_below_named(struct selections *selections)
{
	offer_all(selections);
	vec_for_each(each, &selections->all)
		vec_for_each(member, &(*each)->members)
			if (!is_below_member(*member))
				TRY(cgroup_tree_scan_below(selections->tree, *member));
	return NULL;
}

struct error *selections_choose(struct selections *selections)
{
	const struct counter_request *request = selections->rows->request;
	struct selection *selection;

	if (request->target->cgroups.count)
		TRY(select_by_event(selections, &request->target->cgroups, request->events->events.count));
	if (!selections->pattern.compiled)
		vec_for_each(name, &selections->pattern.items)
			TRY(select_name(selections, *name, &selection));
	if (selections_are_named(selections))
		return scan_below_named(selections);
	vec_for_each(selector, &request->target->containers)
		add_selection(selections, SELECTED_BY_CONTAINER, "")->container_selector = *selector;
	TRY(selections_rescan(selections));
	vec_for_each(each, &selections->all)
		if ((*each)->kind == SELECTED_BY_CONTAINER && !(*each)->members.count)
			return container_not_found((*each)->container_selector);
	if (!selections->all.count)
		log_note("no cgroup matches '%s' yet; patterns are basic regular expressions, as in grep, on "
			 "paths without the first slash",
			 request->for_each_cgroup);
	return NULL;
}

static bool same_container(const struct container *a, const struct container *b)
{
	return a && b ? text_equal(a->name, b->name) && text_equal(a->id, b->id) : a == b;
}

/* The rows follow the newest member: a container is named just after it starts, and moves on a restart. */
static void update_owner(struct selections *selections, struct selection *selection)
{
	struct owner *owner = &selection->group.owner;

	if (!selection->members.count)
		return;
	struct cgroup *newest = vec_last(&selection->members);
	const struct container *container = cgroup_enclosing_container(selections->tree, newest);

	if (text_equal(owner->cgroup, newest->path) && same_container(owner->container, container))
		return;
	owner_set_cgroup(owner, newest->path, container);
	vec_for_each(row, &selection->group.rows)
		if (*row)
			owner_set_cgroup(&(*row)->owner, newest->path, container);
}

void selections_forget(struct selections *selections, struct cgroup *cgroup)
{
	vec_for_each(selection, &cgroup_use(cgroup)->selections) {
		update_owner(selections, *selection);
		vec_remove_value(&(*selection)->members, cgroup);
	}
	free_use(cgroup);
	cgroup_tree_forget(selections->tree, cgroup);
}

void selections_start(struct selections *selections)
{
	selections->started = true;
	vec_for_each(each, &selections->all)
		if (selections->cpu_reader && (*each)->members.count)
			(*each)->cpu_before =
				cgroup_cpu_read(selections->cpu_reader, vec_last(&(*each)->members));
}

static s64 growth(s64 before, s64 now)
{
	return now < 0 ? -1 : now - MIN(now, MAX(before, 0));
}

static struct starvation measure_starvation(struct selections *selections, struct selection *selection)
{
	struct cgroup_cpu before = selection->cpu_before, now = { -1, -1, -1 };

	if (selection->members.count && !vec_last(&selection->members)->removed)
		now = selection->cpu_before =
			cgroup_cpu_read(selections->cpu_reader, vec_last(&selection->members));
	return (struct starvation){
		.waiting_ns = selections->waiting_measured ? (s64)selection->waiting_ns : -1,
		.throttled_ns = growth(before.throttled_ns, now.throttled_ns),
		.pressure_ns = growth(before.pressure_ns, now.pressure_ns),
		.limit_cpus = now.limit_cpus < 0 && before.limit_cpus > 0 ? before.limit_cpus : now.limit_cpus
	};
}

static bool is_idle_with_tasks(const struct selections *selections, const struct selection *selection)
{
	return selections->rows->request->idle_cgroups && !selections->reported && !selection->ran &&
	       selection->members.count && !cgroup_is_empty(selections->tree, vec_last(&selection->members));
}

static void report_selection(struct selections *selections, struct selection *selection)
{
	/* A cgroup can be throttled, and so worth showing, for a whole interval in which it never runs. */
	bool limited = selection->cpu_before.limit_cpus > 0;
	bool introduced = is_idle_with_tasks(selections, selection);
	struct starvation starvation = STARVATION_UNMEASURED;

	if (selections->cpu_reader &&
	    (selection->ran || limited || introduced || !selections->own_tasks_only))
		starvation = measure_starvation(selections, selection);
	bool shown = selection->ran || !selections->own_tasks_only || starvation.pressure_ns > 0;

	if (shown || introduced) {
		/* Looking a name up costs more than printing an idle cgroup. */
		if (selection->ran || !selections->names_tended ||
		    selection->names_seen != selections->names_found + 1)
			update_owner(selections, selection);
		selection->names_seen = selections->names_found + 1;
		count_rows_show(selections->rows, &selection->group);
	}
	vec_for_each(row, &selection->group.rows) {
		(*row)->hidden = !shown;
		(*row)->starvation = starvation;
	}
	selection->ran = false;
	selection->waiting_ns = 0;
}

static bool has_ended(const struct selection *selection)
{
	vec_for_each(member, &selection->members)
		if (!cgroup_use(*member)->drained)
			return false;
	return selection->kind == SELECTED_BY_MATCH;
}

/* What its members are still charged goes to their ancestors alone. */
static void drop_selection(struct selections *selections, struct selection *selection)
{
	vec_for_each(member, &selection->members)
		vec_remove_value(&cgroup_use(*member)->selections, selection);
	vec_for_each(row, &selection->group.rows)
		(*row)->gone = true;
	tdelete(selection, &selections->by_path, compare_paths);
	free_selection(selection);
}

void selections_report(struct selections *selections)
{
	size_t kept = 0;

	vec_for_each(each, &selections->all) {
		report_selection(selections, *each);
		if (selections->rows->request->intervals && has_ended(*each))
			drop_selection(selections, *each);
		else
			selections->all.items[kept++] = *each;
	}
	selections->all.count = kept;
	selections->reported = true;
}

static void keep_selection(void *selection)
{
}

void selections_close(struct selections *selections)
{
	if (selections->tree)
		map_for_each(entry, &selections->tree->by_id)
			free_use(entry->pointer);
	tdestroy(selections->by_path, keep_selection);
	vec_for_each(each, &selections->all)
		free_selection(*each);
	vec_free(&selections->all);
	cgroup_pattern_free(&selections->pattern);
	cgroup_cpu_reader_free(selections->cpu_reader);
	cgroup_tree_close(selections->tree);
}
