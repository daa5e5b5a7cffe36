/* What a batch holds, for the code that fills it and the code that names it. */
#pragma once

#include "records/batch.h"

/* A dso during a time in which its offsets keep their meaning. */
struct batch_code {
	u32 dso_number, generation; /* the key */
	struct dso *dso;	    /* NULL for unknown memory */
	enum cpumode mode;
	s32 pid; /* for JIT code */
	bool main;
};

struct batch_frame {
	u64 offset;
	u32 code;
};

struct batch_further_label {
	u32 key, is_number;
	u64 value;
};

/* A set of labels. Texts are in `strings`; 0 is none. */
struct batch_labels {
	u64 cgroup;
	s32 pid, tid, cpu;
	u32 unfinished;
	char comm[COMM_SIZE];
	struct batch_further_label further[];
};

struct batch_row {
	u32 stack, labels; /* the key */
	u64 first_time, last_time;
};

struct batch_count {
	u32 row, event; /* the key */
	u64 samples, period;
};

/* Its frames and labels are the batch's. Its start is 0 if unknown, else 1 more than the frame's number. */
struct batch_branch {
	struct profile_branch taken;
	u64 first_time, last_time;
};

struct batch_cgroup {
	u64 id; /* the key */
	u64 time;
	u32 path, container; /* in `strings`, once the batch is sealed */
};

struct batch_books {
	u64 lost[LOSS_REASON_COUNT];
	u64 skipped_samples, skipped_period;
	u64 count, counters, inherited;
};

struct batch {
	struct intern strings;
	struct intern stacks; /* numbers of frames, the leaf first */
	struct intern label_sets;
	VEC(struct batch_code) codes;
	VEC(struct batch_frame) frames;
	VEC(u64) first_times; /* by frame, in a batch that has no rows but is filled by batch_frames() */
	VEC(struct batch_row) rows;
	VEC(struct batch_count) counts;
	VEC(struct batch_branch) branches;
	VEC(struct batch_cgroup) cgroups;
	VEC(struct batch_books) books; /* by event */
	u64 earliest_to_come;	       /* no later batch has a sample from before this time */
	struct backlog *backlog;       /* that has admitted it, or NULL */
	size_t backlog_bytes;

	u32 unknown_codes[CPUMODE_COUNT]; /* plus 1; chains of frame pointers are full of these */
	struct id_table code_ids, frame_ids, row_ids, count_ids, branch_ids, cgroup_ids;
	VEC(u32) stack;	      /* the one being built */
	struct strbuf labels; /* likewise */
};

/* The batch's entry for a cgroup that its labels hold. */
struct batch_cgroup *batch_cgroup(struct batch *batch, u64 id);

/* The number of a sample's labels. */
u32 batch_label_set(struct batch *batch, struct machine *machine, const struct batch_sample *sample,
		    const char *unfinished);

/* Gives frames for addresses in one sample's process or in the kernel, which come without a mode. */
struct batch_locator {
	struct batch *batch;
	const struct machine *machine;
	struct process *process;
	u64 time;
	u64 start, size, shift; /* the addresses of `code`, and what turns them into offsets */
	u32 code;
};

struct batch_locator batch_locator(struct batch *batch, const struct machine *machine,
				   const struct batch_sample *sample);
u32 batch_locate(struct batch_locator *locator, u64 address);

static inline bool batch_code_is_jit(const struct batch_code *code)
{
	return code->dso && dso_kind(code->dso) == DSO_JIT;
}
