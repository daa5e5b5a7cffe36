#include "cli/options.h"

#include <limits.h>

#include "base/log.h"
#include "base/strbuf.h"
#include "base/text.h"
#include "cli/config_keys.h"
#include "cli/help.h"

struct parser {
	const struct command *command;
	struct invocation *call;
	option_rows rows;
	size_t own_rows; /* the rest are those of `passes_to` */
	strvec typed;	 /* the spelling of each option so far */
	void *settings;
	char **next; /* the first word not yet read */
	/* By row: what a string was at the start, which its "no-" form brings back. */
	VEC(const char *) defaults;
};

/* An option as the user wrote it. */
struct use {
	const struct option *row;
	bool negated;
	const char *attached; /* the value after "=" or after the letter, or NULL */
};

static struct error *raise_log_level(void *field, const char *value, bool negated)
{
	log_level = negated ? LOG_NOTE : MAX(log_level, LOG_NOTE) + 1;
	return NULL;
}

static struct error *silence_log(void *field, const char *value, bool negated)
{
	log_level = negated ? LOG_NOTE : LOG_ERROR;
	return NULL;
}

const struct option verbosity_options[] = {
	{ OPTION_CALLBACK, 'v', "verbose", .help = "say more; twice for detail", .parse = raise_log_level },
	{ OPTION_CALLBACK, 'q', "quiet", .help = "print no notes or warnings", .parse = silence_log },
	OPT_END,
};

void options_flatten(const struct option *table, size_t offset, option_rows *out)
{
	for (; table && table->type != OPTION_END; table++) {
		if (table->type == OPTION_INCLUDE) {
			options_flatten(table->table, offset + table->offset, out);
			continue;
		}
		vec_push(out, *table);
		vec_last(out).offset += offset;
	}
}

struct error *options_choose(const char *const *choices, const char *value, int *index)
{
	AUTO_STRBUF struct strbuf known = { 0 };

	for (int i = 0; choices[i]; i++) {
		if (!*choices[i])
			continue;
		if (strcasecmp(value, choices[i]) == 0) {
			*index = i;
			return NULL;
		}
		strbuf_format(&known, "%s%s", known.length ? ", " : "", choices[i]);
	}
	return error_new(EINVAL, "'%s' is not one of %s", value, strbuf_text(&known));
}

static struct error *set_int(const struct option *row, const char *value, int *field)
{
	bool negative = value[0] == '-';
	u64 size;

	if (!text_to_u64(value + negative, &size) || size > INT_MAX ||
	    (negative ? -(int)size : (int)size) < row->constant)
		return error_new(EINVAL, "'%s' is not a whole number from %d to %d", value, row->constant,
				 INT_MAX);
	*field = negative ? -(int)size : (int)size;
	return NULL;
}

static struct error *set_field(const struct option *row, void *field, const char *value, bool negated)
{
	switch (row->type) {
	case OPTION_FLAG:
		*(bool *)field = !negated;
		break;
	case OPTION_COUNT:
		*(int *)field = negated ? 0 : *(int *)field + 1;
		break;
	case OPTION_SELECT:
		*(int *)field = negated ? 0 : row->constant;
		break;
	case OPTION_CHOICE:
	case OPTION_INT:
		if (value)
			return row->type == OPTION_INT ? set_int(row, value, field)
						       : options_choose(row->choices, value, field);
		*(int *)field = 0;
		break;
	case OPTION_U64:
		if (!text_to_u64(value ?: "0", field))
			return error_new(EINVAL, "'%s' is not a whole number", value);
		break;
	case OPTION_STRING:
		*(const char **)field = value;
		break;
	case OPTION_LIST:
		if (value)
			vec_push((strvec *)field, mem_string(value));
		else
			strvec_free(field);
		break;
	default:
		return row->parse(field, value, negated);
	}
	return NULL;
}

static char *spell_whole(const struct option *row, const char *value, bool negated)
{
	if (!row->name)
		return mem_format("-%c%s", row->letter, value ?: "");
	if (negated)
		return text_after(row->name, "no-") ? mem_format("--%s", text_after(row->name, "no-"))
						    : mem_format("--no-%s", row->name);
	return mem_format("--%s%s%s", row->name, value ? "=" : "", value ?: "");
}

static struct error *apply(struct parser *parser, struct use use)
{
	const struct option *row = use.row;
	AUTO_FREE char *spelling = row->name ? mem_format("--%s", row->name) : mem_format("-%c", row->letter);
	const char *value = use.attached;

