/* Code that the kernel generates, BPF programs above all, and when it came and went. Any thread may call. */
#pragma once

#include <pthread.h>

#include "sym/inquiry.h"
#include "sym/cache.h"
#include "sym/kernel.h"

/* Initialise `lock`; the rest starts as zero. */
struct code_log {
	pthread_mutex_t lock;
	struct map by_address; /* each to a list, oldest first */
	struct map programs;   /* the ids of those that were read, and are not known to have gone */
};

void code_log_add(struct code_log *log, u64 address, u32 size, const char *name, u64 time);
void code_log_remove(struct code_log *log, u64 address, u64 time);
void code_log_add_program(struct code_log *log, u32 program_id);
/* Catches up with the programs that are loaded now. False if we may not list them. */
bool code_log_list_programs(struct code_log *log);
void code_log_list_present(struct code_log *log, kernel_code_sink *sink, void *context);
bool code_log_is_named(struct code_log *log, u64 start, const char *name);
void code_log_forget_before(struct code_log *log, u64 time);
/* Drops what it names from the inquiry. `cache` may be NULL. */
void code_log_name(struct code_log *log, struct inquiry *inquiry, struct cache *cache);
void code_log_free(struct code_log *log);
