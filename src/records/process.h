/* One address space and its executable mappings over time. A fork or an exec starts another. */
#pragma once

#include <sys/queue.h>

#include "records/image.h"

#define TIME_NEVER UINT64_MAX

/* It was there from `born` until just before `ended`. */
struct mapping {
	u64 start, end;
	u64 offset; /* of `start`, in the file; `start` itself in generated code */
	u64 born, ended;
	struct image *image;
	struct dso *dso;	  /* behind process_dso() */
	u32 streamed, identified; /* for collect/stream_context.c */
};

struct process {
	s32 pid;
	u64 born, ended;
	u64 generation;		      /* rises with each change of its mappings */
	VEC(struct mapping) mappings; /* as of the latest record: sorted, and none overlaps another */
	VEC(struct mapping) replaced; /* until process_forget() */

	struct dsos *dsos;
	struct root *root;
	bool root_is_due; /* it has exec'd, and `root` is still that from before */
	struct dso *jit;

	/* For records/tasks.c and its table. */
	LIST_HEAD(, task) threads; /* the living */
	struct process *earlier;   /* with the same id */
	bool stale;		   /* it was ended because records were lost, and may well live on */
	u64 next_reread;
	size_t real_mappings; /* how many it had when /proc was last read */
};

/* It starts with the mappings and the root of `parent`, which may be NULL. */
struct process *process_new(struct dsos *dsos, s32 pid, u64 time, const struct process *parent);
void process_free(struct process *process);
/* Takes hold of the root that the running process has now, if it is still there. */
void process_take_root(struct process *process);
/* Does that if `root_is_due`. Accepts NULL. */
void process_settle_root(struct process *process);

/* Adds a mapping in place of whatever it overlaps. */
void process_map(struct process *process, const struct record_mmap *mmap, struct image *image, u64 time);
/* NULL if nothing executable was there. It stays in place until the next mapping is added. */
struct mapping *process_mapping(const struct process *process, u64 address, u64 time);
/* The index in `mappings` of the first that ends after `address`. */
size_t process_first_past(const struct process *process, u64 address);
/* The mapping's file or JIT code, which the first call opens. Borrowed. */
struct dso *process_dso(struct process *process, struct mapping *mapping);
/* Adds to a set of dso_number()s those that it maps and is the dso_supplier() of. */
void process_list_supplied(const struct process *process, struct map *dsos);
/* Becomes the supplier of its dsos that need one and are not in that set, and adds them. */
void process_supply_others(const struct process *process, struct map *supplied);
/* As its record would. It borrows from the mapping. */
struct record_mmap process_describe_mapping(const struct mapping *mapping);
/* Drops the mappings that were replaced before `time`. */
void process_forget(struct process *process, u64 time);

static inline u64 mapping_offset(const struct mapping *mapping, u64 address)
{
	return address - mapping->start + mapping->offset;
}
