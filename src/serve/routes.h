/* The agent's answers over HTTP. */
#pragma once

#include "serve/http.h"
#include "serve/metrics.h"
#include "serve/minutes.h"

/* The context of the routes. */
struct served {
	struct http *http;
	struct watch *watch;
	struct metrics_page *metrics;
	struct minutes *minutes; /* NULL without samples */
	bool keeps_history;
	bool started[WATCH_PARTS];
	_Atomic int profiles_running;
};

extern const struct http_route routes[];
