/*
 * Stacks merged by the names of their frames: the tree behind folded output, flame graphs and diff. It owns
 * its strings, so that several profiles can go into one.
 */
#pragma once

#include "model/profile.h"

/* What makes two frames the same. */
enum flame_naming {
	FLAME_BY_NAME,	   /* under each command, the function's name */
	FLAME_BY_FILE,	   /* the same, and its file */
	FLAME_ACROSS_RUNS, /* under each container, what of the name survives a restart or a rebuild */
};

enum flame_kind {
	FLAME_HEADING, /* no code: a command, a container, or a mark such as "[unfinished]" */
	FLAME_USER,
	FLAME_KERNEL,
	FLAME_JIT,
};

struct flame_name {
	u32 text;    /* string */
	u32 is_code; /* keeps a container or command apart from a function of its name */
	u32 file;    /* string; unless FLAME_BY_FILE, the first that it was seen in */
	enum flame_kind kind;
};

struct flame_node {
	u32 parent;
	u32 name;
};

/* What ended at a node. */
struct flame_row {
	u32 node;
	u32 series;
	u32 container; /* string; empty outside a container */
	u64 samples;
	u64 period;
};

/* Set `naming`, and leave the rest zero. String 0 is empty, and node 0 is the root. */
struct flame {
	enum flame_naming naming;
	struct intern strings;
	VEC(struct flame_name) names;
	VEC(struct flame_node) nodes;
	VEC(struct flame_row) rows;
	struct id_table name_ids, node_ids, row_ids;
};

/* Adds the rows of one event, as `series`. Inlined functions get nodes of their own. */
void flame_add(struct flame *flame, const struct profile *profile, u32 event, u32 series);
/* Renumbers the nodes depth first, with siblings in order of name, and puts the rows in order of node. */
void flame_sort(struct flame *flame);
void flame_free(struct flame *flame);
#define AUTO_FLAME AUTO_VALUE(flame_free)

static inline const char *flame_text(const struct flame *flame, u32 string)
{
	return intern_text(&flame->strings, string);
}

/*
 * False if its periods are whole sums, which a number of samples says nothing about: time off the CPU, bytes.
 */
static inline bool flame_is_sampled(const struct profile *profile, u32 event)
{
	const struct profile_event *described = &profile->events.items[event];

	return !described->uncounted && strcmp(profile_text(profile, described->name), OFF_CPU_EVENT) != 0;
}
