/* The fields of `script`, and which of them -F chooses for each kind of event. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

enum script_field {
	FIELD_COMM = 1 << 0,
	FIELD_TID = 1 << 1,
	FIELD_PID = 1 << 2,
	FIELD_TIME = 1 << 3,
	FIELD_CPU = 1 << 4,
	FIELD_EVENT = 1 << 5,
	FIELD_PERIOD = 1 << 6,
	FIELD_IP = 1 << 7,
	FIELD_SYM = 1 << 8,
	FIELD_SYMOFF = 1 << 9,
	FIELD_DSO = 1 << 10,
	FIELD_ADDR = 1 << 11,
	FIELD_TRACE = 1 << 12,
	FIELD_CGROUP = 1 << 13,
	FIELD_SRCLINE = 1 << 14,
	FIELD_WEIGHT = 1 << 15,
	FIELD_BRSTACK = 1 << 16,
	FIELD_BRSTACKSYM = 1 << 17,
	FIELD_DATA_SRC = 1 << 18,
	FIELD_JOINED = 1 << 19, /* no field: a name follows what is before it without a space */
};

#define FIELDS_OF_BRANCHES (FIELD_BRSTACK | FIELD_BRSTACKSYM)
#define FIELDS_OF_A_FRAME (FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO)

struct field_choice {
	bool replaces_default;
	u32 added, removed;
};

/* All zero is the default. */
struct script_fields {
	struct field_choice by_type[PERF_TYPE_MAX + 1]; /* the last is for all other PMUs */
};

/* Takes one -F: "[TYPE:]FIELD,...", or the same with + or - before each field. */
MUST_CHECK struct error *script_fields_parse(struct script_fields *fields, const char *text);
/* Those that are to be printed for an event of this type, of the ones that it `has`. */
u32 script_fields_of(const struct script_fields *fields, u32 type, u32 has, bool has_chain);
/* The fields that samples with this attr have. */
u32 script_fields_sampled(const struct perf_event_attr *attr);
/* Those that were asked for by name, for any type. */
u32 script_fields_named(const struct script_fields *fields);
/* Says how to record the first of the `missing` fields, if there is one. */
MUST_CHECK struct error *script_fields_refuse(u32 missing, bool is_stream);
