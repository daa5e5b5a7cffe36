#include "event/resolve.h"

#include <linux/hw_breakpoint.h>

#include "base/log.h"
#include "base/text.h"
#include "event/generic.h"
#include "event/modifiers.h"
#include "event/pfm.h"
#include "event/terms.h"

/* The only length that the kernel takes for a breakpoint on an instruction. */
#ifdef __x86_64__
#define INSTRUCTION_BREAKPOINT_LENGTH sizeof(long)
#else
#define INSTRUCTION_BREAKPOINT_LENGTH HW_BREAKPOINT_LEN_4
#endif

static struct event *add_event(struct event_list *list, const char *name)
{
	vec_push(&list->events, (struct event){ .name = mem_string(name),
						.unit = mem_string(""),
						.scale = 1,
						.leader = list->events.count });
	return &vec_last(&list->events);
}

static struct event_part *add_part(struct event *event, const char *pmu, u32 type, u64 config)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = type, .config = config, .exclude_guest = 1
	};

	vec_push(&event->parts, (struct event_part){ .pmu = mem_string(pmu), .attr = attr });
	return &vec_last(&event->parts);
}

static bool is_hybrid(struct resolver *resolver)
{
	return pmu_set_cores(&resolver->pmus)->count > 1;
}

static void add_pmu_part(struct resolver *resolver, struct event *event, struct pmu *pmu, u32 type,
			 u64 config)
{
	struct event_part *part = add_part(event, pmu->name, type, config);

	part->uncore = pmu->uncore;
	/* The only core PMU serves every CPU, even one that comes online later. */
	if (pmu->cpus && (!pmu->core || is_hybrid(resolver)))
		part->cpus = mem_copy(pmu->cpus, sizeof(*pmu->cpus));
}

/* On a hybrid CPU, a generic event names its PMU in the high bits of its config. */
static void tag_with_pmu(struct resolver *resolver, struct event *event, const struct pmu *pmu)
{
	struct perf_event_attr *attr = &vec_last(&event->parts).attr;

	if ((attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) && is_hybrid(resolver))
		attr->config |= (u64)pmu->type << PERF_PMU_TYPE_SHIFT;
}

static struct error *resolve_simple(const struct event_syntax *syntax, struct event *event, const char *pmu,
				    u32 type, u64 config)
{
	add_part(event, pmu, type, config);
	return terms_apply(&syntax->terms, NULL, event);
}

static struct error *resolve_hardware(struct resolver *resolver, const struct event_syntax *syntax,
				      struct generic_event generic, struct event *event)
{
	const pmu_refs *cores = pmu_set_cores(&resolver->pmus);

	if (!cores->count)
		return resolve_simple(syntax, event, "cpu", generic.type, generic.config);
	vec_for_each(pmu, cores) {
		add_pmu_part(resolver, event, *pmu, generic.type, generic.config);
		TRY(terms_apply(&syntax->terms, NULL, event));
		tag_with_pmu(resolver, event, *pmu);
	}
	return NULL;
}

static struct error *resolve_generic(struct resolver *resolver, const struct event_syntax *syntax,
				     struct generic_event generic, struct event *event)
{
	if (generic_is_hardware(&generic))
		return resolve_hardware(resolver, syntax, generic, event);
	if (!generic.tool)
		return resolve_simple(syntax, event, "software", generic.type, generic.config);
	if (syntax->terms.count)
		return token_error(syntax->terms.items[0].key, "%s takes no terms", generic.name);
	event->tool = generic.tool;
	return NULL;
}

static struct error *resolve_numeric(struct resolver *resolver, const struct event_syntax *syntax, u32 type,
				     u64 config, struct event *event)
{
	struct pmu *pmu = pmu_set_find_type(&resolver->pmus, type);

	if (!pmu)
		return resolve_simple(syntax, event, "cpu", type, config);
	add_pmu_part(resolver, event, pmu, type, config);
	return terms_apply(&syntax->terms, NULL, event);
}

static struct error *resolve_breakpoint(const struct event_syntax *syntax, struct event *event)
{
	struct perf_event_attr *attr = &add_part(event, "breakpoint", PERF_TYPE_BREAKPOINT, 0)->attr;
	const char *access = syntax->access.text ?: "rw";

