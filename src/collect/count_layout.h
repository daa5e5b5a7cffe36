/* How the BPF engine lays a list of events out in rows, and how large that makes its maps. */
#pragma once

#include "collect/count_rows.h"

#include "bpf/count_maps.h"

/* Where one event's count is found in a row. */
struct count_column {
	enum {
		COLUMN_NONE, /* not in the rows: a tool event, an uncore one, or one that the machine lacks */
		COLUMN_FIXED,	 /* the programs count it themselves, and no event is opened */
		COLUMN_SOFTWARE, /* one word */
		COLUMN_HARDWARE, /* value, time enabled and time running */
	} kind;
	u32 word;
	bool is_migrations;
};

struct count_layout {
	struct count_column *columns; /* by event */
	size_t events;
	struct count_config config;
};

/* Chooses the kind of each column. */
void count_layout_choose(struct count_layout *layout, const struct event_list *events);
/* Gives words to the events that are COUNT_MEASURED in `states`. Fails if a row would be too wide. */
MUST_CHECK struct error *count_layout_assign(struct count_layout *layout, const enum count_state *states);
/* Sizes the tables for the owners that there are now. More may come: the tables are drained as they fill. */
void count_layout_size(struct count_layout *layout, u32 possible_cpus, size_t owners);
/* Adds the words of one of the kernel's rows to a group's row at `place`. */
void count_layout_charge(const struct count_layout *layout, struct count_rows *rows, struct row_group *group,
			 size_t place, const u64 *words);
void count_layout_free(struct count_layout *layout);

struct count_map_size {
	const char *name;
	u32 entries, entry_bytes;
};

enum {
	COUNT_MAPS = 6
};

void count_layout_maps(const struct count_layout *layout, struct count_map_size maps[COUNT_MAPS]);
/* Of all the maps together. */
size_t count_layout_map_bytes(const struct count_layout *layout);
