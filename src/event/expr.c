#include "event/expr.h"

#include <ctype.h>
#include <math.h>

#include "base/strbuf.h"
#include "base/text.h"

/* Bounds the recursion of both the parser and the evaluator. Vendors' metrics nest about 30 deep. */
#define MAX_DEPTH 1000

/* A binary operator is its own character. */
enum {
	OP_NUMBER = 256,
	OP_NAME,
	OP_NEGATE,
	OP_IF,
	OP_MIN,
	OP_MAX,
	OP_RATIO
};

struct expr_node {
	int op;
	int depth;
	union {
		double number;
		size_t name;
		u32 operands[3]; /* of OP_IF: then, condition, else */
	};
};

struct parser {
	struct expr *expr;
	const char *at;
	int depth;
	const char *problem; /* the first one; parsing goes on, but consumes nothing more */
	const char *problem_at;
};

static const struct function {
	const char *name;
	int op;
	enum expr_name_kind asks; /* if `op` is OP_NAME */
} functions[] = {
	{ .name = "min", .op = OP_MIN },
	{ .name = "max", .op = OP_MAX },
	{ .name = "d_ratio", .op = OP_RATIO },
	{ .name = "source_count", .op = OP_NAME, .asks = EXPR_SOURCE_COUNT },
	{ .name = "has_event", .op = OP_NAME, .asks = EXPR_HAS_EVENT },
	{ .name = "strcmp_cpuid_str", .op = OP_NAME, .asks = EXPR_CPUID },
};

/* From the loosest to the tightest. All group to the left. */
static const char *const operator_levels[] = { "|", "^", "&", "<>", "+-", "*/%" };

static void fail(struct parser *parser, const char *problem)
{
	if (parser->problem)
		return;
	parser->problem = problem;
	parser->problem_at = parser->at;
	parser->at = "";
}

static char peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return *parser->at;
}

static bool take(struct parser *parser, char wanted)
{
	if (peek(parser) != wanted)
		return false;
	parser->at++;
	return true;
}

static void expect(struct parser *parser, char wanted, const char *problem)
{
	if (!take(parser, wanted))
		fail(parser, problem);
}

static size_t symbol_length(const char *text)
{
	const char *at = text;

	for (;;) {
		if (at[0] == '\\' && at[1] && strchr("-,=", at[1]))
			at += 2;
		else if (isalnum((unsigned char)*at) || (*at && strchr("_.:@?", *at)))
			at++;
		else
			return at - text;
	}
}

static bool take_word(struct parser *parser, const char *word)
{
	size_t length = strlen(word);

	if (peek(parser) != word[0] || !text_after(parser->at, word) || symbol_length(parser->at) != length)
		return false;
	parser->at += length;
	return true;
}

static u32 add_node(struct parser *parser, struct expr_node node)
{
	if (node.depth > MAX_DEPTH)
		fail(parser, "it nests too deeply");
	vec_push(&parser->expr->nodes, node);
	return parser->expr->nodes.count - 1;
}

/* An operation with fewer than three operands repeats its last. */
static u32 add_operation(struct parser *parser, int op, u32 first, u32 second, u32 third)
{
	const struct expr_node *nodes = parser->expr->nodes.items;
	int depth = MAX(nodes[first].depth, MAX(nodes[second].depth, nodes[third].depth)) + 1;

	return add_node(parser,
			(struct expr_node){ .op = op, .depth = depth, .operands = { first, second, third } });
}

static u32 add_number(struct parser *parser, double number)
{
	return add_node(parser, (struct expr_node){ .op = OP_NUMBER, .number = number });
}

static size_t find_or_add_name(struct expr *expr, enum expr_name_kind kind, const char *text)
{
	vec_for_each(name, &expr->names)
		if (name->kind == kind && text_equal(name->text, text))
			return name - expr->names.items;
	vec_push(&expr->names, (struct expr_name){ kind, mem_string(text) });
	return expr->names.count - 1;
}

/* Takes the next `length` bytes as a name. */
static u32 parse_name(struct parser *parser, enum expr_name_kind kind, size_t length)
{
	AUTO_STRBUF struct strbuf text = {};

	if (!length)
		fail(parser, "expected a number, a name or '('");
	for (; length; length--, parser->at++)
		if (*parser->at != '\\')
			strbuf_add_char(&text, *parser->at);
	size_t name = find_or_add_name(parser->expr, kind, strbuf_text(&text));

	return add_node(parser, (struct expr_node){ .op = OP_NAME, .name = name });
}

static size_t literal_length(const char *text)
{
	size_t length = 1;

	while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_.-", text[length])))
		length++;
	return length;
}

/* A name can start with digits, so the longer reading wins. Hexadecimal is a name: a CPU's id. */
static bool take_number(struct parser *parser, double *number)
{
	char *end;

	if ((!isdigit((unsigned char)*parser->at) && *parser->at != '.') || !strncasecmp(parser->at, "0x", 2))
		return false;
	*number = strtod(parser->at, &end);
	if ((size_t)(end - parser->at) < symbol_length(parser->at))
		return false;
	parser->at = end;
	return true;
}

static u32 parse_choice(struct parser *parser);

