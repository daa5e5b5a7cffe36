#include "collect/hit_filter.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"

enum {
	NESTING_LIMIT = 256,
	TASK_NAME_SIZE = 16,
};

/* Those that every tracepoint has. As in the kernel, one of its own comes first. */
static bool find_general(const char *name, struct hit_field *out)
{
	if (text_equal(name, "common_pid"))
		*out = (struct hit_field){ .size = sizeof(u32), .source = HIT_TASK_ID };
	else if (!strcasecmp(name, "cpu") || text_equal(name, "common_cpu"))
		*out = (struct hit_field){ .size = sizeof(u32), .source = HIT_CPU };
	else if (!strcasecmp(name, "comm"))
		*out = (struct hit_field){ .size = TASK_NAME_SIZE, .source = HIT_TASK_NAME };
	else
		return false;
	return true;
}

static bool points_at_text(const struct tep_format_field *field)
{
	const char *star = strchr(field->type, '*');

	return star && !strchr(star + 1, '*') && strstr(field->type, "char *") &&
	       !strstr(field->type, "unsigned");
}

struct error *hit_field_find(const struct trace_format *format, const char *name, struct hit_field *out)
{
	const struct tep_format_field *field = tep_find_field(format->event, name);

	if (!field && find_general(name, out))
		return NULL;
	if (!field)
		return error_new(ENOENT, "BPF can read no field '%s' of it", name);
	*out = (struct hit_field){ field->offset, field->size, HIT_UNSIGNED };
	if (field->flags & TEP_FIELD_IS_ARRAY && strstr(field->type, "char") && !strchr(field->type, '*'))
		out->source = field->flags & TEP_FIELD_IS_RELATIVE  ? HIT_RELATIVE
			      : field->flags & TEP_FIELD_IS_DYNAMIC ? HIT_LOCATED
								    : HIT_CHARACTERS;
	else if (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) || field->size > (int)sizeof(u64))
		return error_new(ENOTSUP, "its field '%s' is neither a number nor a string", name);
	else if (points_at_text(field))
		out->source = HIT_POINTED;
	else if (field->flags & TEP_FIELD_IS_SIGNED)
		out->source = HIT_SIGNED;
	return NULL;
}

/* The places in the tests so far that lead on from a part of the filter, if it is false and if it is true. */
struct exits {
	u64 of[2][2]; /* by the part's result, then by the test's: a bit for each test */
};

struct parser {
	const struct trace_format *format;
	const char *rest;
	hit_tests *tests;
	size_t start;
	int depth;
};

static bool take(struct parser *parser, const char *token)
{
	const char *after = text_after(parser->rest + strspn(parser->rest, " \t\r\n"), token);

	parser->rest = after ?: parser->rest;
	return after;
}

static struct error *not_understood(const struct parser *parser)
{
	return error_new(EINVAL, "tally does not understand it from '%s' on", parser->rest);
}

static void lead_to(struct parser *parser, const u64 from[2], size_t target)
{
	for (size_t i = 0; i < parser->tests->count - parser->start; i++)
		for (int result = 0; result < 2; result++)
			if (from[result] >> i & 1)
				parser->tests->items[parser->start + i].next[result] = target;
}

static struct exits negated(struct exits exits)
{
	return (struct exits){ { { exits.of[1][0], exits.of[1][1] }, { exits.of[0][0], exits.of[0][1] } } };
}

/* Of what stands for one character: itself, an escaped one, or a class. */
static size_t element_length(const char *pattern)
{
	const char *members = pattern + 1 + (pattern[1] == '!');
	const char *end = *pattern == '[' && *members ? strchr(members + 1, ']') : NULL;

	return end ? (size_t)(end + 1 - pattern) : 1U + (*pattern == '\\' && pattern[1]);
}

static struct error *compile_glob(const char *pattern, struct hit_glob *glob)
{
	for (glob->matched = 1; *pattern; pattern += element_length(pattern)) {
		AUTO_FREE char *element = mem_string_n(pattern, element_length(pattern));

		if (*pattern == '*') {
			glob->stay |= glob->matched;
			continue;
		}
		for (size_t character = 1; character < ARRAY_SIZE(glob->advance); character++)
			if (fnmatch(element, (char[]){ (char)character, '\0' }, 0) == 0)
				glob->advance[character] |= glob->matched;
		glob->matched <<= 1;
		if (!glob->matched)
			return error_new(E2BIG, "a pattern may have up to 63 characters");
	}
	return NULL;
}

static struct error *parse_string(struct parser *parser, struct hit_test *test, bool *is_negated)
{
	const char *quote = take(parser, "\"") ? "\"" : take(parser, "'") ? "'" : NULL;
	size_t length = quote ? strcspn(parser->rest, quote) : 0;

	if (!quote || !parser->rest[length] || (test->relation != HIT_EQUAL && test->relation != HIT_MATCHES))
		return not_understood(parser);
	AUTO_FREE char *text = mem_string_n(parser->rest, length);

