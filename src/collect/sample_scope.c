#include "collect/sample_scope.h"

#include "base/clock.h"
#include "base/text.h"

#define NAMING_PATIENCE (10 * NS_PER_SECOND)
#define SCAN_SPACING NS_PER_SECOND

/* NULL, the whole machine, holds everything. */
static bool holds(const struct cgroup *outer, const struct cgroup *inner)
{
	while (inner && inner != outer)
		inner = inner->parent;
	return inner == outer;
}

/* Each cgroup is sampled with all below it, so one within another would be sampled twice. */
static void add_for_all_events(struct scope *scope, struct cgroup *cgroup)
{
	size_t kept = 0;

	vec_for_each(part, &scope->parts)
		if (holds(part->cgroup, cgroup))
			return;
	vec_for_each(part, &scope->parts)
		if (!holds(cgroup, part->cgroup))
			scope->parts.items[kept++] = *part;
	scope->parts.count = kept;
	vec_push(&scope->parts, (struct scope_part){ 0, scope->event_count, cgroup });
}

static struct error *find_named(struct scope *scope, const char *name, struct cgroup **out)
{
	*out = NULL;
	return *name ? cgroup_tree_find_path(scope->tree, name, out) : NULL;
}

/* As in perf, the Nth event gets the Nth name. */
static struct error *choose_by_event(struct scope *scope, const strvec *names)
{
	struct cgroup *cgroup;

	if (names->count > scope->event_count)
		return error_remedy(
			error_new(EINVAL, "-G names %zu cgroups for %zu events", names->count,
				  scope->event_count),
			"With several events, -G gives one cgroup to each, or its only one to all.");
	scope->by_event = true;
	for (size_t event = 0; event < scope->event_count; event++) {
		TRY(find_named(scope, event < names->count ? names->items[event] : "", &cgroup));
		if (event && vec_last(&scope->parts).cgroup == cgroup)
			vec_last(&scope->parts).end_event++;
		else
			vec_push(&scope->parts, (struct scope_part){ event, event + 1, cgroup });
	}
	return NULL;
}

static struct error *choose_cgroups(struct scope *scope, const strvec *names)
{
	struct cgroup *cgroup;

	if (names->count > 1 && scope->event_count > 1)
		return choose_by_event(scope, names);
	vec_for_each(name, names) {
		TRY(find_named(scope, *name, &cgroup));
		add_for_all_events(scope, cgroup);
	}
	return NULL;
}

static bool is_container(struct scope *scope, struct cgroup *cgroup, const char *selector)
{
	const struct container *container = cgroup_container(scope->tree, cgroup);

	return container && container_matches(container, selector);
}

static struct error *choose_container(struct scope *scope, const char *selector)
{
	bool found = false;

	map_for_each(entry, &scope->tree->by_id) {
		if (is_container(scope, entry->pointer, selector)) {
			add_for_all_events(scope, entry->pointer);
			found = true;
		}
	}
	return found ? NULL : container_not_found(selector);
}

struct error *scope_open(struct scope *scope, const struct target *target, size_t event_count)
{
	*scope = (struct scope){ .target = target, .event_count = event_count };
	if (!target->cgroups.count && !target->containers.count) {
		add_for_all_events(scope, NULL);
		return NULL;
	}
	TRY(cgroup_tree_open(&scope->tree));
	TRY(choose_cgroups(scope, &target->cgroups));
	if (target->containers.count)
		TRY(cgroup_tree_scan(scope->tree));
	vec_for_each(selector, &target->containers)
		TRY(choose_container(scope, *selector));
	return NULL;
}

void scope_notice(struct scope *scope, u64 id)
{
	if (scope->tree)
		vec_push(&scope->newcomers, (struct scope_newcomer){ id, clock_now() + NAMING_PATIENCE });
}

/* Ids only grow, so each cgroup is looked at once. */
static void notice_unannounced(struct scope *scope)
{
	u64 known = scope->scanned;

	scope->has_gap = false;
	error_free(cgroup_tree_scan(scope->tree));
	map_for_each(entry, &scope->tree->by_id) {
		if (entry->key > known)
			scope_notice(scope, entry->key);
		scope->scanned = MAX(scope->scanned, entry->key);
	}
	scope->next_scan = clock_now() + SCAN_SPACING;
}

static bool is_gone(const struct scope *scope, const struct cgroup *cgroup)
{
	AUTO_CLOSE int fd = cgroup_open(scope->tree, cgroup);

	return fd < 0 && errno == ENOENT;
}

/* A cgroup that was named by its path is followed to the next one there. */
static bool take_over_path(struct scope *scope, struct cgroup *cgroup)
{
	bool taken = false;

	vec_for_each(part, &scope->parts) {
		if (part->cgroup && part->cgroup->id < cgroup->id &&
		    text_equal(part->cgroup->path, cgroup->path)) {
			part->cgroup = cgroup;
			taken = true;
		}
	}
	return taken;
}

static bool take_container(struct scope *scope, struct cgroup *cgroup)
{
	bool wanted = false;
	size_t kept = 0;

	vec_for_each(selector, &scope->target->containers)
		wanted |= is_container(scope, cgroup, *selector);
	if (!wanted)
		return false;
	vec_for_each(part, &scope->parts)
		if (!is_gone(scope, part->cgroup))
			scope->parts.items[kept++] = *part;
	scope->parts.count = kept;
	add_for_all_events(scope, cgroup);
	return true;
}

static bool is_chosen(const struct scope *scope, const struct cgroup *cgroup)
{
	vec_for_each(part, &scope->parts)
		if (part->cgroup == cgroup)
			return true;
	return false;
}

/* With the ancestors that were there only for its sake. */
static void forget_unless_chosen(struct scope *scope, struct cgroup *cgroup)
{
	while (cgroup && cgroup->parent && !cgroup->children && !is_chosen(scope, cgroup))
		cgroup_tree_forget(scope->tree, MOVE_LEAVING(cgroup, cgroup->parent));
}

bool scope_update(struct scope *scope)
{
	bool by_container = scope->target->containers.count, changed = false;
	size_t kept = 0;

	if (scope->tree && scope->has_gap && clock_now() >= scope->next_scan)
		notice_unannounced(scope);
	vec_for_each(newcomer, &scope->newcomers) {
		struct cgroup *cgroup = cgroup_tree_find_id(scope->tree, newcomer->id);
		bool taken = cgroup &&
			     (by_container ? take_container(scope, cgroup) : take_over_path(scope, cgroup));

		changed |= taken;
		if (taken)
			continue;
		if (cgroup && by_container && !cgroup->container_settled && clock_now() < newcomer->deadline)
			scope->newcomers.items[kept++] = *newcomer;
		else
			forget_unless_chosen(scope, cgroup);
	}
	scope->newcomers.count = kept;
	return changed;
}

void scope_close(struct scope *scope)
{
	vec_free(&scope->parts);
	vec_free(&scope->newcomers);
	cgroup_tree_close(MOVE(scope->tree));
}
