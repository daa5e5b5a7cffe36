/*
 * A profile: (stack, labels, event) -> a sample count and a period. Live runs and files fill it alike.
 *
 * Strings, files, functions, frames, stacks and label sets are each kept once and known by a u32 that
 * indexes their array. Number 0 of each exists from the start and means "none": the empty string, the empty
 * stack and so on. Adding moves the arrays, so keep numbers, not pointers. For one thread at a time.
 *
 *	u32 file = profile_file(profile, &(struct profile_file){ .path = profile_string(profile, path) });
 *	u32 frames[] = { profile_frame(profile, file, offset, 0), ... };
 *	profile_add(profile, profile_stack(profile, frames, depth), profile_labels(profile, labels, count),
 *		    event, 1, period);
 */
#pragma once

#include <linux/perf_event.h>

#include "base/intern.h"
#include "base/strbuf.h"
#include "model/id_table.h"

enum cpumode {
	CPUMODE_USER,
	CPUMODE_KERNEL,
	CPUMODE_HYPERVISOR,
	CPUMODE_GUEST_USER,
	CPUMODE_GUEST_KERNEL,
	CPUMODE_COUNT
};

/* What holds code. File 0 is unknown user memory; an empty path with another cpumode is its like. */
struct profile_file {
	u32 path; /* string: a path, or perf's name, such as "[kernel.kallsyms]", "[vdso]", "[JIT] tid 7" */
	u32 build_id; /* string, in hex */
	u32 cpumode;  /* of every frame in it */
	u32 identity; /* any number that tells apart files with one path and no build-id; not stored */
};

struct profile_function {
	u32 name;	 /* string, demangled. 0 for unnamed code, of which only `start` is known. */
	u32 system_name; /* string, as in the symbol table; 0 means the same as `name` */
	u64 start;	 /* in the terms of a frame's offset; 0 if unknown */
};

/* A place in the source. */
struct profile_line {
	u32 function;
	u32 source; /* string: the path */
	u32 number;
};

struct profile_frame {
	/*
	 * In the file; the address itself for the kernel, JIT code and unknown memory. A caller's is its
	 * return address less one, so that it lies in the call.
	 */
	u64 offset;
	u32 file;
	u32 generation; /* tells apart code that took the same place in turn (JIT, BPF); not stored */
	u32 function;	/* 0 until it is named: set it to what profile_function() returns */
	u32 first_line; /* see profile_set_lines() */
	u32 line_count;
};

/* Stacks share their outer frames: each is a leaf on top of a shorter stack, whose number is lower. */
struct profile_stack {
	u32 frame;
	u32 callers;
};

/* A label's key is any string's number. These strings always have these numbers. */
enum label_key {
	LABEL_COMM = 1,	  /* text */
	LABEL_PID,	  /* the process */
	LABEL_TID,	  /* the thread */
	LABEL_CPU,	  /* with --sample-cpu */
	LABEL_CGROUP,	  /* text: the path */
	LABEL_CONTAINER,  /* text: its name; absent outside a container */
	LABEL_STATE,	  /* text, off the CPU: "sleep", "disk", "run queue" or "throttled" */
	LABEL_UNFINISHED, /* text: why the stack stops short of the entry point; absent from a whole stack */
	LABEL_KEY_END
};

struct label {
	u32 key;
	u32 unit;  /* string. 0 for text. */
	u64 value; /* a number, or for text a string */
};

struct profile_row {
	u32 stack;
	u32 labels;
	u32 event;
	u64 samples;
	u64 period;
};

enum branch_flag {
	BRANCH_MISPREDICTED = 1,
	BRANCH_PREDICTED = 2, /* with neither, the CPU did not say */
	BRANCH_IN_TRANSACTION = 4,
	BRANCH_ABORTED = 8,
};

