#include "out/exits_text.h"

#include <math.h>

#include "base/clock.h"
#include "base/escape.h"
#include "out/align.h"
#include "out/number.h"

enum {
	REASON_WIDTH = 40
};
enum {
	BY_COUNT,
	BY_COUNT_SHARE,
	BY_TIME,
	BY_TIME_SHARE,
	BY_MOST,
	BY_LEAST,
	BY_MEAN,
	BY_NAME
};

const char *const exit_sort_keys[] = { "sample", "percent_sample", "time", "percent_time", "max_t", "min_t",
				       "mean_t", "ev_name",	   NULL };

static double sort_value(const struct exit_times *times, int key)
{
	switch (key) {
	case BY_COUNT:
	case BY_COUNT_SHARE:
		return (double)times->count;
	case BY_TIME:
	case BY_TIME_SHARE:
		return (double)times->ns;
	case BY_MOST:
		return (double)times->most_ns;
	case BY_LEAST:
		return times->timed ? (double)times->least_ns : 0;
	default:
		return key == BY_MEAN ? exit_times_mean(times) : 0;
	}
}

static int compare_rows(const void *a, const void *b, void *key)
{
	const struct exit_row *left = a, *right = b;

	return COMPARE(left->pid, right->pid) ?: COMPARE(left->vcpu, right->vcpu)
	       ?: COMPARE(sort_value(&right->times, *(int *)key), sort_value(&left->times, *(int *)key))
	       ?: strcmp(left->reason, right->reason);
}

static void print_row(const struct exit_row *row, const struct exit_times *total, struct strbuf *out)
{
	const struct exit_times *times = &row->times;
	double mean = exit_times_mean(times);
	size_t start = out->length;

	escape_terminal(out, row->reason);
	align_right(out, start, REASON_WIDTH);
	strbuf_format(out, " %10llu %8.2f%% ", times->count, number_percent(times->count, total->count));
	if (!times->timed) {
		strbuf_format(out, "%9s %11s %11s %11s\n", "-", "-", "-", "-");
		return;
	}
	strbuf_format(out, "%8.2f%% %9.2fus %9.2fus %9.2fus ( +-%7.2f%% )\n",
		      number_percent(times->ns, total->ns), (double)times->least_ns / NS_PER_US,
		      (double)times->most_ns / NS_PER_US, mean / NS_PER_US,
		      mean > 0 ? 100 * exit_times_deviation(times) / sqrt((double)times->timed) / mean : 0);
}

static void print_heading(const struct exits_view *view, const struct exit_row *first, struct strbuf *out)
{
	static const char *const titles[EXIT_KINDS] = { "VM-EXIT", "MMIO Access", "IO Port Access" };

	strbuf_add(out, "\n\nAnalyze events for ");
	if (first)
		strbuf_format(out, "pid(s) %u, ", first->pid);
	else
		strbuf_format(out, view->pids ? "pid(s) %s, " : "all VMs, ", view->pids);
	if (first || view->vcpu >= 0)
		strbuf_format(out, "VCPU %u:\n\n", first ? first->vcpu : (u32)view->vcpu);
	else
		strbuf_add(out, "all VCPUs:\n\n");
	strbuf_format(out, "%*s %10s %9s %9s %11s %11s %16s \n\n", REASON_WIDTH, titles[view->kind],
		      "Samples", "Samples%", "Time%", "Min Time", "Max Time", "Avg time");
}

static void print_table(const struct exit_row *rows, size_t count, const struct exits_view *view,
			struct strbuf *out)
{
	struct exit_times total = { 0 };

	for (size_t i = 0; i < count; i++) {
		total.count += rows[i].times.count;
		total.ns += rows[i].times.ns;
	}
	print_heading(view, view->per_vcpu && count ? rows : NULL, out);
	for (size_t i = 0; i < count; i++)
		print_row(&rows[i], &total, out);
	strbuf_format(out, "\nTotal Samples:%llu, Total events handled time:%.2fus.\n\n", total.count,
		      (double)total.ns / NS_PER_US);
}

static void select_rows(const struct exits *exits, const struct exits_view *view, struct exits *shown)
{
	AUTO_STRVEC strvec pids = { 0 };

	strvec_split(&pids, view->pids ?: "", ", ");
	vec_for_each(each, &exits->rows) {
		AUTO_FREE char *pid = mem_format("%u", each->pid);
		struct exit_row row = *each;

		if (row.kind != view->kind || (view->vcpu >= 0 && row.vcpu != (u32)view->vcpu) ||
		    (view->pids && !strvec_has(&pids, pid)))
			continue;
		if (!view->per_vcpu)
			row.pid = row.vcpu = 0;
		exits_add(shown, &row);
	}
}

void exits_print(const struct exits *exits, const struct exits_view *view, struct strbuf *out)
{
	AUTO_VALUE(exits_free) struct exits shown = { 0 };
	size_t first = 0;

	select_rows(exits, view, &shown);
	const struct exit_row *rows = shown.rows.items;

	if (shown.rows.count)
		qsort_r(shown.rows.items, shown.rows.count, sizeof(*rows), compare_rows,
			&(int){ view->sort_key });
	else
		print_table(NULL, 0, view, out);
	for (size_t end = 1; end <= shown.rows.count; end++) {
		if (end < shown.rows.count && rows[end].pid == rows[first].pid &&
		    rows[end].vcpu == rows[first].vcpu)
			continue;
		print_table(rows + first, end - first, view, out);
		first = end;
	}
	if (exits->lost[view->kind])
		strbuf_format(out, "\nLost events: %llu\n\n", exits->lost[view->kind]);
}
