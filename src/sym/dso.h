/*
 * The things that code lives in: ELF files, the vDSO, the kernel, and a process's JIT code. A frame is
 * (dso, offset). A file has one dso however many processes map it and under whatever paths.
 *
 * Threads. dso_name() may be slow (debug files, debuginfod, the cache); one thread at a time may call it for
 * a table. Everything else may be called from any thread, and never waits for dso_name().
 *
 * Lifetime. Each function that returns a dso or a root gives a reference. Keep one for each mapping and for
 * each frame that is still to be named: the last release closes the file and frees all that was read from it.
 * Release them all before dsos_free().
 */
#pragma once

#include <sys/types.h>

#include "sym/elf_file.h"
#include "sym/place.h"

#define VDSO_OBJECT "[vdso]"

struct dsos;
struct dso;
struct root;

/* Zero means the default. The strings are borrowed. */
struct dsos_options {
	const char *symfs;    /* --symfs: dsos_find() and the search for debug files look under this folder */
	const char *kallsyms; /* --kallsyms: in place of the running kernel's; names `object_offset`s too */
	const char *vmlinux;  /* the kernel's file, in place of a search for it */
	bool fill_cache;   /* naming copies what will be out of reach later to the build-id cache (no -N) */
	bool recorded;	   /* the mappings come from a perf.data; see sym/recorded.h */
	size_t open_limit; /* files kept open; the default is a quarter of the descriptor limit */
};

struct dsos *dsos_new(const struct dsos_options *options);
void dsos_free(struct dsos *dsos);
DEFINE_AUTO(struct dsos, dsos_free)

/*
 * A process's view of the file system, held so that its files can be opened after it has gone. Processes
 * with one root share it. Take it when a process is first seen or execs; where that gives NULL (it has
 * gone, or is not ours to see), keep its parent's. A root pins its mounts, so release it with the process.
 */
struct root *dsos_root(struct dsos *dsos, pid_t pid);
/* Both accept NULL. */
struct root *root_hold(struct root *root);
void root_release(struct root *root);

/* An executable mapping, as an MMAP2 record or a line of /proc/PID/maps gives it. */
struct dso_mapping {
	pid_t pid;	   /* as our /proc knows it; its main thread may have exited */
	struct root *root; /* or NULL */
	u64 start, end;
	const char *path;	  /* may end in " (deleted)" */
	struct build_id build_id; /* or else the next three */
	dev_t device;		  /* makedev(major, minor) */
	u64 inode;
	u64 generation; /* the inode's; 0 if unknown */
	u64 time;	/* when it was mapped (CLOCK_MONOTONIC); 0 if read from /proc just now */
};

/* A 32-bit process has another vDSO than ours, and only it has one in the first 4 GiB. */
static inline bool dso_vdso_is_native(const struct dso_mapping *vdso)
{
	return vdso->start > UINT32_MAX;
}

enum dso_kind {
	DSO_FILE, /* also the vDSO */
	DSO_KERNEL,
	DSO_JIT,
};

/* Whether a mapping holds generated code (anonymous memory, a memfd), and whether it announces a jitdump. */
bool dso_path_is_anonymous(const char *path);
bool dso_path_is_jitdump(const char *path);

/*
 * Opens a mapping's file, or "[vdso]": call it at the first sample or miss there. A file that cannot be
 * reached, or is no longer the one mapped, gives a dso without contents, whose code stays unnamed.
 */
struct dso *dsos_open(struct dsos *dsos, const struct dso_mapping *mapping);
/*
 * An open file keeps its mount busy, so it should be one that a living process maps. This is the process that
 * it was taken from, or 0 if it needs none.
 */
pid_t dso_supplier(const struct dso *dso);
/* For when that has gone: changes to the file of another process's mapping of the same dso. */
void dso_resupply(struct dso *dso, const struct dso_mapping *mapping);
/*
 * For readers of recordings: the file with this id, under symfs, at `path`, in the build-id cache or from
 * debuginfod. With no id (size 0), whatever is at `path`. Opens nothing until it is used.
 */
struct dso *dsos_find(struct dsos *dsos, const char *path, const struct build_id *id);
/* The kernel with its modules and BPF programs; see sym/kernel.h. Reads nothing until it is used. */
struct dso *dsos_kernel(struct dsos *dsos);
/*
 * A new dso for one process's JIT code, named from its perf map and jitdump. Make it at the process's first
 * anonymous executable mapping that is sampled, while it lives if possible. `mapping` gives pid, root and
 * time; and as `start`, an address that tells this run of the process from others.
 */
struct dso *dsos_new_jit(struct dsos *dsos, const struct dso_mapping *mapping);
/* For a JIT dso: opens and holds the jitdump that `mapping` announces. */
void dso_add_jitdump(struct dso *dso, const struct dso_mapping *mapping);
/* As dso_keep(), for a perf map or jitdump that will be out of reach later. Call it as late as you can. */
void dso_keep_jit(struct dso *dso);
/* The jitdump that `mapping` announces, or -1. Sets *is_here if that path leads to it for us too. */
int dsos_open_jitdump(struct dsos *dsos, const struct dso_mapping *mapping, bool *is_here);
/* How to make this process's runtime name its code, as a constant sentence. For when places stay unnamed. */
const char *dso_jit_advice(const struct dso *dso);

struct dso *dso_hold(struct dso *dso);
void dso_release(struct dso *dso);
DEFINE_AUTO(struct dso, dso_release)
/* Whether it has another reference than the caller's. */
bool dso_is_shared(const struct dso *dso);

enum dso_kind dso_kind(const struct dso *dso);
/* Counts from 1 and is never used again in this table, so it can key a cache of unwind rules. */
u32 dso_number(const struct dso *dso);
/* The first path it was seen under, without " (deleted)"; or the `object` of sym/place.h. */
const char *dso_path(const struct dso *dso);
const struct build_id *dso_id(const struct dso *dso);
/* Tells apart files that share an id but not their names; see elf_file_variant(). */
u32 dso_variant(const struct dso *dso);
/* A reference to the open file, which is opened again if the limit had closed it. NULL if there is none. */
struct elf_file *dso_elf(struct dso *dso);

/*
 * Answers `count` places, in any order, in one pass over the symbols: so ask in batches, and remember the
 * answers. Only those for DSO_JIT can improve: a runtime may write its names late, so ask again at the end.
 */
void dso_name(struct dso *dso, struct place *places, size_t count, struct intern *strings);
/* In place of dso_name(), for a file that will be named later: with `fill_cache`, copies it to the cache. */
void dso_keep(struct dso *dso);
