/*
 * The columns of the tables of --per-cgroup and --metric-only, and what each holds for a row, in any format.
 */
#pragma once

#include "out/stat_format.h"

struct stat_column {
	char *key;    /* in CSV and JSON; no two columns share one */
	char *title;  /* in text: up to two lines */
	bool is_idle; /* has nothing to say on this page, so text leaves it out */
	/* Adds a number to the page, or returns false if it was not measured. */
	bool (*add_cell)(const struct stat_page *page, const struct stat_column *column,
			 const struct counts_row *row);
	size_t event;
	const struct metric *metric;
};

typedef VEC(struct stat_column) stat_columns;

/* Which columns there are depends only on the events and the style, so it is the same on every page. */
stat_columns stat_columns_new(const struct stat_page *page);
void stat_columns_free(stat_columns *columns);

/* Whether the rows say that the machine cannot count this event. */
bool stat_columns_unsupported(const struct counts *counts, size_t event);
