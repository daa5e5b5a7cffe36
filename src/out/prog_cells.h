/* The fields of a row of `tally progs`, before a format spells them. */
#pragma once

#include "out/prog_table.h"

/* One field of a row. Every row has the same keys. */
struct prog_cell {
	const char *key;       /* in CSV and JSON, followed by `suffix` */
	const char *title;     /* in text, likewise; NULL if text leaves it out */
	const char *suffix[2]; /* of the key and of the title */
	enum {
		CELL_NUMBER,
		CELL_TEXT,
		CELL_LIST
	} kind;
	double number; /* NAN if it was not measured */
	int decimals;  /* in text */
	char mark;     /* before it in text: '~' for an estimate, '<' for the most that it can be */
	const char *text;
	const strvec *list;
};

typedef VEC(struct prog_cell) prog_cells;

/* The caller frees the vector. Its cells borrow from `table`. */
prog_cells prog_cells_of(const struct prog_table *table, const struct counts_row *source);

typedef VEC(prog_cells) prog_rows;

/* Of the programs that ran, costliest first. The caller frees it, and each row. */
prog_rows prog_rows_of(const struct prog_table *table);
/* In text, and 0 for a column that text leaves out. There must be a row. */
long prog_rows_width(const prog_rows *rows, size_t column);
/* The cell or its title in text, for the caller to free. */
char *prog_cell_spell(const struct prog_cell *cell, bool as_header);
