/*
 * A table on the screen, with a selected row. It asks for the cells that it shows or sorts by, so its size
 * costs little. What the user has chosen outlasts the rows, which can be replaced at any time.
 */
#pragma once

#include "base/vec.h"
#include "out/screen.h"

enum grid_kind {
	GRID_NUMBER, /* to the right, and sorted by value with the largest first */
	GRID_TEXT,   /* searched, and cut short where the screen is narrow */
	GRID_PATH,   /* text that is cut at its start */
	GRID_BAR,    /* its value in percent, on a wide screen only */
};

struct grid_column {
	char *title; /* may have two lines */
	enum grid_kind kind;
	size_t source; /* the owner's */
	int width;
};

struct grid_cell {
	struct strbuf text;
	double value; /* NAN, as it starts, sorts last */
	enum ink ink;
};

struct grid_row {
	u64 id;	   /* the same after a refresh */
	u32 item;  /* the owner's */
	u32 group; /* rows are sorted only within one */
};

/* Set the first seven, and leave the rest zero. */
struct grid {
	void (*fill)(void *owner, u32 item, size_t source, struct grid_cell *cell);
	u64 (*identify)(void *owner, u32 item); /* optional: gives the rows' ids, only once they are needed */
	void *owner;
	bool is_listing;   /* the order is fixed, and a search moves instead of hiding rows */
	size_t pinned;	   /* columns that stay when the others scroll */
	bool keeps_last;   /* where columns do not fit, those before the last give way to it */
	const char *empty; /* what to say in place of rows */

	VEC(struct grid_column) columns;
	VEC(struct grid_row) rows;
	VEC(u32) shown; /* rows that pass the search, in order */

	bool is_sorted;	  /* else the rows are in the owner's order */
	size_t sorted_by; /* a source. Until then, the owner names the one that its order follows. */
	bool reversed;
	char *search;
	bool has_choice; /* until the user moves, the first row is selected, whichever that is */
	u64 chosen;
	size_t cursor, top, scrolled;
	int page;
};

static inline bool grid_is_text(const struct grid_column *column)
{
	return column->kind == GRID_TEXT || column->kind == GRID_PATH;
}

/* Drops the columns and the rows. */
void grid_clear(struct grid *grid);
void grid_add_column(struct grid *grid, const char *title, enum grid_kind kind, size_t source);
/* Call once the rows are in. */
void grid_arrange(struct grid *grid);
void grid_free(struct grid *grid);

/* NULL without rows. */
const struct grid_row *grid_selected(const struct grid *grid);
/* By its id. The row may be added later. */
void grid_choose(struct grid *grid, u64 id);
/* Ignores case. "" ends the search. */
void grid_search(struct grid *grid, const char *text);
/* False unless it is a key that moves or sorts. */
bool grid_key(struct grid *grid, int key);
/* The cell is reused, and its text is for the caller to free. */
void grid_fill(const struct grid *grid, size_t position, const struct grid_column *column,
	       struct grid_cell *cell);
/* -1 for the owner's order. */
int grid_sort_column(const struct grid *grid);
void grid_draw(struct grid *grid, struct area area);

/* For `fill`: a percentage, in its colour. */
void grid_cell_share(struct grid_cell *cell, double percent);
void grid_cell_count(struct grid_cell *cell, u64 count);
