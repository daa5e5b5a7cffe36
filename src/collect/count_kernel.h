/* The counting programs as user space drives them: load, give each CPU its events, and drain. */
#pragma once

#include "base/loop.h"
#include "collect/count_layout.h"
#include "collect/event_set.h"

/* Where what the kernel has added up goes. Only `charge` is needed where the programs send no notices. */
struct count_sink {
	/* `owner` is COUNT_OWNER_NONE for what found no room in the table. */
	void (*charge)(void *context, u64 owner, size_t place, const u64 *words);
	/* A cgroup was made or removed, or a thread has ended. */
	void (*notice)(void *context, const struct count_notice *notice);
	/* Owners that are known to have gone by now get their last charge in this drain. */
	void (*begin_drain)(void *context);
	/* Called often while notices keep coming. True asks for more calls. */
	bool (*tend)(void *context);
	void *context;
};

struct count_kernel;

/* Loads and attaches. Nothing is counted until a CPU is started. `layout` and `loop` are borrowed. */
MUST_CHECK struct error *count_kernel_open(const struct count_layout *layout, struct loop *loop,
					   struct count_sink sink, struct count_kernel **out);
void count_kernel_close(struct count_kernel *kernel);

/* Makes the programs read `events` on a stopped CPU. They must stay open until it is stopped again. */
MUST_CHECK struct error *count_kernel_bind(struct count_kernel *kernel, int cpu, size_t place,
					   const struct event_set *events);
MUST_CHECK struct error *count_kernel_start_cpu(struct count_kernel *kernel, int cpu);
/* Keeps what it has counted. */
MUST_CHECK struct error *count_kernel_stop_cpu(struct count_kernel *kernel, int cpu);

void count_kernel_watch_thread(struct count_kernel *kernel, pid_t tid);
/* Watches the thread from its next exec on. */
void count_kernel_watch_from_exec(struct count_kernel *kernel, pid_t tid);

/* Hands the sink all that was counted up to now, after telling it of every cgroup in those charges. */
MUST_CHECK struct error *count_kernel_drain(struct count_kernel *kernel);
/* How many moves of a running task took effect late. */
u64 count_kernel_late_moves(const struct count_kernel *kernel);
