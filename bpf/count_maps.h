/*
 * What the counting programs and collect/ share.
 *
 * Everything counted is a word in a row. A CPU reads all its counters into a row when its owner changes, and
 * adds the difference from the last such reading to the old owner's row in a small cache of its own. The
 * cache spills into one of two shared tables. A flush empties a CPU's cache and moves it to the other table,
 * so once every CPU has been flushed, user space has a table to itself.
 */
#pragma once

enum count_owner_kind {
	COUNT_BY_MACHINE, /* one owner for everything */
	COUNT_BY_CGROUP,  /* the id of the task's own cgroup */
	COUNT_BY_WATCHED, /* one owner for all watched tasks */
	COUNT_BY_THREAD,  /* the thread id, with bits of its start time and stack above it: ids are reused */
};

/* A key is an owner, with the index of the CPU's place above it. */
#define COUNT_PLACE_SHIFT 50
#define COUNT_OWNER_MASK ((1ULL << COUNT_PLACE_SHIFT) - 1)
#define COUNT_OWNER_NONE 0ULL /* not counted; marks a free row */
#define COUNT_OWNER_ALL 1ULL
#define COUNT_OWNER_IDLE COUNT_OWNER_MASK

/* The words of a row. Software events follow with one each, then hardware events with three. */
enum {
	COUNT_WORD_TIME,
	COUNT_WORD_SWITCHES,
	COUNT_WORD_CGROUP_SWITCHES,
	COUNT_WORD_WAITING,
	COUNT_FIXED_WORDS,
};

enum {
	COUNT_MAX_WORDS = 256,
	COUNT_CUTS = 8,
	COUNT_CACHE_BITS = 5,
	COUNT_DELAY_SLOTS = 1 << 17,
	COUNT_TID_LIMIT = 1 << 22, /* the kernel's PID_MAX_LIMIT */
};

/* Each CPU's own rows, which follow its struct count_cpu. */
enum {
	COUNT_ROW_BASE,	  /* the reading when the present owner's stretch began */
	COUNT_ROW_NOW,	  /* the reading being charged */
	COUNT_ROW_EVENTS, /* for each software event, the address of its struct perf_event */
	COUNT_ROW_CUTS,
	COUNT_ROW_UNOWNED = COUNT_ROW_CUTS + COUNT_CUTS, /* takes what is not counted, and is never read */
	COUNT_ROW_CACHE,
	COUNT_ROWS_PER_CPU = COUNT_ROW_CACHE + (1 << COUNT_CACHE_BITS),
};

/* Maps hold only as many words as a run needs. */
struct count_row {
	__u64 key;
	__u32 claimed;	    /* in a shared table, row N has the index of the Nth row that was claimed */
	__u32 has_hardware; /* in a cut, whether the hardware words were read */
	__u64 words[COUNT_MAX_WORDS];
};

/*
 * A cut is a reading taken when the running task changed owner without a switch. It may be taken from another
 * CPU, so it is queued for the task's CPU to apply.
 */
struct count_cpu {
	__u64 owner;
	__u64 task; /* address of the running task */
	__u64 switches;
	__u64 cgroup_switches;
	__u64 waiting;
	__u64 run_delay; /* how much of the running task's is in `waiting` already */
	__u32 cuts_posted, cuts_applied;
	__u32 place;
	__s32 pid;	   /* of the running task, when it arrived */
	__u32 flushed_cpu; /* these two are the arguments of `command` */
	__u8 next_table;
	__u8 command; /* what tally_settle is doing on this CPU */
	__u8 table;
	__u8 may_have_migrated; /* since cpu-migrations was last read */
	__u8 counting;
	__u64 cut_tasks[COUNT_CUTS];
};

/* Fixed at load, so that what a run does not use is pruned. */
struct count_config {
	__u32 owner_kind;
	__u32 cpus; /* possible ones */
	__u32 software_events, hardware_events;
	__u32 migrations_word; /* of a cpu-migrations event, or 0 */
	__u32 row_bytes;
	__u32 table_rows; /* a power of two */
	__u32 hierarchy_id;
	__u32 event_type, task_type; /* for cast_to(), or 0 */
	__u8 cgroup_v1;
	__u8 only_watched;
	__u8 inherit;
	__u8 starts_on_exec;
	__u8 in_pid_namespace; /* else the kernel's ids are tally's */
	__u8 count_waiting;
	__u8 count_cgroup_switches;
	__u8 has_read_value; /* else hardware events come without their times */
	__u8 sums_subtrees;  /* a cgroup's counts are its ancestors' too */
	__u8 padding[3];
};

/* The first argument of tally_control. The second is the CPU, and the third the table to use from now on. */
enum count_command {
	COUNT_NO_COMMAND, /* tally_settle is idle, or at a switch */
	COUNT_CATCH_UP,	  /* the programs' own: the owner has changed, and no switch was seen */
	COUNT_START,	  /* this and the rest flush */
	COUNT_FLUSH,
	COUNT_STOP,
	COUNT_FLUSH_OFFLINE, /* run on another CPU */
};

enum count_notice_kind {
	COUNT_NOTICE_WAKE, /* a table is filling, or a cut is waiting */
	COUNT_NOTICE_MKDIR,
	COUNT_NOTICE_RMDIR,
	COUNT_NOTICE_NAME, /* of a thread that is about to end */
	COUNT_NOTICE_EXIT,
	COUNT_NOTICE_NEW_ID, /* of a thread that execs; `parent` is the owner that it was */
	COUNT_NOTICE_LOST,   /* user space's own: some found no room. `owner` is `first_untold`. */
};

/* Sent only up to the end of the name. */
struct count_notice {
	__u64 kind;
	__u64 owner;
	__u64 parent;
	char name[256];
};
