#include "base/log.h"
#include "base/text.h"
#include "cli/filter_options.h"
#include "cli/output.h"
#include "cmd/commands.h"
#include "out/build_id_text.h"
#include "store/build_id_list.h"
#include "sym/cache_entries.h"
#include "sym/cache_files.h"

struct cache_settings {
	strvec add, remove, purge, update;
	bool list, purge_all, force;
	const char *missing;
	struct cache_origin origin;
};

static struct error *parse_debuginfod(void *field, const char *value, bool negated)
{
	*(bool *)field = !negated;
	if (value && !text_equal(value, "system"))
		setenv("DEBUGINFOD_URLS", value, true);
	return NULL;
}

#define OPTION_SETTINGS struct cache_settings
static const struct option options[] = {
	OPT_CALLBACK('a', "add", add, "FILES", filter_parse_names, "add these files, and their debug files"),
	OPT_CALLBACK('u', "update", update, "FILES", filter_parse_names,
		     "add them in place of what the cache has"),
	OPT_CALLBACK('r', "remove", remove, "FILES", filter_parse_names,
		     "remove the entries with their build-ids"),
	OPT_CALLBACK('p', "purge", purge, "FILES", filter_parse_names, "remove every version of these paths"),
	OPT_FLAG('P', "purge-all", purge_all, "remove every entry"),
	OPT_FLAG('l', "list", list,
		 "list the entries; with -v, also those whose original has changed or gone"),
	OPT_STRING('M', "missing", missing, "FILE",
		   "list the build-ids of this recording that the cache lacks"),
	OPT_INT(0, "target-ns", origin.pid, "PID", 1, "take the paths as this process sees them"),
	OPT_CALLBACK(0, "debuginfod", origin.asks_servers, "URLS", parse_debuginfod,
		     "fetch debug files from these servers, or DEBUGINFOD_URLS", .value_attached = true),
	OPT_FLAG('f', "force", force, "read a recording that belongs to another user"),
	OPT_VERBOSITY,
	OPT_REFUSED('k', "kcore", "Add the kernel's vmlinux with -a, or use `tally record --kcore`."),
	OPT_END,
};

static void settings_free(struct cache_settings *settings)
{
	strvec_free(&settings->add);
	strvec_free(&settings->remove);
	strvec_free(&settings->purge);
	strvec_free(&settings->update);
}

static struct error *list_entries(struct invocation *call)
{
	AUTO_VALUE(cache_entries_free) cache_entries entries = { 0 };

	TRY(output_open(call, NULL, NULL));
	cache_entries_list(&entries);
	vec_for_each(entry, &entries)
		if (log_level >= LOG_VERBOSE || cache_entry_is_current(entry))
			build_id_print(&entry->id, 0, entry->path, stdout);
	return NULL;
}

static struct error *list_missing(const struct cache_settings *settings)
{
	AUTO_VALUE(stored_free) struct stored stored = { 0 };
	AUTO_VALUE(build_id_list_free) build_id_list list = { 0 };

	TRY(load_stored(settings->missing, settings->force, &stored));
	TRY(build_id_list_read(&stored, false, &list));
	vec_for_each(entry, &list)
		if (entry->id.size && !cache_entry_exists(&entry->id))
			build_id_print(&entry->id, 2 * BUILD_ID_LIMIT, entry->path, stdout);
	return NULL;
}

/* A file that fails does not hold up the rest. */
static void for_each_file(struct invocation *call, const struct cache_origin *origin, const strvec *paths,
			  struct error *(*act)(const struct cache_origin *origin, const char *path))
{
	vec_for_each(path, paths) {
		AUTO(error_free) struct error *err = act(origin, *path);

		if (err) {
			error_print(err);
			call->exit_status = EXIT_FAILURE;
		}
	}
}

static struct error *run(struct invocation *call)
{
	AUTO_VALUE(settings_free) struct cache_settings settings = { 0 };

	TRY(options_parse(&buildid_cache_command, call, &settings));
	if (call->finished)
		return NULL;
	bool has_task = settings.add.count || settings.remove.count || settings.purge.count ||
			settings.update.count || settings.purge_all || settings.missing;

	if (!has_task && !settings.list)
		return error_new(EINVAL, "buildid-cache takes one of -a, -u, -r, -p, -P, -M and -l");
	if (settings.list)
		return has_task ? error_new(EINVAL, "-l cannot be given with another task")
				: list_entries(call);
	for_each_file(call, &settings.origin, &settings.add, cache_file_add);
	for_each_file(call, &settings.origin, &settings.remove, cache_file_remove);
	for_each_file(call, &settings.origin, &settings.purge, cache_file_purge);
	if (settings.purge_all)
		TRY(cache_entries_purge_all());
	if (settings.missing)
		TRY(list_missing(&settings));
	for_each_file(call, &settings.origin, &settings.update, cache_file_update);
	return NULL;
}

const struct command buildid_cache_command = {
	.name = "buildid-cache",
	.summary = "manage the build-id cache, which perf shares",
	.options = options,
	.run = run,
};
