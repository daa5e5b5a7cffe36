/* The options that choose part of a profile. */
#pragma once

#include "cli/options.h"
#include "model/filter.h"

/*
 * For a struct filter. --comms and --cpu are left to each command, since perf gives them different letters.
 */
extern const struct option filter_option_rows[];
/* Those of them that choose tasks. */
extern const struct option filter_task_rows[];

/* Callbacks for a strvec. */
struct error *filter_parse_names(void *field, const char *value, bool negated);
struct error *filter_parse_cpus(void *field, const char *value, bool negated);
/* For --percent-limit, a double. */
struct error *filter_parse_limit(void *field, const char *value, bool negated);