	attr->bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
			(strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
			(strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
	if ((size_t)__builtin_popcount(attr->bp_type) != strlen(access) || attr->bp_type > HW_BREAKPOINT_X)
		return token_error(syntax->access, "a breakpoint's access is r, w, rw or x");
	TRY(token_to_number(syntax->second, &attr->bp_addr));
	attr->bp_len = attr->bp_type == HW_BREAKPOINT_X ? INSTRUCTION_BREAKPOINT_LENGTH : HW_BREAKPOINT_LEN_4;
	if (syntax->length.text)
		TRY(token_to_number(syntax->length, &attr->bp_len));
	return terms_apply(&syntax->terms, NULL, event);
}

/* Gives the event a part on each of `pmus` that knows the terms. */
static struct error *resolve_on_pmus(struct resolver *resolver, const pmu_refs *pmus, const term_list *terms,
				     struct event *event)
{
	AUTO(error_free) struct error *first_failure = NULL;

	vec_for_each(pmu, pmus) {
		add_pmu_part(resolver, event, *pmu, (*pmu)->type, 0);
		AUTO(error_free) struct error *err = terms_apply(terms, *pmu, event);

		if (!err) {
			tag_with_pmu(resolver, event, *pmu);
			continue;
		}
		event_part_free(&event->parts.items[--event->parts.count]);
		first_failure = first_failure ?: MOVE(err);
	}
	return event->parts.count ? NULL : MOVE(first_failure);
}

static void find_pmus_with_event(struct resolver *resolver, const char *name, pmu_refs *out)
{
	vec_for_each(pmu, pmu_set_all(&resolver->pmus))
		if (pmu_has_event(*pmu, name))
			vec_push(out, *pmu);
}

static struct error *unknown_name(struct resolver *resolver, const struct event_syntax *syntax)
{
	AUTO_STRVEC strvec known = { 0 };
	AUTO_STRVEC strvec tracepoints = { 0 };
	AUTO(error_free) struct error *no_tracefs = tracefs_open(&resolver->tracefs);
	struct error *err = token_error(syntax->name, "unknown event%s '%s'",
					syntax->has_slashes ? " or PMU" : "", syntax->name.text);

	if (!no_tracefs)
		tracefs_match(&resolver->tracefs, "*", syntax->name.text, &tracepoints, NULL);
	if (tracepoints.count == 1)
		return token_hint(err, "Did you mean %s?", tracepoints.items[0]);
	for (const struct generic_event *generic = generic_events; generic->name; generic++) {
		vec_push(&known, mem_string(generic->name));
		if (generic->other_name)
			vec_push(&known, mem_string(generic->other_name));
	}
	generic_cache_names(&known);
	vec_for_each(pmu, pmu_set_all(&resolver->pmus)) {
		if (syntax->has_slashes)
			vec_push(&known, mem_string_n((*pmu)->name, pmu_family_length(*pmu)));
		vec_for_each(name, pmu_event_names(*pmu))
			vec_push(&known, mem_string(*name));
	}
	return token_suggest(err, syntax->name.text, &known,
			     "`tally list` shows the events of this machine.");
}

/*
 * libpfm4 answers for one kind of core, or for one instance of an uncore PMU, so a bare name is taken from it
 * only for the one core PMU. NULL if that is not the case.
 */
static struct pmu *find_in_libpfm(struct resolver *resolver, const char *name, struct perf_event_attr *attr)
{
	const pmu_refs *cores = pmu_set_cores(&resolver->pmus);

	if (cores->count != 1)
		return NULL;
	AUTO(error_free) struct error *err = pfm_encode(name, attr);

	if (err)
		log_verbose("%s", err->message);
	return !err && (attr->type == PERF_TYPE_RAW || attr->type == cores->items[0]->type) ? cores->items[0]
											    : NULL;
}

/* A name that none of the PMUs has. */
static struct error *resolve_elsewhere(struct resolver *resolver, const struct event_syntax *syntax,
				       struct event *event)
{
	const struct table_event *listed = tables_find_event(&resolver->pmus.tables, syntax->name.text);
	struct perf_event_attr encoded = { 0 };

	if (listed)
		return error_remedy(error_new(ENOENT,
					      "%s is an event of the %s PMU, which this machine lacks",
					      syntax->name.text, listed->pmu ?: "core"),
				    "A virtual machine may hide it, or its driver may not be loaded.");
	struct pmu *core = find_in_libpfm(resolver, syntax->name.text, &encoded);

	if (!core)
		return unknown_name(resolver, syntax);
	add_pmu_part(resolver, event, core, core->type, encoded.config);
	vec_last(&event->parts).attr.config1 = encoded.config1;
	return terms_apply(&syntax->terms, core, event);
}

struct error *resolve_pfm(struct resolver *resolver, const char *name, struct event_list *list)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .exclude_guest = 1 };

	TRY(pfm_encode(name, &attr));
	struct pmu *pmu = pmu_set_find_type(&resolver->pmus, attr.type);
	struct event *event = add_event(list, name);

	if (pmu)
		add_pmu_part(resolver, event, pmu, 0, 0);
	else
		add_part(event, "cpu", 0, 0);
	vec_last(&event->parts).attr = attr;
	event->has_privilege_modifier = attr.exclude_user || attr.exclude_kernel;
	return NULL;
}

/* PMU/terms/, or the name of an event of any PMU's. */
static struct error *resolve_in_sysfs(struct resolver *resolver, const struct event_syntax *syntax,
				      struct event *event)
{
	AUTO_VEC pmu_refs pmus = { 0 };
	AUTO_VEC term_list terms = { 0 };