	parser->rest += length + 1;
	if (test->relation == HIT_MATCHES) {
		*is_negated = *text == '!';
		return compile_glob(text + *is_negated, &test->glob);
	}
	if (length >= HIT_TEXT_SIZE - 1)
		return error_new(E2BIG, "a string may have up to %d characters", HIT_TEXT_SIZE - 2);
	memcpy(test->value.text, text, length);
	return NULL;
}

/* As in the kernel, it is converted to the field's type. */
static struct error *parse_number(struct parser *parser, struct hit_test *test)
{
	int unused_bits = 64 - 8 * test->field.size;
	char *end;
	u64 number = strtoull(parser->rest, &end, 0) << unused_bits;

	if (end == parser->rest || test->relation == HIT_MATCHES)
		return not_understood(parser);
	parser->rest = end;
	test->value.words[0] =
		test->field.source == HIT_SIGNED ? (u64)((s64)number >> unused_bits) : number >> unused_bits;
	return NULL;
}

static bool take_relation(struct parser *parser, struct hit_test *test, bool *is_negated)
{
	static const struct {
		const char *token;
		enum hit_relation relation;
		bool is_negated;
	} relations[] = { { "==", HIT_EQUAL, false },	   { "!=", HIT_EQUAL, true },
			  { "<=", HIT_GREATER, true },	   { ">=", HIT_LESS, true },
			  { "<", HIT_LESS, false },	   { ">", HIT_GREATER, false },
			  { "&", HIT_SHARES_BITS, false }, { "~", HIT_MATCHES, false } };

	for (size_t i = 0; i < ARRAY_SIZE(relations); i++) {
		test->relation = relations[i].relation;
		*is_negated = relations[i].is_negated;
		if (take(parser, relations[i].token))
			return true;
	}
	return false;
}

static char *take_name(struct parser *parser)
{
	take(parser, "");
	const char *start = parser->rest;

	while (isalnum((u8)*parser->rest) || *parser->rest == '_')
		parser->rest++;
	return mem_string_n(start, parser->rest - start);
}

static struct error *parse_test(struct parser *parser, struct exits *out)
{
	size_t index = parser->tests->count - parser->start;
	struct hit_test *test = vec_extend(parser->tests, 1);
	AUTO_FREE char *name = take_name(parser);
	bool is_negated = false;

	if (index == HIT_TEST_LIMIT)
		return error_new(E2BIG, "it may have up to %d comparisons", HIT_TEST_LIMIT);
	TRY(hit_field_find(parser->format, name, &test->field));
	take(parser, ".ustring"); /* the address itself tells whose memory it is in */
	if (!take_relation(parser, test, &is_negated))
		return not_understood(parser);
	TRY(test->field.source < HIT_FIRST_TEXT ? parse_number(parser, test)
						: parse_string(parser, test, &is_negated));
	*out = (struct exits){ { { 1ULL << index, 0 }, { 0, 1ULL << index } } };
	*out = is_negated ? negated(*out) : *out;
	return NULL;
}

static struct error *parse_chain(struct parser *parser, bool is_and, struct exits *out);

static struct error *parse_term(struct parser *parser, struct exits *out)
{
	bool is_negated = false;

	while (take(parser, "!"))
		is_negated = !is_negated;
	if (take(parser, "(")) {
		if (++parser->depth > NESTING_LIMIT)
			return error_new(E2BIG, "its brackets go more than %d deep", NESTING_LIMIT);
		TRY(parse_chain(parser, false, out));
		if (!take(parser, ")"))
			return not_understood(parser);
		parser->depth--;
	} else {
		TRY(parse_test(parser, out));
	}
	*out = is_negated ? negated(*out) : *out;
	return NULL;
}

/* Parts joined by && or by ||. One result of a part leads to the next part; the other is the chain's. */
static struct error *parse_chain(struct parser *parser, bool is_and, struct exits *out)
{
	*out = (struct exits){ 0 };
	do {
		struct exits part = { 0 };

		lead_to(parser, out->of[is_and], parser->tests->count - parser->start);
		TRY(is_and ? parse_term(parser, &part) : parse_chain(parser, true, &part));
		for (int result = 0; result < 2; result++) {
			out->of[is_and][result] = part.of[is_and][result];
			out->of[!is_and][result] |= part.of[!is_and][result];
		}
	} while (take(parser, is_and ? "&&" : "||"));
	return NULL;
}

struct error *hit_filter_compile(const struct trace_format *format, const char *filter, struct hit_plan *plan,
				 hit_tests *tests)
{
	struct parser parser = { .format = format, .rest = filter, .tests = tests, .start = tests->count };
	struct exits exits;

	plan->tests_start = tests->count;
	plan->first_test = filter ? 0 : HIT_PASSES;
	if (!filter)
		return NULL;
	TRY(parse_chain(&parser, false, &exits));
	if (take(&parser, "") && *parser.rest)
		return not_understood(&parser);
	lead_to(&parser, exits.of[true], HIT_PASSES);
	lead_to(&parser, exits.of[false], HIT_FAILS);
	return NULL;
}
