/* What /metrics says: the totals of each cgroup and BPF program, and tally's own cost. For any thread. */
#pragma once

#include "live/watch.h"

enum {
	METRICS_DEFAULT_LIMIT = 10000
};

struct metrics_page;

/* `limit` is on the number of cgroups that get series, and on that of programs. */
MUST_CHECK struct error *metrics_page_open(struct watch *watch, size_t limit, struct metrics_page **out);
void metrics_page_close(struct metrics_page *page);
DEFINE_AUTO(struct metrics_page, metrics_page_close)

/* Reads the counts if nobody has asked for them lately. Gives the ns until it should be called again. */
u64 metrics_page_tend(struct metrics_page *page);
/* Appends the page, as of now. */
void metrics_page_write(struct metrics_page *page, struct strbuf *out);
/* Fails if it is sure that `selector` means no container. */
MUST_CHECK struct error *metrics_page_check_container(struct metrics_page *page, const char *selector);
