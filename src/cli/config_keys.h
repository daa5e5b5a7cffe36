/*
 * The keys of perf's configuration that tally obeys, each as the option that it stands for. Others are left
 * alone.
 */
#pragma once

#include "cli/config.h"

/* An option that the configuration gives a command. */
struct configured_option {
	char *word; /* a long option, less its dashes */
	char with;  /* it applies only if the option with this letter is typed and it itself is not; 0 for
		       always */
	const struct config_entry *entry;
};

typedef VEC(struct configured_option) configured_options;

/* Appends the options that `config` gives `command`, and passes on the settings that are not a command's. */
MUST_CHECK struct error *config_keys_apply(const struct config *config, const char *command,
					   configured_options *out);
/* Puts the place of the setting before the error. Passes NULL through. */
MUST_CHECK struct error *config_keys_blame(struct error *err, const struct config_entry *entry);
/* Fails if `name` is a key that tally obeys and `value` is not of its kind. */
MUST_CHECK struct error *config_keys_check(const char *name, const char *value);