	if (row->type == OPTION_REFUSED) {
		struct error *err = error_new(ENOTSUP, "%s is an option of perf %s that tally does not have",
					      spelling, parser->command->name);

		return row->help ? error_remedy(err, "%s", row->help) : err;
	}
	vec_push(&parser->typed, mem_string(spelling));
	if (value && (use.negated || !row->value))
		return error_new(EINVAL, "%s takes no value%s", spelling,
				 use.negated ? " when it is turned off" : "");
	if (!value && row->value && !use.negated && !row->value_attached) {
		if (*parser->next && !(row->value_optional && **parser->next == '-'))
			value = *parser->next++;
		else if (!row->value_optional)
			return error_new(EINVAL, "%s needs a value: %s %s", spelling, spelling, row->value);
	}
	if (row >= parser->rows.items + parser->own_rows) {
		vec_push(&parser->call->passed, spell_whole(row, value, use.negated));
		return NULL;
	}
	if (use.negated && row->type == OPTION_STRING)
		value = parser->defaults.items[row - parser->rows.items];
	return error_prefix(set_field(row, (char *)parser->settings + row->offset, value, use.negated), "%s",
			    spelling);
}

/* `typed` is the whole word, which may be a long name with a dash missing. */
static struct error *unknown_option(const struct parser *parser, const char *dashes, const char *name,
				    const char *typed)
{
	struct error *err = error_new(EINVAL, "%s has no option %s%s", parser->command->name, dashes, name);
	struct nearest_name nearest = { .typed = typed };

	vec_for_each(row, &parser->rows)
		if (row->name && row->type != OPTION_REFUSED)
			nearest_name_offer(&nearest, row->name);
	if (nearest.best)
		return error_remedy(err, "Did you mean --%s?", nearest.best);
	return error_remedy(err, "`tally %s -h` lists its options.", parser->command->name);
}

enum match {
	MATCH_NONE,
	MATCH_REFUSED_PREFIX,
	MATCH_PREFIX,
	MATCH_NEGATED,
	MATCH_WHOLE
};

static enum match match_name(const struct option *row, const char *typed, bool *negated)
{
	const char *name_less_no = text_after(row->name, "no-"), *typed_less_no = text_after(typed, "no-");
	const char *rest = text_after(row->name, typed);

	*negated = !rest;
	if (!rest && name_less_no)
		rest = text_after(name_less_no, typed);
	if (!rest && typed_less_no)
		rest = text_after(row->name, typed_less_no);
	if (!rest)
		return MATCH_NONE;
	if (!*rest)
		return *negated ? MATCH_NEGATED : MATCH_WHOLE;
	return row->type == OPTION_REFUSED ? MATCH_REFUSED_PREFIX : MATCH_PREFIX;
}

static struct error *parse_long(struct parser *parser, const char *word)
{
	const char *equals = strchrnul(word, '=');
	AUTO_FREE char *name = mem_string_n(word, equals - word);
	struct use use = { .attached = *equals ? equals + 1 : NULL };
	const struct option *rival = NULL;
	enum match best = MATCH_NONE;

	if (text_equal(word, "no-pager")) {
		parser->call->no_pager = true;
		return NULL;
	}
	vec_for_each(row, &parser->rows) {
		bool negated = false;
		enum match match = row->name && *name ? match_name(row, name, &negated) : MATCH_NONE;

		if (match > best) {
			best = match;
			rival = NULL;
			use.row = row;
			use.negated = negated;
		} else if (match && match == best) {
			rival = row;
		}
	}
	if (!use.row)
		return unknown_option(parser, "--", name, name);
	if (rival)
		return error_new(EINVAL, "--%s is ambiguous: it could be --%s or --%s", name, use.row->name,
				 rival->name);
	return apply(parser, use);
}

static const struct option *find_letter(const struct parser *parser, char letter)
{
	vec_for_each(row, &parser->rows)
		if (row->letter == letter)
			return row;
	return NULL;
}

static struct error *show_help(struct parser *parser)
{
	parser->call->finished = true;
	return help_print_options(parser->command, parser->call, parser->next);
}

static struct error *parse_letters(struct parser *parser, const char *word)
{
	for (const char *letters = word; *letters; letters++) {
		const struct option *row = find_letter(parser, *letters);

		if (!row)
			return *letters == 'h' ? show_help(parser)
					       : unknown_option(parser, "-", (char[]){ *letters, 0 }, word);
		if (row->value)
			return apply(parser, (struct use){ row, false, letters[1] ? letters + 1 : NULL });
		TRY(apply(parser, (struct use){ .row = row }));
	}
	return NULL;
}

