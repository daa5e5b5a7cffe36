#include "cli/config_keys.h"

#include "base/text.h"
#include "cli/options.h"

enum key_kind {
	KEY_SWITCH,	 /* true gives the option, and false its opposite */
	KEY_VALUE,	 /* the option's value */
	KEY_BUILD_ID,	 /* chooses among several options */
	KEY_ENVIRONMENT, /* the default of a variable, for every command */
};

static const struct config_key {
	const char *key;
	enum key_kind kind;
	const char *command;
	const char *option;
	char with;
} keys[] = {
	{ "buildid.dir", KEY_ENVIRONMENT, NULL, "PERF_BUILDID_DIR", 0 },
	{ "core.pager", KEY_ENVIRONMENT, NULL, "PERF_PAGER", 0 },
	{ "stat.big-num", KEY_SWITCH, "stat", "big-num", 0 },
	{ "stat.no-csv-summary", KEY_SWITCH, "stat", "no-csv-summary", 0 },
	{ "record.build-id", KEY_BUILD_ID, "record", NULL, 0 },
	{ "record.call-graph", KEY_VALUE, "record", "call-graph", 'g' },
	{ "call-graph.record-mode", KEY_VALUE, "record", "call-graph", 'g' },
	{ "call-graph.order", KEY_VALUE, "report", "call-graph", 0 },
	{ "call-graph.sort-key", KEY_VALUE, "report", "call-graph", 0 },
	{ "call-graph.threshold", KEY_VALUE, "report", "call-graph", 0 },
	/* After those, which would undo its "none". */
	{ "call-graph.print-type", KEY_VALUE, "report", "call-graph", 0 },
	{ "top.call-graph", KEY_VALUE, "top", "call-graph", 'g' },
	{ "top.children", KEY_SWITCH, "top", "children", 0 },
	{ "tui.annotate", KEY_SWITCH, "annotate", "no-stdio", 0 },
	{ "tui.report", KEY_SWITCH, "report", "no-stdio", 0 },
	{ "tui.top", KEY_SWITCH, "top", "no-stdio", 0 },
	{ "report.children", KEY_SWITCH, "report", "children", 0 },
	{ "report.group", KEY_SWITCH, "report", "group", 0 },
	{ "report.percent-limit", KEY_VALUE, "report", "percent-limit", 0 },
	{ "report.sort_order", KEY_VALUE, "report", "default-sort", 0 },
};

static struct error *parse_switch(const char *value, bool *on)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1", "" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		*on = i % 2;
		if (strcasecmp(value, words[i]) == 0)
			return NULL;
	}
	return error_new(EINVAL, "'%s' is neither true nor false", value);
}

static struct error *spell_build_id(const char *value, char **word)
{
	static const char *const modes[] = { "cache", "no-cache", "skip", "mmap", NULL };
	static const char *const options[] = { "buildid-cache", "no-buildid-cache", "no-buildid",
					       "buildid-mmap" };
	int mode = 0;

	TRY(options_choose(modes, value, &mode));
	*word = mem_string(options[mode]);
	return NULL;
}

static struct error *spell(const struct config_key *key, const char *value, char **word)
{
	bool on;

	if (key->kind == KEY_BUILD_ID)
		return spell_build_id(value, word);
	if (key->kind != KEY_SWITCH) {
		*word = mem_format("%s=%s", key->option, value);
		return NULL;
	}
	TRY(parse_switch(value, &on));
	const char *opposite = text_after(key->option, "no-");

	*word = on	   ? mem_string(key->option)
		: opposite ? mem_string(opposite)
			   : mem_format("no-%s", key->option);
	return NULL;
}

struct error *config_keys_blame(struct error *err, const struct config_entry *entry)
{
	return error_prefix(err, "%s, line %d: %s", entry->path, entry->line, entry->key);
}

static struct error *apply_pager_key(const struct config *config, const char *command,
				     configured_options *out)
{
	AUTO_FREE char *key = mem_format("pager.%s", command);
	const struct config_entry *entry = config_find(config, key);
	bool paged = true;

	if (entry)
		TRY(config_keys_blame(parse_switch(entry->value, &paged), entry));
	if (!paged)
		vec_push(out, (struct configured_option){ mem_string("no-pager"), 0, entry });
	return NULL;
}

struct error *config_keys_apply(const struct config *config, const char *command, configured_options *out)
{
	for (const struct config_key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		struct configured_option option = { .with = key->with,
						    .entry = config_find(config, key->key) };

		if (option.entry && key->kind == KEY_ENVIRONMENT) {
			setenv(key->option, option.entry->value, false);
		} else if (option.entry && text_equal(key->command, command)) {
			TRY(config_keys_blame(spell(key, option.entry->value, &option.word), option.entry));
			vec_push(out, option);
		}
	}
	return apply_pager_key(config, command, out);
}

struct error *config_keys_check(const char *name, const char *value)
{
	for (const struct config_key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		AUTO_FREE char *word = NULL;

		if (strcasecmp(key->key, name) == 0)
			return error_prefix(spell(key, value, &word), "%s", name);
	}
	return NULL;
}
