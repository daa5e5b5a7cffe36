#include "cli/input_options.h"
#include "cmd/commands.h"
#include "event/describe.h"
#include "store/load.h"

struct evlist_settings {
	const char *input;
	bool force, verbose, groups, frequencies;
};

#define OPTION_SETTINGS struct evlist_settings
static const struct option options[] = {
	OPT_RECORDING(input),
	OPT_FORCE(force),
	OPT_FLAG('v', "verbose", verbose, "show each event's perf_event_attr"),
	OPT_FLAG('g', "group", groups, "show the groups"),
	OPT_FLAG('F', "freq", frequencies, "show how often each event was sampled"),
	OPT_REFUSED(0, "trace-fields", "Use `tally report --sort trace_fields`."),
	OPT_END,
};

static void print_events(const struct stored *stored, char form)
{
	const struct profile *profile = stored->profile;
	AUTO_VEC VEC(struct described_event) events = { 0 };

	vec_for_each(event, &profile->events) {
		/* A stream's own copy has the size that it was recorded with. */
		const struct perf_event_attr *attr =
			stored->stream ? &stored->stream->header.events.items[events.count].attr
				       : &event->attr;

		vec_push(&events,
			 (struct described_event){ .name = profile_text(profile, event->name),
						   .attr = attr->size ? attr : NULL,
						   .leader = event->leader,
						   .group_name = profile_text(profile, event->group_name),
						   .is_recorded = true });
	}
	describe_events(events.items, events.count, form, stdout);
}

static struct error *run(struct invocation *call)
{
	struct evlist_settings settings = { 0 };
	AUTO_VALUE(stored_free) struct stored stored = { 0 };

	TRY(options_parse(&evlist_command, call, &settings));
	if (call->finished)
		return NULL;
	if (settings.groups && (settings.verbose || settings.frequencies))
		return error_new(EINVAL, "-g cannot be given with -v or -F");
	TRY(load_stored(settings.input ?: load_default_path(), settings.force, &stored));
	TRY(load_description(&stored));
	print_events(&stored, (char)(settings.groups	    ? 'g'
				     : settings.verbose	    ? 'v'
				     : settings.frequencies ? 'F'
							    : 0));
	/* A recorder at the other end of a pipe is left to finish. */
	return stored.stream ? perfdata_drain(stored.stream) : NULL;
}

const struct command evlist_command = {
	.name = "evlist",
	.summary = "list a recording's events",
	.options = options,
	.run = run,
};
