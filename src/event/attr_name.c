#include "event/attr_name.h"

#include <linux/hw_breakpoint.h>

#include "event/generic.h"

static bool add_generic_name(const struct perf_event_attr *attr, struct strbuf *out)
{
	/* The upper half of a hardware event's config may name a PMU. */
	u64 config = attr->type == PERF_TYPE_SOFTWARE ? attr->config : (u32)attr->config;
	AUTO_STRVEC strvec cache_names = { 0 };
	struct generic_event cache;

	for (const struct generic_event *event = generic_events; event->name; event++) {
		if (!event->tool && event->type == attr->type && event->config == config) {
			bool prefers_short = event->type == PERF_TYPE_HARDWARE &&
					     (config == PERF_COUNT_HW_CPU_CYCLES ||
					      config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS);

			strbuf_add(out, prefers_short ? event->other_name : event->name);
			return true;
		}
	}
	generic_cache_names(&cache_names);
	vec_for_each(name, &cache_names) {
		if (generic_find(*name, &cache) && cache.type == attr->type && cache.config == config) {
			strbuf_add(out, *name);
			return true;
		}
	}
	return false;
}

static void add_modifiers(const struct perf_event_attr *attr, struct strbuf *out)
{
	bool has_levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	size_t bare = out->length;

	strbuf_add_char(out, ':');
	if (has_levels)
		strbuf_format(out, "%s%s%s", attr->exclude_kernel ? "" : "k", attr->exclude_user ? "" : "u",
			      attr->exclude_hv ? "" : "h");
	strbuf_repeat(out, 'p', attr->precise_ip);
	if (attr->exclude_host || attr->exclude_guest == (has_levels || attr->precise_ip))
		strbuf_format(out, "%s%s", attr->exclude_host ? "" : "H", attr->exclude_guest ? "" : "G");
	if (out->length == bare + 1)
		strbuf_truncate(out, bare);
}

char *attr_name(const struct perf_event_attr *attr)
{
	AUTO_STRBUF struct strbuf name = { 0 };

	if (attr->type == PERF_TYPE_TRACEPOINT)
		return mem_format("unknown tracepoint %llu", attr->config);
	if (attr->type == PERF_TYPE_RAW)
		strbuf_format(&name, "raw %#llx", attr->config);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		strbuf_format(&name, "mem:%#llx:%s%s%s", attr->bp_addr,
			      attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
			      attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
			      attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
	else if (!add_generic_name(attr, &name))
		return mem_format("unknown event %#llx of type %u", attr->config, attr->type);
	add_modifiers(attr, &name);
	return strbuf_take(&name);
}
