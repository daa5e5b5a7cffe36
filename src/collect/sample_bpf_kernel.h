/* The sampling programs, loaded, with the maps that they share with us mapped into memory. */
#pragma once

#include "collect/sampler.h"

#include "bpf/sample.h"

#include "bpf/hit.h"

enum {
	CHOSEN_CGROUP_LIMIT = 1 << 14
};

struct sample_bpf;

#define SHARED(type)          \
	struct {              \
		type *items;  \
		size_t count; \
	}

/* Set the first two, and leave the rest zero. */
struct sample_kernel {
	void (*take)(void *context, const void *message, size_t size);
	void *context;

	struct sample_bpf *skeleton;
	struct sample_settings settings;
	SHARED(struct sample_cpu) cpus;
	SHARED(struct sample_books) books;
	SHARED(struct sample_row) rows; /* both tables */
	SHARED(struct directory_slot) directory;
	SHARED(struct cached_mapping) mappings;
	SHARED(struct entry_block) entries;
	SHARED(struct rule_tables) rule_tables; /* one, if stacks are taken */
	SHARED(struct hit_plan) hit_plans;
	SHARED(struct hit_test) hit_tests;
	VEC(u64) cgroups; /* those that are chosen */
	struct ring_buffer *ring;
	int ring_fd;	  /* readable when messages should be taken soon */
	s64 left_to_read; /* bytes, in this call of sample_kernel_read_ring() */
};

/* `kernel` must be closed even after a failure. `hit_tests` is for --key's filters. */
MUST_CHECK struct error *sample_kernel_load(struct sample_kernel *kernel, const struct sampler_host *host,
					    size_t hit_tests);
void sample_kernel_close(struct sample_kernel *kernel);
/* The one to set on sampled events. */
struct bpf_program *sample_kernel_program(const struct sample_kernel *kernel);

/* Takes at least the messages that were complete at the call, up to the first that was not. */
void sample_kernel_read_ring(struct sample_kernel *kernel);
/* Returns once every program that was running at the call has ended. What we wrote before, later ones see. */
void sample_kernel_settle(const struct sample_kernel *kernel);
