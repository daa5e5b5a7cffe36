/* sampling_settle_events(): what this machine can sample, and how often. */
#include "base/log.h"
#include "collect/event_open.h"
#include "collect/sampling.h"

enum {
	SHORTEST_CLOCK_PERIOD = 10000 /* ns */
};

static bool machine_lacks(struct event_list *events, const struct sampling_options *options)
{
	struct perf_event_attr attr = attr_for_sampling(events, 0, 0, (struct attr_context){ 0 }, options);
	struct event probe = { .name = events->events.items[0].name, .has_privilege_modifier = true };
	AUTO_CLOSE int fd = -1;

	/* As plain as can be, so that only the counter itself can be what is missing. */
	attr.read_format = attr.precise_ip = attr.exclude_user = 0;
	attr.exclude_kernel = attr.exclude_hv = 1;
	attr.sample_type &= ~(u64)PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = 0;
	AUTO(error_free)
	struct error *err = event_open(&probe, &attr, (struct event_site){ .cpu = -1, .group_fd = -1 }, &fd);

	return event_open_unsupported(err);
}

static struct error *replace_with_clock(struct event_list *events)
{
	struct perf_event_attr old = events->events.items[0].parts.items[0].attr;
	const char *modifier = old.exclude_kernel ? ":u" : old.exclude_user ? ":k" : "";
	AUTO_FREE char *name = mem_format("cpu-clock%s", modifier);

	log_note("this machine cannot sample cycles, so the event is %s", name);
	event_list_free(events);
	TRY(event_list_parse(events, name));
	events->events.items[0].parts.items[0].attr.sample_period = old.sample_period;
	events->events.items[0].parts.items[0].attr.freq = old.freq;
	return NULL;
}

/* The kernel fires a clock no faster, but still gives each sample the period that was asked for. */
static void lengthen_clock_periods(struct event_list *events, const struct sampling_options *options)
{
	for (size_t i = 0; i < events->events.count; i++) {
		struct event *event = &events->events.items[i];
		struct perf_event_attr attr =
			attr_for_sampling(events, i, 0, (struct attr_context){ 0 }, options);

		if (!attr_is_clock(&attr) || attr.freq || !attr.sample_period ||
		    attr.sample_period >= SHORTEST_CLOCK_PERIOD)
			continue;
		log_note("sampling %s every %d ns, which is the shortest period of a clock", event->name,
			 SHORTEST_CLOCK_PERIOD);
		event->parts.items[0].attr.sample_period = SHORTEST_CLOCK_PERIOD;
	}
}

struct error *sampling_settle_events(struct event_list *events, struct sampling_options *options)
{
	u64 top_rate = sampling_top_rate();

	if (!events->events.count)
		TRY(event_list_parse(events, "cycles:P"));
	TRY(sampling_check(events, options));
	if (!options->period && (options->frequency ?: SAMPLING_DEFAULT_FREQUENCY) > top_rate) {
		log_note("sampling at %llu Hz, which is kernel.perf_event_max_sample_rate", top_rate);
		options->frequency = top_rate;
	}
	if (events->events.count == 1 && event_is_named(events->events.items, "cycles") &&
	    machine_lacks(events, options))
		TRY(replace_with_clock(events));
	lengthen_clock_periods(events, options);
	return NULL;
}