	if (syntax->has_slashes)
		pmu_set_match(&resolver->pmus, syntax->name.text, &pmus);
	if (!pmus.count) {
		find_pmus_with_event(resolver, syntax->name.text, &pmus);
		vec_push(&terms, (struct term){ .key = syntax->name });
	}
	if (!pmus.count)
		return resolve_elsewhere(resolver, syntax, event);
	pmu_load_in_order(&pmus);
	vec_for_each(term, &syntax->terms)
		vec_push(&terms, *term);
	return resolve_on_pmus(resolver, &pmus, &terms, event);
}

static struct error *unknown_tracepoint(struct resolver *resolver, const struct event_syntax *syntax)
{
	AUTO_FREE char *typed = mem_format("%s:%s", syntax->name.text, syntax->second.text);
	AUTO_STRVEC strvec known = { 0 };

	tracefs_match(&resolver->tracefs, syntax->name.text, "*", &known, NULL);
	struct error *err =
		token_error(known.count ? syntax->second : syntax->name, "unknown tracepoint '%s'", typed);

	if (!known.count)
		tracefs_match(&resolver->tracefs, "*", "*", &known, NULL);
	return token_suggest(err, typed, &known,
			     "`tally list tracepoint` shows the tracepoints of this kernel.");
}

bool resolver_knows(struct resolver *resolver, const char *name)
{
	AUTO_VEC pmu_refs pmus = { 0 };
	struct generic_event generic;
	u64 raw;

	if (generic_find(name, &generic) || generic_parse_raw(name, &raw))
		return true;
	find_pmus_with_event(resolver, name, &pmus);
	return pmus.count;
}

static struct error *resolve_tracepoints(struct resolver *resolver, const struct event_syntax *syntax,
					 struct event_list *list)
{
	AUTO(error_free) struct error *no_tracefs = tracefs_open(&resolver->tracefs);
	AUTO_STRVEC strvec tracepoints = { 0 };
	AUTO_VEC tracepoint_ids ids = { 0 };

	if (!no_tracefs)
		tracefs_match(&resolver->tracefs, syntax->name.text, syntax->second.text, &tracepoints, &ids);
	/* NAME:WORD may rather be an event with a mistyped modifier. */
	if (!tracepoints.count && resolver_knows(resolver, syntax->name.text))
		TRY(modifiers_check(syntax->second));
	TRY(error_prefix(MOVE(no_tracefs), "%s", syntax->typed));
	if (!tracepoints.count)
		return unknown_tracepoint(resolver, syntax);
	for (size_t i = 0; i < ids.count; i++) {
		const char *name = tracepoints.items[i];

		if (ids.items[i] < 0)
			return error_remedy(
				error_new(EACCES, "cannot read the id of the tracepoint %s", name),
				"Run as root, or as a member of the group that owns tracefs.");
		TRY(resolve_simple(syntax, add_event(list, name), "tracepoint", PERF_TYPE_TRACEPOINT,
				   ids.items[i]));
	}
	return NULL;
}

static void set_unit(struct event *event, const char *unit, double scale)
{
	free(event->unit);
	event->unit = mem_string(unit);
	event->scale = scale;
}

static struct error *resolve_name(struct resolver *resolver, const struct event_syntax *syntax,
				  struct event *event)
{
	struct generic_event generic;
	u64 raw;

	if (generic_find(syntax->name.text, &generic))
		return resolve_generic(resolver, syntax, generic, event);
	if (generic_parse_raw(syntax->name.text, &raw))
		return resolve_numeric(resolver, syntax, PERF_TYPE_RAW, raw, event);
	return resolve_in_sysfs(resolver, syntax, event);
}

struct error *resolve_event(struct resolver *resolver, const struct event_syntax *syntax,
			    struct event_list *list)
{
	u64 type, config;

	if (syntax->second.text) {
		if (text_equal(syntax->name.text, "mem"))
			return resolve_breakpoint(syntax, add_event(list, syntax->typed));
		if (!text_to_u64(syntax->name.text, &type) || type > UINT32_MAX)
			return resolve_tracepoints(resolver, syntax, list);
		TRY(token_to_number(syntax->second, &config));
		return resolve_numeric(resolver, syntax, type, config, add_event(list, syntax->typed));
	}
	struct event *event = add_event(list, syntax->typed);

	TRY(resolve_name(resolver, syntax, event));
	if (event_is_clock(event))
		set_unit(event, "msec", 1e-6);
	else if (event->tool && event->tool != EVENT_TOOL_RUNS)
		set_unit(event, "ns", 1);
	return NULL;
}

struct error *resolver_blame_tables(struct resolver *resolver, struct error *err)
{
	return error_first(MOVE(resolver->pmus.tables_failure), err);
}

void resolver_free(struct resolver *resolver)
{
	pmu_set_free(&resolver->pmus);
	tracefs_close(&resolver->tracefs);
}
