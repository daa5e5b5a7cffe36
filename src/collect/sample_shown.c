#include "collect/sample_shown.h"

#include "event/stream_attr.h"

struct perf_event_attr sample_shown_attr(const struct sample_sites *sites, const struct side_band *side_band,
					 size_t event)
{
	const struct sampler_request *request = sites->engine->host->request;
	struct perf_event_attr attr = sample_sites_attr(sites, event, 0);
	struct perf_event_attr following = side_band_attr(side_band);

	attr.sig_data = 0; /* the BPF engine's own use of it is no part of the recording */
	attr.build_id = request->options.build_id_mmap && !event;
	/* One that is only read with its leader's samples has the fields of those. */
	if (!attr.sample_period)
		attr.sample_type =
			sample_sites_attr(sites, request->events->events.items[event].leader, 0).sample_type;
	return request->stream ? attr_as_streamed(attr, event ? NULL : &following) : attr;
}

static u32 field_labels(struct sampler *engine, size_t event, struct profile *profile)
{
	const strvec *labels = engine->ops->labels ? engine->ops->labels(engine, event) : NULL;
	AUTO_FREE char *list = labels ? strvec_join(labels, ",") : NULL;

	return profile_string(profile, list ?: "");
}

struct profile *sample_shown_profile(const struct sample_sites *sites, const struct side_band *side_band)
{
	const struct sampler_request *request = sites->engine->host->request;
	struct profile *profile = profile_new();

	for (size_t i = 0; i < request->events->events.count; i++) {
		const struct event *event = &request->events->events.items[i];
		struct perf_event_attr attr = sample_shown_attr(sites, side_band, i);

		profile_add_event(profile, event->name, &attr);
		profile->events.items[i].leader = event->leader;
		profile->events.items[i].group_name = profile_string(profile, event->group_name ?: "");
		profile->events.items[i].field_labels = field_labels(sites->engine, i, profile);
		profile->events.items[i].has_stacks = request->options.call_graph != CALL_GRAPH_NONE;
	}
	if (request->off_cpu) {
		profile_add_event(profile, OFF_CPU_EVENT, NULL);
		vec_last(&profile->events).unit = profile_string(profile, "nanoseconds");
		vec_last(&profile->events).has_stacks = true;
	}
	return profile;
}