/* A taken branch from the branch stacks of an event's samples; see model/branches.h. It is in no total. */
struct profile_branch {
	u32 start;    /* frame: where the branch before it went; 0 if that is unknown */
	u32 from, to; /* frames, at the instructions themselves */
	u32 labels, event;
	u16 cycles; /* since the branch before it; 0 if unknown */
	u16 flags;
	u64 count;
};

enum loss_reason {
	LOSS_RING_FULL,	 /* a ring buffer had no room */
	LOSS_TABLE_FULL, /* a table in the kernel had no room */
	LOSS_THROTTLED,	 /* the kernel held the event back; an estimate */
	LOSS_DROPPED,	 /* by the PMU or its driver */
	LOSS_SKIPPED,	 /* due, but skipped by the kernel without trace; an estimate */
	LOSS_UNENDED,	 /* the periods that tasks had begun when they ended; an estimate */
	LOSS_OTHER,
	LOSS_REASON_COUNT
};

struct loss_kind {
	const char *name;   /* in files, and after a count in messages */
	const char *remedy; /* or NULL */
	bool estimated;
};

extern const struct loss_kind loss_kinds[LOSS_REASON_COUNT];

#define NANOSECONDS "nanoseconds" /* the unit of an event that is a time */
#define OFF_CPU_EVENT "offcpu-time"

struct profile_event {
	u32 name;		     /* string */
	u32 unit;		     /* string, of the period: "nanoseconds", "count", "bytes" */
	u32 leader;		     /* of its group, as an index; its own if it is in none */
	struct perf_event_attr attr; /* `size` is 0 if unknown */
	bool uncounted;		     /* from a file that has a period but no number of samples */
	u32 group_name;		     /* string, of a leader */
	u32 field_labels;      /* string: the keys of those that are its tracepoint's fields, with commas */
	bool fields_on_demand; /* read from a stream for a report, not chosen by `record --key` */
	bool has_stacks;       /* recorded with -g */

	/* The books. Whoever records sets these two... */
	u64 due; /* the event's count over its period; 0 if not measured */
	u64 lost[LOSS_REASON_COUNT];
	u64 left_out; /* in a part of a recording, the other samples: those two are still of the whole */
	/* ...and profile_add() keeps these. A filter leaves them, so that shares stay shares of the whole. */
	u64 samples;
	u64 period;
	u64 unfinished; /* samples with LABEL_UNFINISHED */
};

/* A line of `report --header`, such as "hostname" or "cmdline". */
struct profile_fact {
	u32 name; /* strings */
	u32 value;
};

struct profile {
	struct intern strings;
	struct intern label_sets;
	VEC(struct profile_file) files;
	VEC(struct profile_function) functions;
	VEC(struct profile_line) lines;
	VEC(struct profile_frame) frames;
	VEC(struct profile_stack) stacks;
	VEC(struct profile_row) rows;	  /* from 0, in the order of their first sample */
	VEC(struct profile_event) events; /* from 0 */
	VEC(struct profile_branch) branches;
	VEC(struct profile_fact) header;
	u32 main_file;	/* the launched command's binary, or 0 */
	u64 start_time; /* ns since 1970, or 0 */
	u64 duration;	/* ns, or 0 */
	bool foreign;	/* from another profiler, which does not say what it lost */

	struct id_table file_ids, function_ids, frame_ids, stack_ids, row_ids, branch_ids;
	/* With its callers, outermost first: the next one probably starts the same way. */
	VEC(u32) last_stack;
	bool stacks_unordered;
};

ALLOCATES struct profile *profile_new(void);
void profile_free(struct profile *profile);
DEFINE_AUTO(struct profile, profile_free)
/* Frees the indexes that only adding needs. Adding more rebuilds them. */
void profile_shrink(struct profile *profile);

