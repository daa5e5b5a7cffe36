/* The options of the commands that can open the browser. */
#pragma once

#include "cli/options.h"
#include "sym/annotator.h"

enum interface {
	INTERFACE_DEFAULT, /* the browser, unless another option is for text */
	INTERFACE_TUI,
	INTERFACE_STDIO,
};

/* --tui and --stdio, for an enum interface. */
extern const struct option interface_option_rows[];
/* Whether to open the browser. `text_options` names the given ones that it cannot honour, or is NULL. */
MUST_CHECK struct error *interface_choose(enum interface interface, const char *text_options,
					  bool *wants_browser);

/* Where code and source come from, and how they are written. For a struct annotator_options. */
extern const struct option annotator_option_rows[];
MUST_CHECK struct error *annotator_options_check(const struct annotator_options *options);
