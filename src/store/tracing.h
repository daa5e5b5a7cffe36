/* The formats of a recording's tracepoints, and their samples as text. libtraceevent does the printing. */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"
#include "records/record.h"
#include "sym/dso.h"

struct tracing;

MUST_CHECK struct error *tracing_parse(const void *bytes, size_t size, struct tracing **out);
void tracing_free(struct tracing *tracing);
DEFINE_AUTO(struct tracing, tracing_free)

/* The rest accept a NULL `tracing`, which knows no tracepoint. `id` is an attr's config. */

/* Has the formats' %ps and %pS name addresses by this dso, which is borrowed; NULL ends that. */
void tracing_use_kernel(struct tracing *tracing, struct dso *kernel);
/* "system:name" for the caller to free, or NULL. */
char *tracing_event_name(const struct tracing *tracing, u64 id);
/* Appends the names of its fields, less those that all have. */
void tracing_field_names(const struct tracing *tracing, u64 id, strvec *out);
/* Appends the sample as its format prints it, unescaped. */
void tracing_print(struct tracing *tracing, u64 id, const struct record *sample, struct strbuf *out);
/*
 * Appends one field's value. Where `printed`, from tracing_print(), has a number in a more readable form,
 * such as a task's state as a letter, that is taken.
 */
void tracing_print_field(struct tracing *tracing, u64 id, const struct record *sample, const char *name,
			 const char *printed, struct strbuf *out);
