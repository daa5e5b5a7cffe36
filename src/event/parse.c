/* Turns the text of -e into events and groups, and knows the sets that `stat` counts by default. */
#include "base/text.h"
#include "event/modifiers.h"
#include "event/resolve.h"
#include "event/topdown.h"

static void truncate_list(struct event_list *list, size_t count)
{
	while (list->events.count > count)
		event_free(&list->events.items[--list->events.count]);
}

/* No PMU counts a tool event, so it leaves its group and stands after it. Returns where the group ends. */
static size_t move_tools_last(struct event_list *list, size_t first)
{
	struct event *events = list->events.items;
	size_t end = first;

	for (size_t i = first; i < list->events.count; i++) {
		struct event event = events[i];

		if (event.tool)
			continue;
		memmove(events + end + 1, events + end, (i - end) * sizeof(event));
		events[end++] = event;
	}
	for (size_t i = first; i < list->events.count; i++)
		events[i].leader = i < end ? first : i;
	return end;
}

static bool fits_any_group(const struct event *event)
{
	return event->parts.count == 1 && !event->parts.items[0].cpus;
}

/* Gives a software event a part beside each of `model`'s, on the same CPUs. */
static void spread_like(struct event *event, const struct event *model)
{
	struct event_part original = event->parts.items[0];

	event->parts.count = 0;
	vec_for_each(part, &model->parts)
		vec_push(&event->parts,
			 (struct event_part){ .pmu = mem_string(original.pmu),
					      .attr = original.attr,
					      .cpus = part->cpus ? mem_copy(part->cpus, sizeof(*part->cpus))
								 : NULL });
	event_part_free(&original);
}

/* The kernel's group is on one PMU, so a group with several parts is one such group for each. */
static struct error *align_parts(struct token group, struct event *members, size_t count)
{
	const struct event *model = NULL;

	for (size_t i = 0; i < count; i++) {
		if (fits_any_group(&members[i]))
			continue;
		if (model && !event_same_pmus(model, &members[i]))
			return token_hint(token_error(group, "%s and %s are not counted by the same PMUs",
						      model->name, members[i].name),
					  "Put them in separate groups.");
		model = &members[i];
	}
	for (size_t i = 0; model && i < count; i++)
		if (fits_any_group(&members[i]))
			spread_like(&members[i], model);
	return NULL;
}

static struct error *form_group(const struct item_syntax *item, struct event_list *list, size_t first)
{
	size_t end = move_tools_last(list, first);

	for (size_t i = first; i < list->events.count; i++)
		TRY(modifiers_apply_to_member(item->modifiers, &list->events.items[i], i == first));
	if (end > first)
		list->events.items[first].group_name = mem_string(item->group_name.text);
	return align_parts(item->group_name, list->events.items + first, end - first);
}

static struct error *add_item(struct resolver *resolver, const struct item_syntax *item,
			      struct event_list *list)
{
	size_t first = list->events.count;

	vec_for_each(event, &item->events) {
		size_t added = list->events.count;

		TRY(resolve_event(resolver, event, list));
		for (; added < list->events.count; added++)
			TRY(modifiers_apply(event->modifiers, &list->events.items[added]));
	}
	return item->group_name.text ? form_group(item, list, first) : NULL;
}

struct error *resolve_text(struct resolver *resolver, const char *text, struct event_list *list)
{
	AUTO_VALUE(syntax_free) struct syntax syntax = { 0 };

	TRY(syntax_parse_events(&syntax, text));
	vec_for_each(item, &syntax.items)
		TRY(resolver_blame_tables(resolver, add_item(resolver, item, list)));
	return NULL;
}

static struct error *parse(struct resolver *resolver, const char *text, struct event_list *list)
{
	size_t before = list->events.count;
	struct error *err = resolve_text(resolver, text, list);

	if (err) {
		truncate_list(list, before);
		return err;
	}
	list->last_parsed = before;
	topdown_regroup(&resolver->pmus, list, before);
	return NULL;
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
	AUTO_VALUE(resolver_free) struct resolver resolver = { 0 };

	return parse(&resolver, text, list);
}

struct error *event_list_parse_pfm(struct event_list *list, const char *text)
{
	AUTO_VALUE(resolver_free) struct resolver resolver = { 0 };
	AUTO_STRVEC strvec names = { 0 };

	if (strpbrk(text, "{}"))
		return error_remedy(error_new(EINVAL, "it takes no groups"),
				    "Give the group to -e, with each name as EVENT.UMASK.");
	strvec_split(&names, text, ", ");
	vec_for_each(name, &names)
		TRY(resolve_pfm(&resolver, *name, list));
	return NULL;
}

static void add_if_counted(struct resolver *resolver, const char *name, struct strbuf *text)
{
	const pmu_refs *cores = pmu_set_cores(&resolver->pmus);

	vec_for_each(pmu, cores)
		if (!pmu_has_kernel_event(*pmu, name))
			return;
	if (cores->count)
		strbuf_format(text, ",%s", name);
}

struct error *event_list_add_stat_defaults(struct event_list *list, bool per_cpu)
{
	AUTO_VALUE(resolver_free) struct resolver resolver = { 0 };
	AUTO_STRBUF struct strbuf text = { 0 };

	strbuf_add(&text, per_cpu ? "cpu-clock" : "task-clock");
	strbuf_add(&text, ",context-switches,cpu-migrations,page-faults,cycles");
	add_if_counted(&resolver, "stalled-cycles-frontend", &text);
	add_if_counted(&resolver, "stalled-cycles-backend", &text);
	strbuf_add(&text, ",instructions,branches,branch-misses");
	TRY(parse(&resolver, text.text, list));
	strbuf_truncate(&text, 0);
	topdown_add_default(&resolver.pmus, &text);
	if (!text.length)
		return NULL;
	TRY(parse(&resolver, text.text, list));
	/* A virtual machine may list these and yet lack the register. */
	for (size_t i = list->last_parsed; i < list->events.count; i++)
		list->events.items[i].optional = true;
	return NULL;
}

struct error *event_list_add_stat_detail(struct event_list *list, int level)
{
	static const char *const details[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,"
		"iTLB-loads,iTLB-load-misses",
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};
	AUTO_VALUE(resolver_free) struct resolver resolver = { 0 };

	for (int i = 0; i < MIN(level, (int)ARRAY_SIZE(details)); i++)
		TRY(parse(&resolver, details[i], list));
	return NULL;
}

void event_list_free(struct event_list *list)
{
	truncate_list(list, 0);
	vec_free(&list->events);
	list->last_parsed = 0;
}
