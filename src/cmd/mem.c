#include "base/text.h"
#include "cli/input_options.h"
#include "cli/subcommand.h"
#include "cmd/commands.h"
#include "event/memory_events.h"
#include "model/report_mode.h"

struct mem_settings {
	struct memory_wishes wishes;
	const char *cpus;
	bool physical_addresses, page_sizes, only_user, only_kernel, force;
};

static struct error *parse_operations(void *field, const char *value, bool negated)
{
	static const struct {
		const char *name;
		u32 operations;
	} names[] = {
		{ "load", MEMORY_LOADS },
		{ "ldlat-loads", MEMORY_LOADS },
		{ "spe-load", MEMORY_LOADS },
		{ "store", MEMORY_STORES },
		{ "ldlat-stores", MEMORY_STORES },
		{ "spe-store", MEMORY_STORES },
		{ "mem-ldst", MEMORY_LOADS | MEMORY_STORES },
		{ "spe-ldst", MEMORY_LOADS | MEMORY_STORES },
	};
	AUTO_STRVEC strvec words = { 0 };

	strvec_split(&words, value ?: "", ",");
	vec_for_each(word, &words) {
		size_t i = 0;

		while (i < ARRAY_SIZE(names) && strcasecmp(*word, names[i].name) != 0)
			i++;
		if (i == ARRAY_SIZE(names))
			return error_new(EINVAL, "'%s' is neither load nor store", *word);
		*(u32 *)field |= names[i].operations;
	}
	return NULL;
}

#define OPTION_SETTINGS struct mem_settings
static const struct option mem_options[] = {
	OPT_CALLBACK('t', "type", wishes.operations, "load,store", parse_operations,
		     "the accesses (default both)"),
	OPT_FLAG('p', "phys-data", physical_addresses, "with their physical addresses"),
	OPT_FLAG(0, "data-page-size", page_sizes, "with the sizes of their pages"),
	OPT_STRING('C', "cpu", cpus, "LIST", "only these CPUs"),
	OPT_FORCE(force),
	OPT_VERBOSITY,
	OPT_END,
};

static const struct option record_options[] = {
	OPT_ROWS(mem_options),
	OPT_CALLBACK('e', "event", wishes.operations, "NAME", parse_operations,
		     "the same as -t, by perf's names, such as ldlat-loads"),
	OPT_U64(0, "ldlat", wishes.least_latency, "CYCLES", "only loads that take this long (default 30)"),
	OPT_FLAG('U', "all-user", only_user, "only accesses by user code"),
	OPT_FLAG('K', "all-kernel", only_kernel, "only accesses by the kernel"),
	OPT_END,
};

static const struct option report_options[] = {
	OPT_ROWS(mem_options),
	OPT_REFUSED('D', "dump-raw-samples", "Use `tally script -F ip,addr,weight`, or `tally report -D`."),
	OPT_REFUSED('T', "type-profile", NULL),
	OPT_REFUSED('x', NULL, "Use --field-separator."),
	OPT_END,
};

static const struct command mem_record = { .name = "mem record",
					   .summary = "sample accesses; also takes the options of record",
					   .operands = "[-- COMMAND]",
					   .options = record_options,
					   .passes_to = &record_command,
					   .runs_command = true };
static const struct command mem_report = { .name = "mem report",
					   .summary = "show them; also takes the options of report",
					   .options = report_options,
					   .passes_to = &report_command };
static const struct command *const subcommands[] = { &mem_record, &mem_report, NULL };

static struct error *add_record_words(struct mem_settings *settings, strvec *words)
{
	AUTO_STRVEC strvec events = { 0 };

	if (settings->only_user && settings->only_kernel)
		return error_new(EINVAL, "--all-user and --all-kernel exclude each other");
	settings->wishes.modifiers = settings->only_user ? "u" : settings->only_kernel ? "k" : "";
	TRY(memory_events(&settings->wishes, &events));
	vec_for_each(event, &events)
		vec_push(words, mem_format("--event=%s", *event));
	strvec_split(words, settings->wishes.operations & MEMORY_LOADS ? "-d -W" : "-d", " ");
	if (settings->physical_addresses)
		vec_push(words, mem_string("--phys-data"));
	if (settings->page_sizes)
		vec_push(words, mem_string("--data-page-size"));
	return NULL;
}

static bool asks_for_text(const strvec *passed)
{
	const char *format = "text";

	vec_for_each(word, passed)
		format = text_after(*word, "--format=") ?: format;
	return strcasecmp(format, "text") == 0;
}

/* The last one that was typed, or NULL. */
static char **sort_word(strvec *passed)
{
	char **found = NULL;

	vec_for_each(word, passed)
		if (text_after(*word, "--sort="))
			found = word;
	return found;
}

static void add_report_words(const struct mem_settings *settings, strvec *passed, strvec *words)
{
	bool loads = settings->wishes.operations & MEMORY_LOADS;
	/* Stores have no latency. */
	const char *keys = loads ? report_mode_keys(&(struct report_style){ .memory = true })
				 : "mem,sym,dso,symbol_daddr,dso_daddr,tlb,locked";
	AUTO_FREE char *more_keys = mem_format("%s%s", settings->physical_addresses ? ",phys_daddr" : "",
					       settings->page_sizes ? ",data_page_size" : "");
	char **typed = sort_word(passed);

	strvec_split(words, settings->force ? "--mem-mode -n -f" : "--mem-mode -n", " ");
	if (typed) {
		AUTO_FREE char *shorter = *typed;

		*typed = mem_format("%s%s", shorter, more_keys);
	} else if (asks_for_text(passed) && (!loads || *more_keys)) {
		vec_push(words, mem_format("--sort=%s%s", keys, more_keys));
	}
}

static struct error *run(struct invocation *call)
{
	struct mem_settings settings = { .wishes.least_latency = MEMORY_DEFAULT_LATENCY };
	AUTO_STRVEC strvec words = { 0 };
	const struct command *chosen = NULL;

	TRY(subcommand_parse(&mem_command, call, &settings, &chosen));
	if (call->finished)
		return NULL;
	settings.wishes.operations = settings.wishes.operations ?: MEMORY_LOADS | MEMORY_STORES;
	if (chosen == &mem_record)
		TRY(add_record_words(&settings, &words));
	else
		add_report_words(&settings, &call->passed, &words);
	if (settings.cpus)
		vec_push(&words, mem_format("--cpu=%s", settings.cpus));
	return subcommand_pass_on(chosen, call, &words);
}

const struct command mem_command = {
	.name = "mem",
	.summary = "sample memory accesses, and show where their data came from",
	.operands = "record|report [OPTIONS]",
	.description = "Runs `tally record` with this machine's events for loads and stores, or `tally "
		       "report --mem-mode`.\n\n"
		       "  tally mem record -t load -- ./server\n"
		       "  tally mem report --sort mem,symbol_daddr",
	.options = mem_options,
	.subcommands = subcommands,
	.runs_command = true,
	.run = run,
};
