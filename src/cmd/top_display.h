/* Runs `top`, and connects it to the browser or to text. */
#pragma once

#include "cli/report_options.h"
#include "live/top.h"
#include "out/browser.h"

/* Sets the callbacks of `top`. Without `browses`, only the plan's `hidden_modes` is used. */
MUST_CHECK struct error *top_display_run(struct top *top, struct report_options *report,
					 struct browser_plan plan, bool browses, int *exit_status);
