/*
 * The layout of perf.data, for readers and writers. Numbers are in the byte order of the machine that wrote
 * them.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/util.h"

/* "PERFILE2", when written by a little-endian machine. */
#define PERFDATA_MAGIC 0x32454c4946524550ULL
/* The directory form: this file has the header and the first records, and "data.N" have the rest. */
#define PERFDATA_DIRECTORY_FILE "data"

enum {
	PERFDATA_FEATURE_BITS = 256,
	PERFDATA_BUILD_ID_ROOM = 20,
	PERFDATA_STRING_ALIGNMENT = 64,
};

struct perfdata_section {
	u64 offset, size;
};

/* The pipe form is this, then records. Its attrs and features come as records too. */
struct perfdata_pipe_header {
	u64 magic;
	u64 size;
};

/* The file form. After the data comes a perfdata_section for each feature whose bit is set. */
struct perfdata_file_header {
	u64 magic;
	u64 size;
	u64 attr_size; /* of each item in `attrs`: a perf_event_attr, then a perfdata_section that holds its
			  ids */
	struct perfdata_section attrs;
	struct perfdata_section data; /* its size is 0 until the recording has ended */
	struct perfdata_section event_types;
	u64 features[PERFDATA_FEATURE_BITS / 64];
};

/* A string is a u32 size, then that many bytes, padded with NULs. A list is a u32 count, then the items. */
enum perfdata_feature {
	FEATURE_TRACING_DATA = 1, /* see store/tracing.c */
	FEATURE_BUILD_ID,	  /* a run of perfdata_build_id_record */
	FEATURE_HOSTNAME,	  /* this and the next three: a string */
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,	    /* u32 available, u32 online */
	FEATURE_CPUDESC,    /* string */
	FEATURE_CPUID,	    /* string */
	FEATURE_TOTAL_MEM,  /* u64 kB */
	FEATURE_CMDLINE,    /* list of strings */
	FEATURE_EVENT_DESC, /* u32 count, u32 attr size; then for each: attr, u32 id count, name, u64 ids */
	FEATURE_CPU_TOPOLOGY,
	FEATURE_NUMA_TOPOLOGY,
	FEATURE_BRANCH_STACK, /* empty */
	FEATURE_PMU_MAPPINGS, /* list of: u32 type, name */
	FEATURE_GROUP_DESC,   /* list of: name, u32 index of the leader, u32 size */
	FEATURE_AUXTRACE,
	FEATURE_STAT, /* empty */
	FEATURE_CACHE,
	FEATURE_SAMPLE_TIME, /* u64 first, u64 last */
	FEATURE_MEM_TOPOLOGY,
	FEATURE_CLOCKID,    /* u64 resolution in ns */
	FEATURE_DIR_FORMAT, /* u64 version */
	FEATURE_BPF_PROG_INFO,
	FEATURE_BPF_BTF,
	FEATURE_COMPRESSED, /* u32 each: version, type (1 is zstd), level, ratio, the most that a record
			       inflates to */
	FEATURE_CPU_PMU_CAPS,
	FEATURE_CLOCK_DATA, /* u32 version, u32 clock id, u64 ns since 1970, u64 that clock at that time */
	FEATURE_HYBRID_TOPOLOGY,
	FEATURE_PMU_CAPS,
};

/* The name in FEATURE_GROUP_DESC of a group that has none. */
#define PERFDATA_UNNAMED_GROUP "{anon_group}"

/* The records that perf adds to the kernel's. None has a sample_id. */
enum perfdata_record_type {
	PERFDATA_FIRST_TYPE = 64,
	PERFDATA_ATTR = PERFDATA_FIRST_TYPE, /* an attr, then u64 ids */
	PERFDATA_EVENT_TYPE,
	PERFDATA_TRACING_DATA,	 /* u32 size of a payload, which follows the record */
	PERFDATA_BUILD_ID,	 /* perfdata_build_id_record */
	PERFDATA_FINISHED_ROUND, /* no later record is older than any before the previous one of these */
	PERFDATA_ID_INDEX,
	PERFDATA_AUXTRACE_INFO, /* u32 kind of trace */
	PERFDATA_AUXTRACE,	/* u64 size of a payload, which follows the record */
	PERFDATA_AUXTRACE_ERROR,
	PERFDATA_THREAD_MAP,
	PERFDATA_CPU_MAP,
	PERFDATA_STAT_CONFIG,
	PERFDATA_STAT,
	PERFDATA_STAT_ROUND,
	PERFDATA_EVENT_UPDATE, /* u64 perfdata_update, u64 id, the value */
	PERFDATA_TIME_CONV,
	PERFDATA_FEATURE,    /* u64 perfdata_feature, then as in a file */
	PERFDATA_COMPRESSED, /* the next bytes of one zstd stream of records */
	PERFDATA_FINISHED_INIT,
	PERFDATA_COMPRESSED2, /* u64 size, as many such bytes, padding */
	PERFDATA_BPF_METADATA,
	PERFDATA_TYPE_END
};

enum perfdata_update {
	UPDATE_UNIT,
	UPDATE_SCALE,
	UPDATE_NAME,
	UPDATE_CPUS,
};

/* In a record's `misc`. */
enum {
	PERFDATA_MISC_BUILD_ID_SIZE = 1 << 15,	  /* BUILD_ID: `size` is set */
	PERFDATA_MISC_LOST_SAMPLES_BPF = 1 << 15, /* LOST_SAMPLES: a filter dropped them on purpose */
};

struct perfdata_build_id_record {
	struct perf_event_header header; /* `misc` has the file's cpumode */
	s32 pid;			 /* -1 for the host */
	u8 id[PERFDATA_BUILD_ID_ROOM];
	u8 size;
	u8 reserved[3];
	char path[];
};
