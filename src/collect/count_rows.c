#include "collect/count_rows.h"

void count_rows_init(struct count_rows *rows, const struct counter_request *request)
{
	*rows = (struct count_rows){ .request = request };
	if (request->place == PLACE_MACHINE)
		vec_extend(&rows->places, 1);
}

size_t count_rows_place(struct count_rows *rows, int cpu)
{
	const struct map_entry *known = map_find(&rows->place_of_cpu, cpu);

	if (known || rows->request->place == PLACE_MACHINE)
		return known ? known->number : 0;
	struct cpu_place place = place_of_cpu(cpu, rows->request->place, rows->request->cache_level);
	size_t index = 0;

	while (index < rows->places.count && place_compare(&rows->places.items[index].place, &place))
		index++;
	if (index == rows->places.count)
		vec_push(&rows->places, (struct counted_place){ place, 0 });
	rows->places.items[index].cpus++;
	map_insert(&rows->place_of_cpu, cpu)->number = index;
	return index;
}

struct row_group count_rows_group(struct count_rows *rows, struct owner owner)
{
	return (struct row_group){ owner, 0, rows->request->events->events.count, rows->next_order++, { 0 } };
}

static struct counts_row *add_row(struct count_rows *rows, const struct row_group *group, size_t place)
{
	struct counts_row *row = counts_add_row(rows->request->counts, &group->owner);

	row->owner.place = rows->places.items[place].place;
	row->order = group->order;
	rows->unsorted = true;
	for (size_t event = group->first_event; event < group->end_event; event++) {
		/* As in perf, the times of the run are shown at the first place only. */
		if (rows->request->events->events.items[event].tool)
			row->values[event].state = place ? COUNT_ABSENT : COUNT_MEASURED;
		else if (rows->states)
			row->values[event].state = rows->states[event];
	}
	return row;
}

struct counts_row *count_rows_get(struct count_rows *rows, struct row_group *group, size_t place)
{
	if (place >= group->rows.count)
		vec_extend(&group->rows, place + 1 - group->rows.count);
	if (!group->rows.items[place])
		group->rows.items[place] = add_row(rows, group, place);
	group->rows.items[place]->owner.place_cpus = rows->places.items[place].cpus;
	return group->rows.items[place];
}

void count_rows_show(struct count_rows *rows, struct row_group *group)
{
	for (size_t place = 0; place < rows->places.count; place++)
		count_rows_get(rows, group, place);
}

void count_rows_finish(struct count_rows *rows)
{
	if (rows->unsorted)
		counts_sort(rows->request->counts);
	rows->unsorted = false;
}

void count_rows_free(struct count_rows *rows)
{
	vec_free(&rows->places);
	map_free(&rows->place_of_cpu);
}
