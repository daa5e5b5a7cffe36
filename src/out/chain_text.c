#include "out/chain_text.h"

#include "base/escape.h"
#include "out/number.h"

enum {
	MARGIN = 12,
	LEVEL_WIDTH = 11,
	FLAT_MARGIN = 16,
	LIMIT_MIB = 256,
};

#define BAR "|          "

static bool is_full(const struct chain_printer *printer)
{
	return printer->out->length >= printer->full_at;
}

static void add_value(const struct chain_printer *printer, struct amount amount, u64 whole)
{
	if (printer->style->value == CHAIN_PERCENT) {
		number_add_fixed(printer->out, number_percent(amount.period, whole), 2, NULL);
		strbuf_add_char(printer->out, '%');
	} else {
		number_add_whole(printer->out,
				 printer->style->value == CHAIN_COUNT ? amount.samples : amount.period, NULL);
	}
}

static void add_name_line(const struct chain_printer *printer, const struct strbuf *prefix,
			  const struct call_node *node)
{
	if (is_full(printer))
		return;
	strbuf_add_bytes(printer->out, prefix->text, prefix->length);
	escape_terminal(printer->out, call_graph_name(printer->graph, node));
	strbuf_add_char(printer->out, '\n');
}

/* The child that carries on all of a node's chains, or NULL. Such a run is printed as one branch. */
static const struct call_node *sole_child(const struct call_graph *graph, const struct call_node *node)
{
	const struct call_node *child = &graph->nodes.items[node->first_child];

	return node->child_count && child->total.period == node->total.period ? child : NULL;
}

/* A node whose branches are being printed. */
struct fork {
	const struct call_node *node;
	u32 printed;
	struct amount whole; /* what its branches' shares are of */
	struct amount rest;  /* of `whole`, less the branches so far */
};

/* Starts a branch's first line. `prefix` gets the level's own column, with a bar if more branches follow. */
static void start_branch(const struct chain_printer *printer, struct strbuf *prefix, bool last,
			 struct amount amount, u64 whole)
{
	strbuf_add_bytes(printer->out, prefix->text, prefix->length);
	strbuf_add(printer->out, last ? " --" : "|--");
	add_value(printer, amount, whole);
	strbuf_add(printer->out, "--");
	strbuf_add(prefix, last ? "           " : BAR);
}

/* Prints the fork's next branch, and gives the node at its end. */
static const struct call_node *add_branch(const struct chain_printer *printer, struct fork *fork,
					  struct strbuf *prefix)
{
	const struct call_node *node =
		&printer->graph->nodes.items[fork->node->first_child + fork->printed++];
	bool fractal = printer->style->type == CHAIN_FRACTAL;

	fork->rest = amount_minus(fork->rest, node->total);
	strbuf_add_bytes(printer->out, prefix->text, prefix->length);
	strbuf_add(printer->out, BAR "\n");
	start_branch(printer, prefix,
		     fork->printed == fork->node->child_count && !(fractal && fork->rest.period), node->total,
		     fractal ? fork->whole.period : printer->whole);
	add_name_line(printer, &(struct strbuf){ 0 }, node);
	for (const struct call_node *next; (next = sole_child(printer->graph, node)); node = next)
		add_name_line(printer, prefix, next);
	return node;
}

static void add_branches(const struct chain_printer *printer, const struct call_node *top,
			 struct strbuf *prefix)
{
	AUTO_VEC VEC(struct fork) forks = { 0 };
	size_t margin = prefix->length;

	vec_push(&forks, (struct fork){ .node = top, .whole = top->total, .rest = top->total });
	while (forks.count && !is_full(printer)) {
		struct fork *fork = &vec_last(&forks);

		strbuf_truncate(prefix, margin + (forks.count - 1) * LEVEL_WIDTH);
		if (fork->printed < MIN(fork->node->child_count, printer->style->limit ?: UINT64_MAX)) {
			const struct call_node *end = add_branch(printer, fork, prefix);
			struct amount onward = amount_minus(end->total, end->self);

			vec_push(&forks, (struct fork){ .node = end, .whole = onward, .rest = onward });
			continue;
		}
		if (printer->style->type == CHAIN_FRACTAL && fork->printed && fork->rest.period) {
			start_branch(printer, prefix, true, fork->rest, fork->whole.period);
			strbuf_add(printer->out, "[...]\n");
		}
		forks.count--;
	}
}

