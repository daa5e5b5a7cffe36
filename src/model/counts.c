#include "model/counts.h"

#include "base/intern.h"

void owner_set_cgroup(struct owner *owner, const char *path, const struct container *container)
{
	free(owner->cgroup);
	container_free(owner->container);
	owner->cgroup = mem_string(path);
	owner->container = container_copy(container);
}

struct counts_row *counts_add_row(struct counts *counts, const struct owner *owner)
{
	struct counts_row *row =
		mem_alloc(1, sizeof(*row) + counts->events->events.count * sizeof(struct count));

	row->owner = *owner;
	row->owner.comm = mem_string_or_null(owner->comm);
	row->owner.cgroup = mem_string_or_null(owner->cgroup);
	row->owner.prog = mem_string_or_null(owner->prog);
	row->owner.container = container_copy(owner->container);
	row->starvation = STARVATION_UNMEASURED;
	row->order = counts->rows.count ? vec_last(&counts->rows)->order + 1 : 0;
	vec_push(&counts->rows, row);
	return row;
}

void counts_copy_row(struct counts *counts, const struct counts_row *row)
{
	struct counts_row *copy = counts_add_row(counts, &row->owner);
	struct owner owner = copy->owner;
	size_t events = counts->events->events.count;

	memcpy(copy, row, sizeof(*row) + events * sizeof(struct count));
	copy->owner = owner;
	if (row->cost)
		prog_cost_add(copy->cost = prog_cost_new(events), row->cost);
}

static void free_row(struct counts_row *row)
{
	free(row->owner.comm);
	free(row->owner.cgroup);
	free(row->owner.prog);
	container_free(row->owner.container);
	prog_cost_free(row->cost);
	free(row);
}

static void reset_row(struct counts_row *row, size_t events)
{
	for (size_t i = 0; i < events; i++)
		row->values[i] = (struct count){ .state = row->values[i].state };
	row->starvation = STARVATION_UNMEASURED;
	if (row->cost)
		prog_cost_reset(row->cost);
}

void counts_reset(struct counts *counts)
{
	size_t kept = 0;

	vec_for_each(row, &counts->rows) {
		if ((*row)->gone) {
			free_row(*row);
			continue;
		}
		reset_row(*row, counts->events->events.count);
		counts->rows.items[kept++] = *row;
	}
	counts->rows.count = kept;
}

void counts_mask(struct counts *counts, const bool *enabled)
{
	size_t events = counts->events->events.count;
	bool none = events && !memchr(enabled, true, events * sizeof(bool));

	vec_for_each(each, &counts->rows) {
		struct counts_row *row = *each;

		if (none)
			reset_row(row, events);
		for (size_t i = 0; i < events; i++)
			if (!enabled[i])
				row->values[i] =
					(struct count){ .state = row->values[i].state, .disabled = true };
	}
	if (none)
		counts->elapsed_ns = 0;
}

static int compare_rows(const void *a, const void *b)
{
	const struct counts_row *left = *(struct counts_row *const *)a,
				*right = *(struct counts_row *const *)b;

	return COMPARE(left->order, right->order) ?: place_compare(&left->owner.place, &right->owner.place);
}

void counts_sort(struct counts *counts)
{
	vec_sort(&counts->rows, compare_rows);
}

static void add_count(struct count *sum, const struct count *count)
{
	if (count->state == COUNT_MEASURED)
		count_add(sum, count->raw);
	sum->state = MAX(sum->state, count->state);
}

void counts_regroup(const struct counts *by_cpu, const struct cpu_place *places, struct counts *out)
{
	AUTO_INTERN struct intern known = { 0 };

	*out = *by_cpu;
	out->rows = (__typeof__(out->rows)){ 0 };
	vec_for_each(row, &by_cpu->rows) {
		const struct cpu_place *place = &places[(*row)->owner.place.cpu];
		u32 number = intern_bytes(&known, place, sizeof(*place));
		struct counts_row *sum = number < out->rows.count
						 ? out->rows.items[number]
						 : counts_add_row(out, &(struct owner){ .place = *place });

		sum->order = 0;
		sum->owner.place_cpus++;
		for (size_t event = 0; event < by_cpu->events->events.count; event++)
			add_count(&sum->values[event], &(*row)->values[event]);
	}
	counts_sort(out);
}

void counts_free(struct counts *counts)
{
	vec_for_each(row, &counts->rows)
		free_row(*row);
	vec_free(&counts->rows);
}

static u64 scale(struct reading reading)
{
	if (reading.running >= reading.enabled)
		return reading.value;
	return reading.running ? (unsigned __int128)reading.value * reading.enabled / reading.running : 0;
}

void count_add(struct count *count, struct reading reading)
{
	count->state = count->state ?: COUNT_MEASURED;
	count->raw.value += reading.value;
	count->raw.enabled += reading.enabled;
	count->raw.running += reading.running;
	count->scaled += scale(reading);
}

void count_extend(struct count *count, struct reading reading)
{
	count_add(count, reading);
	count->scaled = scale(count->raw);
}

void count_subtract(struct count *count, const struct count *part)
{
	count->raw.value -= MIN(count->raw.value, part->raw.value);
	count->scaled -= MIN(count->scaled, part->scaled);
}

enum count_state counts_state(const struct counts_row *row, size_t event)
{
	const struct count *count = &row->values[event];
	bool idle_is_zero = (row->owner.cgroup || row->owner.prog) && !count->disabled;

	if (count->state == COUNT_MEASURED && !count->raw.running && (count->raw.enabled || !idle_is_zero))
		return COUNT_NOT_COUNTED;
	if (count->state == COUNT_MEASURED && row->cost &&
	    (double)count->raw.value < row->cost->amounts[event].noise)
		return COUNT_BELOW_NOISE;
	return count->state;
}
