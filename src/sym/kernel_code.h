/* Code that the kernel generates, BPF programs above all, with when each came and went. Any thread may call.
 */
#pragma once

#include <pthread.h>

#include "sym/inquiry.h"
#include "sym/cache.h"

/* Initialise `lock`; the rest starts as zero. */
struct kernel_code {
	pthread_mutex_t lock;
	struct map by_address; /* each to a list, oldest first */
	struct map programs;   /* the ids of those that were read, and are not known to have gone */
};

void kernel_code_add(struct kernel_code *code, u64 address, u32 size, const char *name, u64 time);
void kernel_code_remove(struct kernel_code *code, u64 address, u64 time);
void kernel_code_add_program(struct kernel_code *code, u32 program_id);
/* Catches up with the programs that are loaded now. False if we may not list them. */
bool kernel_code_list_programs(struct kernel_code *code);
void kernel_code_forget_before(struct kernel_code *code, u64 time);
/* Drops what it names from the inquiry. `cache` may be NULL. */
void kernel_code_name(struct kernel_code *code, struct inquiry *inquiry, struct cache *cache);
void kernel_code_free(struct kernel_code *code);
