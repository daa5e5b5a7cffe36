/* The options that every live command shares. */
#pragma once

#include "cli/options.h"

/* Rows for OPT_INCLUDE on a struct target_options. */
extern const struct option target_option_rows[];
/* -e and --filter, for OPT_INCLUDE on a struct event_list. */
extern const struct option event_option_rows[];
/* -M and its like, for OPT_INCLUDE on a struct metric_request. */
extern const struct option metric_option_rows[];
/* -b and how to measure, for OPT_INCLUDE on a struct prog_request. */
extern const struct option prog_option_rows[];

/* For the row of --control. */
#define CONTROL_VALUE "fifo:CTL[,ACK]"
#define CONTROL_HELP \
	"take commands such as enable, disable and stop from a FIFO, or with fd: from a descriptor"
