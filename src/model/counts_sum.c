#include "model/counts_sum.h"

static u32 number_owner(struct counts_sum *sum, const struct counts *part, const struct counts_row *row)
{
	AUTO_STRBUF struct strbuf key = { 0 };
	const struct owner *owner = &row->owner;
	size_t first_event = 0;

	/* -G can give one cgroup several rows, for different events. */
	while (!owner->prog && first_event + 1 < part->events->events.count &&
	       row->values[first_event].state == COUNT_ABSENT)
		first_event++;
	strbuf_add_bytes(&key, &owner->place, sizeof(owner->place));
	strbuf_format(&key, "%d %u %zu %s", owner->tid, owner->prog_id, first_event, owner->cgroup ?: owner->prog ?: "");
	/* A cgroup that is chosen twice has two rows, and so has a thread id that is used again. */
	for (;; strbuf_add_char(&key, '\0')) {
		u32 number = intern_bytes(&sum->owners, key.text, key.length);

		if (number == sum->next_part.count)
			vec_extend(&sum->next_part, 1);
		if (sum->next_part.items[number] <= sum->parts) {
			sum->next_part.items[number] = owner->tid && row->gone ? UINT64_MAX : sum->parts + 1;
			return number;
		}
	}
}

static void add_measured(s64 *total, s64 part)
{
	if (part >= 0)
		*total = MAX(*total, 0) + part;
}

static void add_row(struct counts_row *total, const struct counts_row *row, size_t events,
		    struct moments *moments)
{
	for (size_t event = 0; event < events; event++) {
		const struct count *count = &row->values[event];

		total->values[event].disabled =
			count->disabled && (!total->values[event].state || total->values[event].disabled);
		if (count->state == COUNT_MEASURED)
			count_extend(&total->values[event], count->raw);
		else
			total->values[event].state = MAX(total->values[event].state, count->state);
		if (counts_state(row, event) == COUNT_MEASURED)
			moments_add(&moments[event], (double)count->scaled);
	}
	add_measured(&total->starvation.waiting_ns, row->starvation.waiting_ns);
	add_measured(&total->starvation.throttled_ns, row->starvation.throttled_ns);
	add_measured(&total->starvation.pressure_ns, row->starvation.pressure_ns);
	if (row->starvation.limit_cpus >= 0)
		total->starvation.limit_cpus = row->starvation.limit_cpus;
	if (row->cost)
		prog_cost_add(total->cost = total->cost ?: prog_cost_new(events), row->cost);
	/* Names settle as a run goes on. */
	if (row->owner.container)
		owner_set_cgroup(&total->owner, row->owner.cgroup, row->owner.container);
	if (row->owner.comm) {
		free(total->owner.comm);
		total->owner.comm = mem_string(row->owner.comm);
	}
}

void counts_sum_add(struct counts_sum *sum, const struct counts *part)
{
	size_t events = part->events->events.count;

	vec_for_each(each, &part->rows) {
		if ((*each)->hidden)
			continue;
		u32 number = number_owner(sum, part, *each);

		if (number == sum->total.rows.count) {
			counts_add_row(&sum->total, &(*each)->owner);
			vec_extend(&sum->moments, events);
		}
		add_row(sum->total.rows.items[number], *each, events, sum->moments.items + number * events);
	}
	sum->total.elapsed_ns += part->elapsed_ns;
	sum->total.user_ns += part->user_ns;
	sum->total.system_ns += part->system_ns;
	moments_add(&sum->elapsed, (double)part->elapsed_ns);
	sum->parts++;
}

static u64 divide(u64 total, u64 parts)
{
	return (total + parts / 2) / parts;
}

static void divide_measured(s64 *total, u64 parts)
{
	if (*total > 0)
		*total = (s64)divide(*total, parts);
}

void counts_sum_average(struct counts_sum *sum)
{
	struct moments *moments = sum->moments.items;
	u64 parts = MAX(sum->parts, 1);

	vec_for_each(each, &sum->total.rows) {
		struct counts_row *row = *each;

		for (size_t event = 0; event < sum->total.events->events.count; event++, moments++) {
			struct count *count = &row->values[event];

			count->raw = (struct reading){ divide(count->raw.value, parts),
						       divide(count->raw.enabled, parts),
						       divide(count->raw.running, parts) };
			count->scaled = divide(count->scaled, parts);
			/* A cgroup has no row in a part in which it did not run. */
			while (moments->seen && moments->seen < parts)
				moments_add(moments, 0);
			count->spread = moments_spread(moments);
		}
		if (row->cost)
			prog_cost_divide(row->cost, parts);
		divide_measured(&row->starvation.waiting_ns, parts);
		divide_measured(&row->starvation.throttled_ns, parts);
		divide_measured(&row->starvation.pressure_ns, parts);
	}
	sum->total.elapsed_ns = divide(sum->total.elapsed_ns, parts);
	sum->total.user_ns = divide(sum->total.user_ns, parts);
	sum->total.system_ns = divide(sum->total.system_ns, parts);
	sum->total.elapsed_spread = moments_spread(&sum->elapsed);
}

void counts_sum_free(struct counts_sum *sum)
{
	counts_free(&sum->total);
	intern_free(&sum->owners);
	vec_free(&sum->moments);
	vec_free(&sum->next_part);
}
