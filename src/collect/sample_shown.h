/* The sampled events as a recording shows them, without what an engine adds for its own use. */
#pragma once

#include "collect/sample_sites.h"

struct perf_event_attr sample_shown_attr(const struct sample_sites *sites, const struct side_band *side_band,
					 size_t event);
/* An empty profile with those events. */
struct profile *sample_shown_profile(const struct sample_sites *sites, const struct side_band *side_band);