static u32 parse_call(struct parser *parser, const struct function *function)
{
	u32 node;

	expect(parser, '(', "expected '('");
	if (function->op == OP_NAME) {
		peek(parser);
		node = parse_name(parser, function->asks, symbol_length(parser->at));
	} else {
		u32 first = parse_choice(parser);

		expect(parser, ',', "expected ','");
		u32 second = parse_choice(parser);

		node = add_operation(parser, function->op, first, second, second);
	}
	expect(parser, ')', "expected ')'");
	return node;
}

static u32 parse_operand(struct parser *parser)
{
	double number;

	if (take(parser, '(')) {
		u32 node = parse_choice(parser);

		expect(parser, ')', "expected ')'");
		return node;
	}
	if (*parser->at == '#')
		return parse_name(parser, EXPR_LITERAL, literal_length(parser->at));
	if (take_number(parser, &number))
		return add_number(parser, number);
	if (take_word(parser, "NaN"))
		return add_number(parser, NAN);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (take_word(parser, functions[i].name))
			return parse_call(parser, &functions[i]);
	return parse_name(parser, EXPR_VALUE, symbol_length(parser->at));
}

static u32 parse_signed(struct parser *parser)
{
	bool negative = false;

	while (take(parser, '-'))
		negative = !negative;
	u32 node = parse_operand(parser);

	return negative ? add_operation(parser, OP_NEGATE, node, node, node) : node;
}

static u32 parse_binary(struct parser *parser, size_t level)
{
	if (level == ARRAY_SIZE(operator_levels))
		return parse_signed(parser);
	u32 left = parse_binary(parser, level + 1);

	while (peek(parser) && strchr(operator_levels[level], *parser->at)) {
		char op = *parser->at++;
		u32 right = parse_binary(parser, level + 1);

		left = add_operation(parser, op, left, right, right);
	}
	return left;
}

/* A if CONDITION else B */
static u32 parse_choice(struct parser *parser)
{
	if (++parser->depth > MAX_DEPTH)
		fail(parser, "it nests too deeply");
	u32 node = parse_binary(parser, 0);

	if (take_word(parser, "if")) {
		u32 condition = parse_binary(parser, 0);

		if (!take_word(parser, "else"))
			fail(parser, "expected 'else'");
		node = add_operation(parser, OP_IF, node, condition, parse_choice(parser));
	}
	parser->depth--;
	return node;
}

struct error *expr_parse(const char *text, struct expr **out)
{
	AUTO(expr_free) struct expr *expr = NEW(struct expr);
	struct parser parser = { .expr = expr, .at = text };

	parse_choice(&parser);
	if (peek(&parser))
		fail(&parser, "expected an operator");
	if (parser.problem)
		return error_new(EINVAL, "cannot read the expression '%s': %s at column %td", text,
				 parser.problem, parser.problem_at - text + 1);
	*out = MOVE(expr);
	return NULL;
}

void expr_free(struct expr *expr)
{
	if (!expr)
		return;
	vec_for_each(name, &expr->names)
		free(name->text);
	vec_free(&expr->names);
	vec_free(&expr->nodes);
	free(expr);
}

static bool is_true(double value)
{
	return value < 0 || value > 0;
}

static double whole_remainder(double a, double b)
{
	return fabs(a) < 0x1p63 && fabs(b) < 0x1p63 && (s64)b ? (double)((s64)a % (s64)b) : NAN;
}

static double apply(int op, double a, double b)
{
	/* One known side settles these. */
	if (op == '|' && (is_true(a) || is_true(b)))
		return 1;
	if ((op == '&' && a == 0) || ((op == '&' || op == OP_RATIO) && b == 0))
		return 0;
	if (isnan(a) || isnan(b))
		return NAN;
	switch (op) {
	case '|':
		return 0;
	case '&':
		return 1;
	case '^':
		return is_true(a) != is_true(b);
	case '<':
		return a < b;
	case '>':
		return a > b;
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	case '%':
		return whole_remainder(a, b);
	case OP_MIN:
		return MIN(a, b);
	case OP_MAX:
		return MAX(a, b);
	default:
		return b == 0 ? NAN : a / b;
	}
}

struct evaluation {
	const struct expr_node *nodes;
	expr_lookup *lookup;
	const void *context;
};

static double evaluate(const struct evaluation *evaluation, u32 index);

static double evaluate_choice(const struct evaluation *evaluation, const u32 operands[3])
{
	double condition = evaluate(evaluation, operands[1]);

	if (!isnan(condition))
		return evaluate(evaluation, operands[is_true(condition) ? 0 : 2]);
	double chosen = evaluate(evaluation, operands[0]);

	return chosen == evaluate(evaluation, operands[2]) ? chosen : NAN;
}

static double evaluate(const struct evaluation *evaluation, u32 index)
{
	const struct expr_node *node = &evaluation->nodes[index];

	switch (node->op) {
	case OP_NUMBER:
		return node->number;
	case OP_NAME:
		return evaluation->lookup(evaluation->context, node->name);
	case OP_NEGATE:
		return -evaluate(evaluation, node->operands[0]);
	case OP_IF:
		return evaluate_choice(evaluation, node->operands);
	default:
		break;
	}
	/* Names are looked up from left to right. */
	double left = evaluate(evaluation, node->operands[0]);

	return apply(node->op, left, evaluate(evaluation, node->operands[1]));
}

double expr_evaluate(const struct expr *expr, expr_lookup *lookup, const void *context)
{
	return evaluate(&(struct evaluation){ expr->nodes.items, lookup, context }, expr->nodes.count - 1);
}
