#include "out/task_tree.h"

#include "base/escape.h"
#include "store/replay.h"

#define NONE 0 /* the root, which is no task */

enum {
	DEEPEST_INDENT = 64
};

struct task_node {
	s32 pid, tid, parent_tid;
	u32 comm; /* 0 if it is unknown */
	u32 depth, parent, first_child, last_child, next_sibling;
};

struct task_tree {
	VEC(struct task_node) nodes;
	struct map latest; /* by thread id */
	struct intern comms;
};

static void task_tree_free(struct task_tree *tree)
{
	vec_free(&tree->nodes);
	map_free(&tree->latest);
	intern_free(&tree->comms);
}

static u32 add_task(struct task_tree *tree, s32 pid, s32 tid, u32 parent)
{
	u32 number = tree->nodes.count;
	struct task_node *above = &tree->nodes.items[parent];

	*(above->last_child ? &tree->nodes.items[above->last_child].next_sibling : &above->first_child) =
		number;
	above->last_child = number;
	vec_push(&tree->nodes, (struct task_node){ .pid = pid,
						   .tid = tid,
						   .parent_tid = above->tid,
						   .comm = above->comm,
						   .depth = above->depth + 1,
						   .parent = parent });
	return map_insert(&tree->latest, (u32)tid)->number = number;
}

static u32 find_task(struct task_tree *tree, s32 pid, s32 tid)
{
	const struct map_entry *known = map_find(&tree->latest, (u32)tid);

	return known ? known->number : add_task(tree, pid, tid, NONE);
}

static struct error *follow(void *context, const struct record *record, struct cursor bytes)
{
	struct task_tree *tree = context;

	if (record->type == PERF_RECORD_FORK)
		add_task(tree, record->pid, record->tid,
			 find_task(tree, record->parent.pid, record->parent.tid));
	if (record->type == PERF_RECORD_COMM) {
		u32 task = find_task(tree, record->pid, record->tid);

		tree->nodes.items[task].comm = intern_string(&tree->comms, record->comm);
	}
	return NULL;
}

static u32 next_in_order(const struct task_tree *tree, u32 at)
{
	const struct task_node *nodes = tree->nodes.items;

	if (nodes[at].first_child)
		return nodes[at].first_child;
	while (at && !nodes[at].next_sibling)
		at = nodes[at].parent;
	return nodes[at].next_sibling;
}

struct error *task_tree_write(struct perfdata *file, FILE *out)
{
	AUTO_VALUE(task_tree_free) struct task_tree tree = { 0 };
	AUTO(replay_free) struct replay *replay = NULL;
	AUTO_STRBUF struct strbuf line = { 0 };
	const struct replay_options options = { .is_quiet = true };

	intern_string(&tree.comms, "");
	vec_push(&tree.nodes, (struct task_node){ .tid = -1 });
	TRY(replay_new(file, &options, &replay));
	TRY(replay_run(replay, &(struct replay_sink){ .side_band = follow, .context = &tree }));
	fprintf(out, "# %8s %8s %8s  %s\n", "pid", "tid", "ppid", "comm");
	for (u32 at = NONE; (at = next_in_order(&tree, at)); strbuf_truncate(&line, 0)) {
		const struct task_node *task = &tree.nodes.items[at];

		strbuf_format(&line, "  %8d %8d %8d |%*s", task->pid, task->tid, task->parent_tid,
			      (int)MIN(task->depth, DEEPEST_INDENT), "");
		if (task->comm)
			escape_terminal(&line, intern_text(&tree.comms, task->comm));
		else
			strbuf_format(&line, ":%d", task->tid);
		fprintf(out, "%s\n", line.text);
	}
	return NULL;
}