static struct error *parse_words(struct parser *parser)
{
	char **operands = parser->call->words;

	while (*parser->next && !parser->call->finished) {
		char *word = *parser->next;
		bool is_operand = word[0] != '-' || !word[1];

		if (is_operand && parser->command->runs_command)
			break;
		parser->next++;
		if (is_operand)
			*operands++ = word;
		else if (text_equal(word, "--"))
			break;
		else if (text_equal(word, "--help"))
			TRY(show_help(parser));
		else
			TRY(word[1] == '-' ? parse_long(parser, word + 2) : parse_letters(parser, word + 1));
	}
	while (*parser->next)
		*operands++ = *parser->next++;
	*operands = NULL;
	return NULL;
}

/* Whether it applies in this pass: before the command line is read, or after. */
static bool is_due(const struct parser *parser, const struct configured_option *option, bool after)
{
	if (!option->with || !after)
		return !option->with && !after;
	AUTO_FREE char *itself = mem_format("--%.*s", (int)strcspn(option->word, "="), option->word);

	return strvec_has(&parser->typed, (char[]){ '-', option->with, 0 }) &&
	       !strvec_has(&parser->typed, itself);
}

static struct error *parse_configured(struct parser *parser, const configured_options *options, bool after)
{
	vec_for_each(option, options)
		if (is_due(parser, option, after))
			TRY(config_keys_blame(parse_long(parser, option->word), option->entry));
	return NULL;
}

/* The configuration gives defaults, which the command line overrides. */
static struct error *parse_all(struct parser *parser)
{
	AUTO_VALUE(config_free) struct config config = { 0 };
	AUTO_VEC configured_options options = { 0 };
	struct error *err = config_load(&config, CONFIG_ALL)
				    ?: config_keys_apply(&config, parser->command->name, &options);

	/* Settings borrow their strings. */
	vec_for_each(option, &options)
		vec_push(&parser->call->configured, option->word);
	TRY(err ?: parse_configured(parser, &options, false));
	strvec_free(&parser->typed);
	return parse_words(parser) ?: parse_configured(parser, &options, true);
}

/* Of two rows with one letter the first is found, but two with one name would be ambiguous. */
static void add_passed_rows(struct parser *parser)
{
	AUTO_VEC option_rows passed = { 0 };

	parser->own_rows = parser->rows.count;
	options_flatten(parser->command->passes_to ? parser->command->passes_to->options : NULL, 0, &passed);
	vec_for_each(row, &passed) {
		bool is_hidden = false;

		for (size_t i = 0; row->name && i < parser->own_rows; i++)
			is_hidden |= text_equal(parser->rows.items[i].name ?: "", row->name);
		if (!is_hidden)
			vec_push(&parser->rows, *row);
	}
}

static struct error *parse_with(struct error *(*parse)(struct parser *), const struct command *command,
				struct invocation *call, void *settings, strvec *typed)
{
	struct parser parser = {
		.command = command, .call = call, .settings = settings, .next = call->words
	};

	options_flatten(command->options, 0, &parser.rows);
	vec_for_each(row, &parser.rows)
		vec_push(&parser.defaults, row->type == OPTION_STRING
						   ? *(const char **)((char *)settings + row->offset)
						   : NULL);
	add_passed_rows(&parser);
	struct error *err = parse(&parser);

	if (typed)
		*typed = parser.typed;
	else
		strvec_free(&parser.typed);
	vec_free(&parser.defaults);
	vec_free(&parser.rows);
	if (!err && !call->finished && call->words[0] && !command->operands)
		return error_remedy(
			error_new(EINVAL, "%s takes only options, not '%s'", command->name, call->words[0]),
			"`tally %s -h` lists them.", command->name);
	return err;
}

struct error *options_parse(const struct command *command, struct invocation *call, void *settings)
{
	return parse_with(parse_all, command, call, settings, NULL);
}

struct error *options_parse_typed(const struct command *command, struct invocation *call, void *settings,
				  strvec *typed)
{
	return parse_with(parse_all, command, call, settings, typed);
}

struct error *options_parse_more(const struct command *command, struct invocation *call, void *settings)
{
	return parse_with(parse_words, command, call, settings, NULL);
}
