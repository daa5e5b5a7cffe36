/*
 * Commands and their options, as tables. The same rows drive parsing, -h, the man pages and bash completion.
 * As in perf, short options bundle, and long ones take any unambiguous prefix and a "no-" form.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum option_type {
	OPTION_END,
	OPTION_FLAG,	 /* bool. A flag named "no-x" is cleared by --x. */
	OPTION_COUNT,	 /* int, raised by each use */
	OPTION_SELECT,	 /* an enum or int, set to `constant` */
	OPTION_CHOICE,	 /* an enum or int, set to the value's index in `choices` */
	OPTION_INT,	 /* int, no less than `constant` */
	OPTION_U64,	 /* u64 */
	OPTION_STRING,	 /* const char *, borrowed from argv */
	OPTION_LIST,	 /* strvec, with one item for each use */
	OPTION_CALLBACK, /* `parse` gets the field; it takes a value if the row names one */
	OPTION_INCLUDE,	 /* the rows of `table`, whose offsets are into the field */
	OPTION_REFUSED,	 /* an option of perf's that tally lacks; `help` may say what to use */
};

struct option {
	enum option_type type;
	char letter;	   /* or 0 */
	const char *name;  /* or NULL */
	const char *value; /* what help calls the value */
	const char *help;
	size_t offset; /* of the field in the command's settings */
	int constant;
	const char *const *choices; /* ends with NULL; "" is a value that cannot be typed */
	/* `value` is NULL for an option without one, and for the "no-" form. */
	struct error *(*parse)(void *field, const char *value, bool negated);
	const char *completer; /* arguments of tally's that print the items of a comma-separated value */
	const struct option *table;
	bool value_attached; /* callbacks: the value is optional, and taken only if attached */
	bool value_optional; /* callbacks: the value is taken if attached, or if the next word is no option */
};

/* Rows. A file defines OPTION_SETTINGS as its settings type first; designated members may follow the help. */
#define OPTION_ROW(type_, letter_, name_, field, value_, ...)                                      \
	{                                                                                          \
		.type = (type_), .letter = (letter_), .name = (name_),                             \
		.offset = offsetof(OPTION_SETTINGS, field), .value = (value_), .help = __VA_ARGS__ \
	}
#define OPT_FLAG(letter, name, field, ...) OPTION_ROW(OPTION_FLAG, letter, name, field, NULL, __VA_ARGS__)
#define OPT_COUNT(letter, name, field, ...) OPTION_ROW(OPTION_COUNT, letter, name, field, NULL, __VA_ARGS__)
#define OPT_SELECT(letter, name, field, selected, help) \
	OPTION_ROW(OPTION_SELECT, letter, name, field, NULL, help, .constant = (selected))
#define OPT_CHOICE(letter, name, field, value, names, help) \
	OPTION_ROW(OPTION_CHOICE, letter, name, field, value, help, .choices = (names))
#define OPT_INT(letter, name, field, value, least, help) \
	OPTION_ROW(OPTION_INT, letter, name, field, value, help, .constant = (least))
#define OPT_U64(letter, name, field, value, help) OPTION_ROW(OPTION_U64, letter, name, field, value, help)
#define OPT_STRING(letter, name, field, value, help) \
	OPTION_ROW(OPTION_STRING, letter, name, field, value, help)
#define OPT_LIST(letter, name, field, value, help) OPTION_ROW(OPTION_LIST, letter, name, field, value, help)
#define OPT_CALLBACK(letter, name, field, value, function, ...) \
	OPTION_ROW(OPTION_CALLBACK, letter, name, field, value, __VA_ARGS__, .parse = (function))
#define OPT_INCLUDE(field, rows) OPTION_ROW(OPTION_INCLUDE, 0, NULL, field, NULL, NULL, .table = (rows))
/* Rows for the same settings. */
#define OPT_ROWS(rows)                                  \
	{                                               \
		.type = OPTION_INCLUDE, .table = (rows) \
	}
#define OPT_REFUSED(letter_, name_, instead)                                                    \
	{                                                                                       \
		.type = OPTION_REFUSED, .letter = (letter_), .name = (name_), .help = (instead) \
	}
#define OPT_END                    \
	{                          \
		.type = OPTION_END \
	}

/* -v and -q, which set the log level. */
extern const struct option verbosity_options[];
#define OPT_VERBOSITY OPT_ROWS(verbosity_options)

/* What a command is given and gives back. */
struct invocation {
	char **argv;  /* the whole of tally's command line */
	char **words; /* those after the command's name; options_parse() leaves only the operands. Ends with
			 NULL. */
	strvec configured;  /* the options that the configuration files gave */
	strvec passed;	    /* the options for a command's `passes_to` */
	bool no_pager;	    /* --no-pager, before or after the command's name */
	const char *output; /* the file that standard output has become, or NULL */
	pid_t pager;	    /* 0 unless pager_start() has started one */
	bool finished;	    /* options_parse() has printed help, and there is nothing left to do */
	int exit_status;    /* tally's, unless the command returns an error */
};

struct command {
	const char *name;
	const char *summary;	 /* one line */
	const char *operands;	 /* for the usage line, such as "[-- COMMAND]" */
	const char *description; /* for the man page: paragraphs between blank lines; indented lines are
				    examples */
	const struct option *options;
	/* Ends with NULL. Each one's name is this one's and further words, as in "bench sched pipe". */
	const struct command *const *subcommands;
	const struct command *passes_to; /* whose options it takes too; see subcommand_pass_on() */
	bool runs_command; /* options end at the first operand, which starts another program's command line */
	struct error *(*run)(struct invocation *call);
};

/* Fills in `settings`, which holds the defaults. Return at once if it fails or sets `call->finished`. */
MUST_CHECK struct error *options_parse(const struct command *command, struct invocation *call,
				       void *settings);

/* Also gives the options that were typed, as "--name", to tell them from the configuration's defaults. */
MUST_CHECK struct error *options_parse_typed(const struct command *command, struct invocation *call,
					     void *settings, strvec *typed);

/* For options after a subcommand's name: the configuration is not applied again. */
MUST_CHECK struct error *options_parse_more(const struct command *command, struct invocation *call,
					    void *settings);

/* For callbacks: finds `value` among `choices`, as OPT_CHOICE does. */
MUST_CHECK struct error *options_choose(const char *const *choices, const char *value, int *index);

typedef VEC(struct option) option_rows;

/* Appends the rows of `table` and of the tables it includes, with offsets from the start of the settings. */
void options_flatten(const struct option *table, size_t offset, option_rows *out);
