/* What /metrics says of the agent itself: what works, what it costs and what it has lost. */
#pragma once

#include "live/watch.h"

struct agent_losses {
	u64 clients;	     /* cut off to make room */
	s64 history_minutes; /* that could not be stored; negative without a history */
};

void own_metrics_write(struct watch *watch, struct agent_losses losses, struct strbuf *out);
