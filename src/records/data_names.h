/* Says what lies at the addresses that samples read and write: a file's variable, the heap, a stack. */
#pragma once

#include "base/strbuf.h"
#include "records/machine.h"

struct data_names;

/* `machine` is borrowed. It knows only of code, so this follows the other mappings. */
struct data_names *data_names_new(struct machine *machine);
void data_names_free(struct data_names *names);

/* Takes what machine_follow() takes, with the time that it was given. */
void data_names_follow(struct data_names *names, const struct record *record, u64 time);

struct data_place {
	const char *variable; /* or NULL */
	u64 offset;	      /* from its start */
	const char *path;     /* holds until the next call */
	bool is_code;
};

/* For an address in user space. */
struct data_place data_names_locate(struct data_names *names, s32 pid, u64 time, u64 address);
/* Appends "[.] counter+0x8", or the address. Returns its object, as "[heap]", until the next call. */
const char *data_names_find(struct data_names *names, s32 pid, u64 time, u64 address, struct strbuf *symbol);