/* What all of the entry's chains start with needs no share, and no column of its own. */
static void add_graph(const struct chain_printer *printer, bool omit_first)
{
	const struct call_node *root = printer->graph->nodes.items, *node = root;
	AUTO_STRBUF struct strbuf prefix = { 0 };
	size_t start = printer->out->length;

	strbuf_repeat(&prefix, ' ', MARGIN);
	for (const struct call_node *next; (next = sole_child(printer->graph, node)); node = next) {
		if (node == root && omit_first)
			continue;
		if (prefix.length > MARGIN) {
			add_name_line(printer, &prefix, next);
			continue;
		}
		strbuf_format(printer->out, "%s|\n%s---", prefix.text, prefix.text);
		add_name_line(printer, &(struct strbuf){ 0 }, next);
		strbuf_add(&prefix, "   ");
	}
	add_branches(printer, node, &prefix);
	if (printer->out->length > start)
		strbuf_add_char(printer->out, '\n');
}

static int compare_chain_ends(const void *a, const void *b)
{
	const struct call_node *left = *(const struct call_node *const *)a,
			       *right = *(const struct call_node *const *)b;

	return COMPARE(right->self.period, left->self.period) ?: COMPARE(left, right);
}

static void add_chain(const struct chain_printer *printer, const struct call_node *end)
{
	const struct call_node *nodes = printer->graph->nodes.items;
	bool flat = printer->style->type == CHAIN_FLAT;
	AUTO_VEC VEC(u32) chain = { 0 };

	for (u32 node = end - nodes; node; node = nodes[node].parent)
		vec_push(&chain, node);
	strbuf_repeat(printer->out, ' ', flat ? LEVEL_WIDTH : 0);
	add_value(printer, end->self, printer->whole);
	strbuf_add_char(printer->out, flat ? '\n' : ' ');
	while (chain.count--) {
		strbuf_repeat(printer->out, ' ', flat ? FLAT_MARGIN : 0);
		chain_text_add_field(printer->out, call_graph_name(printer->graph, &nodes[chain.items[chain.count]]),
				     flat ? NULL : printer->separator ?: ";");
		strbuf_add(printer->out, flat || !chain.count ? "\n" : printer->separator ?: ";");
	}
	if (flat)
		strbuf_add_char(printer->out, '\n');
}

static void add_chains(const struct chain_printer *printer, u64 least)
{
	AUTO_VEC VEC(const struct call_node *) ends = { 0 };

	for (size_t i = 1; i < printer->graph->nodes.count; i++)
		if (printer->graph->nodes.items[i].self.period >= MAX(least, 1))
			vec_push(&ends, &printer->graph->nodes.items[i]);
	vec_sort(&ends, compare_chain_ends);
	for (size_t i = 0; i < MIN(ends.count, printer->style->limit ?: UINT64_MAX) && !is_full(printer); i++)
		add_chain(printer, ends.items[i]);
}

static bool is_list(const struct chain_style *style)
{
	return style->type == CHAIN_FLAT || style->type == CHAIN_FOLDED;
}

static void add_entry(const struct chain_printer *printer, const struct table_entry *entry, u64 scale)
{
	const struct chain_style *style = printer->style;
	u64 least = (u64)((double)scale * style->threshold / 100);
	bool starts_at_entry =
		!printer->graph->callers_first || !table_sums(printer->graph->table, entry, 0)->self.period;

	if (style->type == CHAIN_FRACTAL)
		call_graph_build(printer->graph, entry, 0, style->threshold / 100);
	else
		call_graph_build(printer->graph, entry, least, 0);
	if (printer->graph->nodes.count == 1)
		return;
	if (is_list(style))
		add_chains(printer, least);
	else
		add_graph(printer, printer->omit_entry && starts_at_entry);
}

struct error *chain_text_add(struct chain_printer *printer, const struct table_entry *entry, u64 scale)
{
	size_t start = printer->out->length;
	/* Then each stack is printed once, and not indented. */
	bool is_bounded = is_list(printer->style) && !printer->graph->table->spec.children;

	printer->full_at = is_bounded ? SIZE_MAX : start + ((size_t)LIMIT_MIB << 20) - printer->printed;
	add_entry(printer, entry, scale);
	printer->printed += printer->out->length - start;
	if (!is_full(printer))
		return NULL;
	return error_remedy(
		error_new(EFBIG, "the call graphs pass the limit of %d MiB of text, so the report ends here",
			  LIMIT_MIB),
		"Show less with -g graph,0.5 or --percent-limit 1. --format folded and --format html have "
		"every stack.");
}

void chain_text_add_field(struct strbuf *out, const char *text, const char *separator)
{
	size_t start = out->length;

	escape_terminal(out, text);
	for (char *at = *text && separator && *separator ? out->text + start : NULL;
	     at && (at = strstr(at, separator)); at++)
		*at = *separator == '.' ? '_' : '.';
}
