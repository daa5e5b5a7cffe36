#include "cli/daemon_config.h"

#include "base/text.h"
#include "cli/config.h"
#include "cli/config_keys.h"

#define BASE_KEY "daemon.base"

enum {
	LONGEST_NAME = 100,
	MOST_SESSIONS = 256,
};

char *daemon_config_default_path(void)
{
	AUTO_FREE char *system = config_path(CONFIG_SYSTEM);

	if (!getenv("PERF_CONFIG") && !getenv("PERF_CONFIG_NOSYSTEM") && access(system, R_OK) == 0)
		return MOVE(system);
	return config_path(CONFIG_ALL);
}

static struct error *no_base(const char *path)
{
	return error_remedy(error_new(EINVAL, "%s names no base", path),
			    "Put base = FOLDER under [daemon], or use --base.");
}

struct error *daemon_config_base(const char *path, char **out)
{
	AUTO_VALUE(config_free) struct config config = { 0 };
	uid_t owner;
	struct error *err = config_load_path(&config, path, &owner);
	const struct config_entry *base = config_find(&config, BASE_KEY);

	if (!base || !*base->value)
		return error_remedy(err, "Name the file with --config, or the daemon with --base.")
			       ?: no_base(path);
	error_free(err);
	*out = mem_string(base->value);
	return NULL;
}

/* `key` follows "session-". */
static struct error *add_session(const char *key, const char *run, session_plans *out)
{
	size_t length = strcspn(key, ".");
	AUTO_FREE char *name = mem_string_n(key, length);

	if (!text_equal(key + length, ".run"))
		return error_new(EINVAL, "a session has only the setting run, and no dot in its name");
	if (!length || length > LONGEST_NAME)
		return error_new(EINVAL, "a session's name has from 1 to %d characters", LONGEST_NAME);
	vec_for_each(earlier, out) {
		if (text_equal(earlier->name, name)) {
			free(MOVE_LEAVING(earlier->run, mem_string(run)));
			return NULL;
		}
	}
	if (out->count == MOST_SESSIONS)
		return error_new(E2BIG, "the limit is %d sessions", MOST_SESSIONS);
	vec_push(out, (struct session_plan){ MOVE(name), mem_string(run) });
	return NULL;
}

struct error *daemon_config_sessions(const char *path, const char *base, session_plans *out)
{
	AUTO_VALUE(config_free) struct config config = { 0 };
	uid_t owner;

	TRY(config_load_path(&config, path, &owner));
	if (owner && owner != geteuid())
		return error_remedy(error_new(EPERM, "%s belongs to neither you nor root", path),
				    "Its owner could run any command as you. Use a copy of your own.");
	const struct config_entry *named = config_find(&config, BASE_KEY);

	if (base && !named)
		return no_base(path);
	if (base && !text_equal(named->value, base))
		return config_keys_blame(error_new(EINVAL, "it cannot change while the daemon runs"), named);
	vec_for_each(entry, &config.entries) {
		const char *key = text_after(entry->key, "session-");

		if (key)
			TRY(config_keys_blame(add_session(key, entry->value, out), entry));
	}
	return NULL;
}