/* Each of these finds or adds, and gives the number. */
u32 profile_string(struct profile *profile, const char *text);
u32 profile_file(struct profile *profile, const struct profile_file *file);
/* Either name may be NULL. */
u32 profile_function(struct profile *profile, const char *name, const char *system_name, u64 start);
/* New frames are appended, so whoever names them need only remember how far it has got. */
u32 profile_frame(struct profile *profile, u32 file, u64 offset, u32 generation);
/* `frames` starts with the leaf. */
u32 profile_stack(struct profile *profile, const u32 *frames, size_t depth);
u32 profile_stack_push(struct profile *profile, u32 callers, u32 frame);
/* Sorts `labels` in place. */
u32 profile_labels(struct profile *profile, struct label *labels, size_t count);

/* Always adds one, and gives its index. `attr` may be NULL. Clocks get the unit "nanoseconds". */
u32 profile_add_event(struct profile *profile, const char *name, const struct perf_event_attr *attr);
/* Adds to the row, and gives its index. */
u32 profile_add(struct profile *profile, u32 stack, u32 labels, u32 event, u64 samples, u64 period);
/* The innermost inlined function comes first, and the frame's own function last. */
void profile_set_lines(struct profile *profile, u32 frame, const struct profile_line *lines, size_t count);
/* Replaces any earlier value. */
void profile_set_fact(struct profile *profile, const char *name, const char *value);

/* Stays in place until profile_free(). */
static inline const char *profile_text(const struct profile *profile, u32 string)
{
	return intern_text(&profile->strings, string);
}

static inline struct label label_text(struct profile *profile, u32 key, const char *text)
{
	return (struct label){ .key = key, .value = profile_string(profile, text) };
}

/* As in pprof, a number with no better unit has its key as unit. */
static inline struct label label_number(u32 key, u64 value)
{
	return (struct label){ .key = key, .unit = key, .value = value };
}

/* The labels of a set, in order of key. */
const struct label *profile_label_set(const struct profile *profile, u32 labels, size_t *count);
/* NULL if the set lacks it. */
const struct label *profile_label(const struct profile *profile, u32 labels, u32 key);
/* Whether any set has it. `key` may be what intern_find() gives for an unknown string. */
bool profile_has_label(const struct profile *profile, u32 key);
/* "" if the set lacks it, or if it is a number. */
const char *profile_label_text(const struct profile *profile, u32 labels, u32 key);

/* `at` is `stack`, then each shorter one: stacks.items[at].frame goes from the leaf outwards. */
#define profile_for_each_caller(at, profile, stack) \
	for (u32 at = (stack); at; at = (profile)->stacks.items[at].callers)

static inline const char *profile_file_path(const struct profile *profile, u32 file)
{
	return profile_text(profile, profile->files.items[file].path);
}

static inline bool profile_file_is_kernel(const struct profile *profile, u32 file)
{
	u32 cpumode = profile->files.items[file].cpumode;

	return cpumode == CPUMODE_KERNEL || cpumode == CPUMODE_GUEST_KERNEL;
}

/* As perf's "Shared Object" column has it: the last part of the path, or "[unknown]". */
const char *profile_file_name(const struct profile *profile, u32 file);
/*
 * Appends, unescaped, the name of the frame's function where no column names its file. Unnamed code is
 * "libc.so.6+0x2a1c0", with its function's start if known; unnamed JIT code is its file's name alone.
 */
void profile_frame_name(const struct profile *profile, u32 frame, struct strbuf *out);
/* Whether the file stands for generated code, whose addresses mean nothing without a name. */
bool profile_file_is_jit(const struct profile *profile, u32 file);
/* Whether -e NAME means it. "cycles" also means "cycles:P" and "cycles/TERMS/", unless an event is "cycles".
 */
bool profile_event_answers_to(const struct profile *profile, u32 event, const char *name);
bool profile_has_event(const struct profile *profile, const char *name);
u64 profile_event_lost(const struct profile_event *event);
/* The samples of the whole recording, taken or lost. */
u64 profile_event_whole(const struct profile_event *event);
/* The first that has rows, or 0. */
u32 profile_first_event(const struct profile *profile);
/* The samples of the whole recording that filters have kept out of the event's rows, now or before. */
u64 profile_left_out(const struct profile *profile, u32 event);
