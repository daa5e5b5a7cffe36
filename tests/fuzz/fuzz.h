/*
 * The fuzz targets. Each hands one input to a parser and to the code that uses what it parsed. libFuzzer
 * drives them through entry.c, and replay.c runs them on the corpus.
 */
#pragma once

#include <assert.h>

#include "base/error.h"

/* The input is in this file too, in the working folder. That folder is also the root for every search. */
#define FUZZ_FILE "input"

struct fuzz_input {
	const char *bytes; /* with a NUL after them */
	size_t size;
	int fd;		  /* FUZZ_FILE, open for reading */
	bool is_thorough; /* try each of a target's ways, and not just one */
};

struct fuzz_target {
	const char *name; /* also of its folder in corpus/ */
	void (*run)(const struct fuzz_input *input);
};

/* Ends with an empty one. */
extern const struct fuzz_target fuzz_targets[];

/* From the repository's root, moves into `folder`, which must be empty, and makes up a machine there. */
void fuzz_enter(const char *folder);
void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t size, bool is_thorough);

/* Whether to try this one of a target's `count` ways. The same input always gets the same one. */
bool fuzz_tries(const struct fuzz_input *input, size_t way, size_t count);
/* Frees the error, which must say something. True if there was none. */
bool fuzz_accepts(struct error *err);
/* A pipe that holds the input and then ends. */
int fuzz_pipe(const struct fuzz_input *input);
/* Runs one of tally's commands in this process. */
void fuzz_command(const char *line);

/* typed.c */
void fuzz_events(const struct fuzz_input *input);
void fuzz_metrics(const struct fuzz_input *input);
void fuzz_config(const struct fuzz_input *input);
void fuzz_control(const struct fuzz_input *input);

/* recordings.c */
void fuzz_perfdata(const struct fuzz_input *input);
void fuzz_pprof(const struct fuzz_input *input);
void fuzz_spe(const struct fuzz_input *input);

/* code.c */
void fuzz_jitdump(const struct fuzz_input *input);
void fuzz_perf_map(const struct fuzz_input *input);
void fuzz_elf(const struct fuzz_input *input);
void fuzz_dwarf(const struct fuzz_input *input);
void fuzz_pclntab(const struct fuzz_input *input);
void fuzz_cfi(const struct fuzz_input *input);

/* served.c */
void fuzz_request(const struct fuzz_input *input);
void fuzz_history(const struct fuzz_input *input);
