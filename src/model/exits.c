#include "model/exits.h"

#include <math.h>

#include "base/strbuf.h"

const char *const exit_kind_names[] = { "vmexit", "mmio", "ioport", NULL };

void exits_add(struct exits *exits, const struct exit_row *row)
{
	AUTO_STRBUF struct strbuf key = { 0 };
	const u32 owner[] = { row->kind, row->pid, row->vcpu };

	strbuf_add_bytes(&key, owner, sizeof(owner));
	strbuf_add(&key, row->reason);
	u32 number = intern_bytes(&exits->keys, key.text, key.length);

	if (number == exits->rows.count) {
		vec_push(&exits->rows, *row);
		vec_last(&exits->rows).reason = intern_text(&exits->keys, number) + sizeof(owner);
		return;
	}
	struct exit_times *sum = &exits->rows.items[number].times;

	if (row->times.timed)
		sum->least_ns = sum->timed ? MIN(sum->least_ns, row->times.least_ns) : row->times.least_ns;
	sum->most_ns = MAX(sum->most_ns, row->times.most_ns);
	sum->count += row->times.count;
	sum->timed += row->times.timed;
	sum->ns += row->times.ns;
	sum->squares += row->times.squares;
}

void exits_free(struct exits *exits)
{
	vec_free(&exits->rows);
	intern_free(&exits->keys);
	*exits = (struct exits){ 0 };
}

double exit_times_mean(const struct exit_times *times)
{
	return times->timed ? (double)times->ns / (double)times->timed : 0;
}

double exit_times_deviation(const struct exit_times *times)
{
	double spread = times->squares - exit_times_mean(times) * (double)times->ns;

	return times->timed > 1 && spread > 0 ? sqrt(spread / (double)(times->timed - 1)) : 0;
}

void exit_times_set_deviation(struct exit_times *times, double deviation)
{
	times->squares = exit_times_mean(times) * (double)times->ns +
			 deviation * deviation * (double)(MAX(times->timed, 1) - 1);
}
