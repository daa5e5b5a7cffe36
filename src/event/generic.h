/* The events that have the same name on every machine: hardware, cache, software and tally's own. */
#pragma once

#include "event/event.h"

struct generic_event {
	const char *name;
	const char *other_name; /* or NULL */
	u32 type;
	u64 config;
	const char *constant; /* the kernel's name for `config` */
	enum event_tool tool; /* if set, the three above mean nothing */
};

/* All but the cache events. Ends with a NULL name. */
extern const struct generic_event generic_events[];

/* For a cache event, `out` gets only a type and a config. */
bool generic_find(const char *name, struct generic_event *out);
/* A hardware or cache event, which only a core PMU counts. */
bool generic_is_hardware(const struct generic_event *event);
/* Reads a raw event: r1a8 or r0x1a8. */
bool generic_parse_raw(const char *name, u64 *config);
/* Appends the usual name of each cache event. */
void generic_cache_names(strvec *out);
/* Appends the kernel's constants for the config of a generic event, or nothing if it is none. */
void generic_describe_config(u32 type, u64 config, struct strbuf *out);
