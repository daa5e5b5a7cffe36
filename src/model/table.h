/* A profile added up by sort keys: the entries of a report, in order. */
#pragma once

#include "model/filter.h"
#include "model/forest.h"
#include "model/sort_key.h"

/* All is borrowed, and must outlive the table. */
struct table_spec {
	const struct profile *profile;
	const sort_keys *keys; /* they tell entries apart, and order them */
	const u32 *events;     /* side by side; call graphs are the first one's */
	size_t event_count;
	const struct filter *filter; /* only frames that it takes make entries; may be NULL */
	bool chains;		     /* call graphs will be built from it */
	bool children;		     /* every frame of a stack makes an entry, not just its leaf */
	/* Entries below this percentage of the first event will not be shown, so they may be left out. */
	double least_share;
};

struct table_sums {
	struct amount self;
	struct amount total; /* with callees; a stack counts once, however often it passes through */
};

struct table_entry {
	u32 label_cells, frame_cells; /* which run of cells each kind of key takes its own from */
	u32 labels, frame;	      /* of one of its rows */
	u32 sums;		      /* where its sums start, one an event */
	u32 root, first_node;	      /* in the forest, for the first event; `first_node` is 0 if none */
};

struct table_cell {
	u64 number;
	char text[];
};

struct table {
	struct table_spec spec;
	VEC(struct table_entry) entries;
	VEC(struct table_sums) sums;
	struct forest forest;
	struct intern cells;	 /* of struct table_cell */
	struct intern cell_runs; /* each has a cell's number for every key; those of the other kind are 0 */
};

void table_build(struct table *table, const struct table_spec *spec);
void table_free(struct table *table);

/* `key` is an index into the keys, of one that is no sum. */
const struct table_cell *table_cell(const struct table *table, const struct table_entry *entry, size_t key);

/* `member` is an index into the events. */
static inline const struct table_sums *table_sums(const struct table *table, const struct table_entry *entry,
						  size_t member)
{
	return &table->sums.items[entry->sums + member];
}

/* What a key that is a sum stands for; a share is a period here. */
static inline u64 table_value(const struct table_sums *sums, enum key_kind kind)
{
	return kind == KEY_SAMPLES	    ? sums->self.samples
	       : kind == KEY_CHILDREN_SHARE ? sums->total.period
					    : sums->self.period;
}
