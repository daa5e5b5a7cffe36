/* Events as the user names them, resolved to what perf_event_open takes. */
#pragma once

#include <linux/perf_event.h>

#include "base/cpuset.h"
#include "base/vec.h"

/* Events that no PMU counts: tally works them out. */
enum event_tool {
	EVENT_TOOL_NONE,
	EVENT_TOOL_DURATION_TIME,
	EVENT_TOOL_USER_TIME,
	EVENT_TOOL_SYSTEM_TIME,
	EVENT_TOOL_RUNS,     /* of a BPF program */
	EVENT_TOOL_RUN_TIME, /* of a BPF program, in ns */
};

/* One PMU's share of an event. Hybrid CPUs and uncore PMUs with several instances give an event several. */
struct event_part {
	char *pmu; /* as in sysfs */
	/* What the event string sets: type, configs, modifiers, and a period= or freq= term. */
	struct perf_event_attr attr;
	struct cpuset *cpus; /* the only CPUs to open it on, or NULL for any */
	bool uncore;	     /* counts for a package or a device, so never for a task or a cgroup */
};

struct event {
	char *name;   /* as printed: what was typed, or its name= term */
	char *unit;   /* "" if it has none */
	double scale; /* a count times this is in `unit` */
	enum event_tool tool;
	const char
		*stands_for; /* for cpu/instructions/ and the like, the generic or top-down name; else NULL */
	/*
	 * None for a tool event, which is never in a group. Every member of a group has its leader's number.
	 */
	VEC(struct event_part) parts;
	size_t leader;		     /* index in the list of its group's leader, or its own if it is alone */
	char *group_name;	     /* on the leader of a {} group, "" if unnamed; else NULL */
	char *filter;		     /* from --filter, or NULL */
	bool has_privilege_modifier; /* u, k or h was typed, so there is no falling back to :u */
	bool has_guest_modifier;     /* G or H was typed */
	bool restricted_to_user;     /* by event_restrict_to_user() */
	bool most_precise;	     /* :P */
	bool sample_read;	     /* :S */
	bool weak_group;	     /* :W */
	bool prefers_bpf;	     /* :b */
	bool optional; /* nobody asked for it, so if the kernel rejects it, it is just not supported */
};

/* All zero is an empty list. A group's members follow its leader. */
struct event_list {
	VEC(struct event) events;
	size_t last_parsed; /* index of the first event that the latest event_list_parse() added */
};

/* Appends the events of one -e. On failure the list is unchanged. */
MUST_CHECK struct error *event_list_parse(struct event_list *list, const char *text);
/* The same for --pfm-events, whose names are in the syntax of libpfm4. */
MUST_CHECK struct error *event_list_parse_pfm(struct event_list *list, const char *text);
/* Applies --filter to the events of the latest event_list_parse(), joined with && to any that they have. */
MUST_CHECK struct error *event_list_filter(struct event_list *list, const char *filter);
/* Appends what `stat` counts without -e: cpu-clock first if `per_cpu`, else task-clock. */
MUST_CHECK struct error *event_list_add_stat_defaults(struct event_list *list, bool per_cpu);
/* Appends what `stat -d` adds when it is given `level` times. */
MUST_CHECK struct error *event_list_add_stat_detail(struct event_list *list, int level);
/* Whether a figure of event `shown` may use `other`: they have the same modes, group and PMU. */
bool event_list_can_pair(const struct event_list *list, size_t shown, const struct event *other);
void event_list_free(struct event_list *list);

void event_part_free(struct event_part *part);
void event_free(struct event *event);
/* Makes the event count user mode only, and adds ":u" to its name, once. */
void event_restrict_to_user(struct event *event);
/* Narrows it to one of its parts, whose PMU then shows in its name. */
void event_keep_part(struct event *event, size_t part);
/* Whether it is this generic event, such as (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK). */
bool event_is(const struct event *event, u32 type, u64 config);
/* Whether it is the generic, top-down or tool event of this name, whatever its modifiers, alias or PMU. */
bool event_is_named(const struct event *event, const char *name);
/* Whether they count in the same modes, such as user and kernel. */
bool event_same_modes(const struct perf_event_attr *a, const struct perf_event_attr *b);
bool event_same_pmus(const struct event *a, const struct event *b);
/* Whether they count the same thing, whatever their names. */
bool event_same(const struct event *a, const struct event *b);
/* cpu-clock or task-clock. */
bool event_is_clock(const struct event *event);
/* Whether the kernel counts it without a PMU: a software event, a tracepoint or a breakpoint. */
bool event_is_software(const struct event *event);

static inline bool event_is_tracepoint(const struct event *event)
{
	return event->parts.count && event->parts.items[0].attr.type == PERF_TYPE_TRACEPOINT;
}

/* In a BPF program, either clock is its run time. */
static inline bool event_is_program_time(const struct event *event)
{
	return event->tool == EVENT_TOOL_RUN_TIME || event_is_clock(event);
}
