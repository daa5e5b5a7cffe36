/* The call chains of a table's entry, merged as perf merges them. Only what will be shown is built. */
#pragma once

#include "model/chain_style.h"
#include "model/table.h"

struct call_node {
	u32 name; /* see call_graph_name() */
	u32 parent;
	u32 first_child, child_count; /* the heaviest first */
	struct amount self;	      /* of the chains that end here */
	struct amount total;
};

/* Set the first three members, and leave the rest zero. It can be built again for each entry. */
struct call_graph {
	const struct table *table;
	enum chain_key key;
	bool callers_first; /* else chains start at the entry and go outwards */

	VEC(struct call_node) nodes; /* node 0 is the root, which has no name */

	struct intern names;
	u32 *frame_names; /* by frame: a name plus one, or 0 */
	VEC(u32) child_of_name;
};

/*
 * Leaves out a node whose period is below `least`, or below the fraction `least_part` of its siblings' and
 * its own.
 */
void call_graph_build(struct call_graph *graph, const struct table_entry *entry, u64 least,
		      double least_part);
/* Not escaped. */
const char *call_graph_name(const struct call_graph *graph, const struct call_node *node);
void call_graph_free(struct call_graph *graph);
