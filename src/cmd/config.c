#include "base/escape.h"
#include "cli/config_edit.h"
#include "cli/config_keys.h"
#include "cmd/commands.h"

struct config_settings {
	enum config_scope scope;
	bool list;
};

#define OPTION_SETTINGS struct config_settings
static const struct option options[] = {
	OPT_FLAG('l', "list", list, "print every setting, as happens without a key"),
	OPT_SELECT(0, "user", scope, CONFIG_USER, "use ~/.perfconfig only"),
	OPT_SELECT(0, "system", scope, CONFIG_SYSTEM, "use /etc/perfconfig only"),
	OPT_END,
};

static void print_entry(const struct config_entry *entry)
{
	AUTO_FREE char *line = mem_format("%s=%s", entry->key, entry->value);
	AUTO_STRBUF struct strbuf safe = { 0 };

	escape_terminal(&safe, line);
	puts(strbuf_text(&safe));
}

/* With NULL, all of them. As in perf, one that is not set prints nothing. */
static struct error *print_settings(enum config_scope scope, const char *key)
{
	AUTO_VALUE(config_free) struct config config = { 0 };

	TRY(config_load(&config, scope));
	vec_for_each(entry, &config.entries)
		if (entry == config_find(&config, key ?: entry->key))
			print_entry(entry);
	return NULL;
}

static struct error *get_or_set(enum config_scope scope, const char *word)
{
	const char *equals = strchr(word, '=');
	AUTO_FREE char *key = mem_string_n(word, strcspn(word, "="));
	AUTO_FREE char *path = config_path(scope);

	if (!equals)
		return strchr(key, '.') ? print_settings(scope, key)
					: error_new(EINVAL, "'%s' is not a key such as section.name", key);
	TRY(config_keys_check(key, equals + 1));
	return config_set(path, key, equals + 1);
}

static struct error *run(struct invocation *call)
{
	struct config_settings settings = { 0 };

	TRY(options_parse(&config_command, call, &settings));
	if (call->finished)
		return NULL;
	if (!call->words[0])
		return print_settings(settings.scope, NULL);
	if (settings.list)
		return error_new(EINVAL, "--list takes no key");
	for (char **word = call->words; *word; word++)
		TRY(get_or_set(settings.scope, *word));
	return NULL;
}

const struct command config_command = {
	.name = "config",
	.summary = "show or change the settings in perf's configuration files",
	.operands = "[SECTION.NAME[=VALUE]...]",
	.description = "tally shares /etc/perfconfig and ~/.perfconfig with perf, or reads only the file "
		       "that PERF_CONFIG names. A change leaves the rest of the file as it is.\n"
		       "\n"
		       "    tally config record.build-id=no-cache\n"
		       "    tally config report.children",
	.options = options,
	.run = run,
};
