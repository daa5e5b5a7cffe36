/* The table of `perf kvm stat report --stdio`. */
#pragma once

#include "base/strbuf.h"
#include "model/exits.h"

/* What --key takes, in perf's words. Ends with NULL. */
extern const char *const exit_sort_keys[];

struct exits_view {
	enum exit_kind kind;
	int sort_key;	  /* index in exit_sort_keys */
	int vcpu;	  /* -1 for all */
	const char *pids; /* between commas, or NULL for all */
	bool per_vcpu;	  /* a table for each vCPU of each VM */
};

void exits_print(const struct exits *exits, const struct exits_view *view, struct strbuf *out);
