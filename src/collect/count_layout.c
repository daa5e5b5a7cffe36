#include "collect/count_layout.h"

#include "collect/engine.h"

enum {
	SMALLEST_TABLE_ROWS = 8,
	LEAST_TABLE_ROWS = 1 << 14,
	MOST_TABLE_ROWS = 1 << 17,
	NOTICE_BYTES = 512 << 10, /* about 10,000 cgroups or threads */
	CACHE_LINE_BYTES = 128,	  /* or a pair of them, which CPUs must not share */
};

/* A software event in a group with hardware ones counts only while the group has the PMU. */
static bool needs_pmu(const struct event_list *list, size_t leader)
{
	for (size_t i = leader; i < list->events.count && list->events.items[i].leader == leader; i++)
		if (!event_is_software(&list->events.items[i]))
			return true;
	return false;
}

static struct count_column choose_column(const struct event_list *list, const struct event *event)
{
	if (!event->parts.count || event->parts.items[0].uncore)
		return (struct count_column){ .kind = COLUMN_NONE };
	if (needs_pmu(list, event->leader))
		return (struct count_column){ .kind = COLUMN_HARDWARE };
	if (event_is_clock(event))
		return (struct count_column){ .kind = COLUMN_FIXED, .word = COUNT_WORD_TIME };
	/* A switch happens in the kernel, so under :u the real event is left to count its zero. */
	if (event->parts.items[0].attr.exclude_kernel)
		return (struct count_column){ .kind = COLUMN_SOFTWARE };
	if (event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES))
		return (struct count_column){ .kind = COLUMN_FIXED, .word = COUNT_WORD_SWITCHES };
	if (event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES))
		return (struct count_column){ .kind = COLUMN_FIXED, .word = COUNT_WORD_CGROUP_SWITCHES };
	return (struct count_column){ .kind = COLUMN_SOFTWARE,
				      .is_migrations = event_is(event, PERF_TYPE_SOFTWARE,
								PERF_COUNT_SW_CPU_MIGRATIONS) };
}

static u32 row_words(const struct count_config *config)
{
	return COUNT_FIXED_WORDS + config->software_events + 3 * config->hardware_events;
}

static bool has_many_owners(const struct count_config *config)
{
	return config->owner_kind == COUNT_BY_CGROUP || config->owner_kind == COUNT_BY_THREAD;
}

void count_layout_choose(struct count_layout *layout, const struct event_list *events)
{
	layout->events = events->events.count;
	layout->columns = NEW_ARRAY(struct count_column, layout->events);
	for (size_t i = 0; i < layout->events; i++)
		layout->columns[i] = choose_column(events, &events->events.items[i]);
}

struct error *count_layout_assign(struct count_layout *layout, const enum count_state *states)
{
	struct count_config *config = &layout->config;

	for (size_t i = 0; i < layout->events; i++) {
		struct count_column *column = &layout->columns[i];

		if (states[i] != COUNT_MEASURED)
			column->kind = COLUMN_NONE;
		if (column->kind == COLUMN_SOFTWARE)
			column->word = COUNT_FIXED_WORDS + config->software_events++;
		if (column->kind == COLUMN_SOFTWARE && column->is_migrations)
			config->migrations_word = column->word;
		if (column->kind == COLUMN_FIXED && column->word == COUNT_WORD_CGROUP_SWITCHES)
			config->count_cgroup_switches = true;
	}
	for (size_t i = 0; i < layout->events; i++)
		if (layout->columns[i].kind == COLUMN_HARDWARE)
			layout->columns[i].word =
				COUNT_FIXED_WORDS + config->software_events + 3 * config->hardware_events++;
	if (row_words(config) > COUNT_MAX_WORDS)
		return error_new(
			E2BIG, "the BPF engine counts at most %d software or %d hardware events at once",
			COUNT_MAX_WORDS - COUNT_FIXED_WORDS, (COUNT_MAX_WORDS - COUNT_FIXED_WORDS) / 3);
	config->row_bytes = offsetof(struct count_row, words) + row_words(config) * sizeof(u64);
	return NULL;
}

void count_layout_size(struct count_layout *layout, u32 possible_cpus, size_t owners)
{
	/* A drain is asked for at half full, and brings in every CPU's cache: that must fit in a quarter. */
	size_t cached = (size_t)possible_cpus << COUNT_CACHE_BITS;
	size_t rows = MAX(MIN(2 * owners, (size_t)MOST_TABLE_ROWS), 4 * cached);

	if (has_many_owners(&layout->config))
		rows = MAX(rows, (size_t)LEAST_TABLE_ROWS);
	layout->config.cpus = possible_cpus;
	layout->config.table_rows =
		engine_wants_smallest_tables() ? SMALLEST_TABLE_ROWS : round_up_to_power_of_two(rows);
}

void count_layout_charge(const struct count_layout *layout, struct count_rows *rows, struct row_group *group,
			 size_t place, const u64 *words)
{
	struct counts_row *row = count_rows_get(rows, group, place);
	u64 time = words[COUNT_WORD_TIME];

	for (size_t event = group->first_event; event < group->end_event; event++) {
		const struct count_column *column = &layout->columns[event];
		const u64 *word = &words[column->word];

		if (column->kind == COLUMN_HARDWARE)
			count_extend(&row->values[event], (struct reading){ word[0], word[1], word[2] });
		else if (column->kind != COLUMN_NONE)
			count_extend(&row->values[event], (struct reading){ word[0], time, time });
	}
}

void count_layout_free(struct count_layout *layout)
{
	free(layout->columns);
}

void count_layout_maps(const struct count_layout *layout, struct count_map_size maps[COUNT_MAPS])
{
	const struct count_config *config = &layout->config;
	u32 cpu_bytes = sizeof(struct count_cpu) + COUNT_ROWS_PER_CPU * config->row_bytes;
	const struct count_map_size sizes[COUNT_MAPS] = {
		{ "cpus", config->cpus, roundup(cpu_bytes, CACHE_LINE_BYTES) },
		{ "table_rows", 2 * config->table_rows, config->row_bytes },
		{ "hardware_events", MAX(1, config->cpus * config->hardware_events), sizeof(u32) },
		{ "watched", config->only_watched ? COUNT_TID_LIMIT / 64 : 1, sizeof(u64) },
		{ "run_delays", config->count_waiting ? COUNT_DELAY_SLOTS : 1, sizeof(u64) },
		{ "notices",
		  has_many_owners(config) && !engine_wants_smallest_tables() ? NOTICE_BYTES : getpagesize(),
		  0 },
	};

	memcpy(maps, sizes, sizeof(sizes));
}

size_t count_layout_map_bytes(const struct count_layout *layout)
{
	struct count_map_size maps[COUNT_MAPS];
	size_t bytes = 0;

	count_layout_maps(layout, maps);
	/* An array rounds its entries up to 8 bytes, and a ring buffer's entries are bytes. */
	for (size_t i = 0; i < COUNT_MAPS; i++)
		bytes +=
			(size_t)maps[i].entries * (maps[i].entry_bytes ? roundup(maps[i].entry_bytes, 8) : 1);
	return bytes;
}
