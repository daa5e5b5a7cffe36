/* One refresh of `top --stdio`. */
#pragma once

#include "model/report_layout.h"

/*
 * Writes a report to standard output. With `as_screen`, it replaces what the terminal shows, and is cut to
 * fit. `hidden_modes` is as for scope_apply().
 */
MUST_CHECK struct error *top_text_write(const struct profile *profile, const struct report_style *style,
					unsigned int hidden_modes, bool as_screen);
