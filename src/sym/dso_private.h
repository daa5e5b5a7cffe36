/* The insides of a dso and its table, for sym/ alone. */
#pragma once

#include "sym/inquiry.h"
#include "sym/cache.h"
#include "sym/kernel.h"
#include "sym/debug_file.h"
#include "sym/debuginfod.h"
#include "sym/growth.h"
#include "sym/recorded_private.h"
#include "sym/root.h"

struct dsos {
	struct dsos_options options;
	struct roots roots;
	struct recorded recorded;
	struct growth_watcher watcher;
	int symfs_fd; /* "/" without the option */

	/* The naming thread's. */
	struct cache cache;
	struct debuginfod servers;

	pthread_mutex_t lock; /* over what follows; never held while a file is read */
	struct map by_key;
	struct map by_alias; /* the files held open, by what mappings have said of them */
	VEC(struct dso *) open;
	u64 uses; /* a clock for `last_use` */
	u32 last_number;
};

struct dso {
	struct dsos *dsos;
	enum dso_kind kind;
	u32 number;
	char *path;
	struct build_id id;
	u32 variant; /* 0 accepts any */
	u64 key;     /* 0 if it is in no table */
	int references;
	struct kernel *kernel;
	struct jit *jit;

	/* Under the table's lock. */
	struct elf_file *file;
	struct root *root; /* where it was found, until a copy within our own reach replaces it */
	pid_t supplier;	   /* through which it was found there; also read without the lock */
	u64 aliases[2];	   /* from a mapping without a build-id, and from one with */
	u64 last_use;
	bool is_deleted; /* as far as has been noticed */
	bool is_lost;	 /* looking for it again is of no use */

	/* The naming thread's. */
	bool asked_for_executable, asked_for_debug_file; /* debuginfod, in vain */
	bool is_too_costly;				 /* naming it has run out of effort once */
};

/* In dso.c. A reference to the dso with this key, which is made if need be; key 0 always makes one. */
struct dso *dsos_get(struct dsos *dsos, u64 key, enum dso_kind kind, const char *path,
		     const struct build_id *id, u32 variant);

/* Says that its tables have run out of effort, and what comes of that. */
void dso_note_effort(const struct dso *dso, const char *outcome);

/* In dso_file.c. Both are borrowed and may be NULL. */
void dso_set_file(struct dso *dso, struct elf_file *file, struct root *root);
/* Call it with the table's lock held. The caller releases the file, after unlocking. */
struct elf_file *dso_take_file(struct dso *dso);
/* A reference to `dso->root`. */
struct root *dso_root(struct dso *dso);
/* dsos_open() for a mapping that this machine has, or had. */
struct dso *dsos_open_here(struct dsos *dsos, const struct dso_mapping *mapping);
/* As dso_elf(); else the open file of another dso with its build-id, or one from debuginfod. */
struct elf_file *dso_fetch_elf(struct dso *dso);

/* In dso_debug.c. A file that holds `section`, from this machine or else from debuginfod; or NULL. */
struct elf_file *dso_debug_file(struct dso *dso, const struct elf_file *file, const char *section);
/* The same in steps. */
struct debug_search dso_debug_search(const struct dso *dso, const struct elf_file *file, const char *section);
struct elf_file *dso_local_debug_file(struct dso *dso, const struct debug_search *search);
struct elf_file *dso_remote_debug_file(struct dso *dso, const struct debug_search *search);
/* The file of the kernel whose id `dso` has, if it holds `section`; or NULL. */
struct elf_file *dso_vmlinux(struct dso *dso, const char *section);

/* In dso_keep.c. For a file that was found under a process's root. */
void dso_keep_within_reach(struct dso *dso, const struct elf_file *file);

/* One for each kind. */
void file_name(struct dso *dso, struct place *places, size_t count, struct intern *strings,
	       struct effort *effort);
void kernel_name(struct dso *dso, struct inquiry *inquiry);
void jit_name(struct dso *dso, struct inquiry *inquiry);
struct kernel *kernel_new(const char *kallsyms_path);
void kernel_free(struct kernel *kernel);
void jit_free(struct jit *jit);
