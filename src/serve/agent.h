/* `tally serve`: measures without end, keeps a history, and answers over HTTP. */
#pragma once

#include "live/watch.h"
#include "serve/http.h"
#include "store/history_writer.h"

struct agent_plan {
	struct watch_plan watch;
	struct http_plan http;
	struct history_plan history;
	bool no_history;
	int series_limit;
};

/* Returns on SIGTERM, SIGINT or SIGHUP. */
MUST_CHECK struct error *agent_run(const struct agent_plan *plan);
