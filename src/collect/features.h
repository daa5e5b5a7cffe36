/* What this kernel lets this user do. Each feature is tried for real, once, on first use. */
#pragma once

#include "base/error.h"

enum feature {
	FEATURE_PERF_OWN_TASKS, /* perf_event_open on the user's own tasks, in user mode */
	FEATURE_PERF_KERNEL,	/* the same in kernel mode */
	FEATURE_PERF_CPUS,	/* perf_event_open on whole CPUs */
	FEATURE_PMU,		/* hardware counters */
	FEATURE_BPF,		/* loading and attaching tracing programs */
	FEATURE_BTF,		/* the kernel describes its types */
	FEATURE_BPF_READ_VALUE, /* bpf_perf_event_read_value() */
	FEATURE_FENTRY,		/* fentry and fexit on a BPF program */
	FEATURE_BPF_STATISTICS, /* the kernel's own run counts and times of BPF programs */
	FEATURE_CGROUPS,
	FEATURE_TRACEFS,
	FEATURE_KERNEL_SYMBOLS,
	FEATURE_COUNT,
};

/* NULL if it works, else why not, with the remedy. Borrowed, and lasts for good. */
const struct error *feature_missing(enum feature feature);
/* The same as an error of the caller's own, to return. */
MUST_CHECK struct error *feature_error(enum feature feature);
/* Takes `err`, and gives the want of BPF altogether in its place, if that is so. */
MUST_CHECK struct error *feature_blame_bpf(struct error *err);
MUST_CHECK struct error *feature_find(const char *name, enum feature *out);
/* For `tally check`: a short name, and what tally does with it. */
const char *feature_name(enum feature feature);
const char *feature_purpose(enum feature feature);
