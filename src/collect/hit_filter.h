/* Turns a tracepoint's fields, and a filter in the kernel's syntax, into what bpf/sample_hits.h runs. */
#pragma once

#include "event/trace_format.h"

#include "bpf/sample.h"

#include "bpf/hit.h"

typedef VEC(struct hit_test) hit_tests;

/* The error's code is ENOENT if there is no such field. */
MUST_CHECK struct error *hit_field_find(const struct trace_format *format, const char *name,
					struct hit_field *out);
/* Appends the filter's tests, and sets `tests_start` and `first_test`. `filter` may be NULL. */
MUST_CHECK struct error *hit_filter_compile(const struct trace_format *format, const char *filter,
					    struct hit_plan *plan, hit_tests *tests);
