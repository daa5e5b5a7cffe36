/*
 * Functions as machine code, with each instruction's source line and share of the samples. A listing says
 * which functions have samples, which is cheap; sym/annotator.h then fills in those that are to be shown.
 */
#pragma once

#include "model/profile.h"

enum {
	INSTRUCTION_LIMIT = 15 /* bytes */
};

struct weight {
	u64 samples, period;
};

/* What an instruction's `target` is. */
enum reference {
	REFERS_TO_NOTHING,
	REFERS_BY_JUMP,
	REFERS_BY_CALL,
	REFERS_TO_DATA, /* relative to the instruction */
};

/* Sums over the runs of a block that the CPU timed. */
struct timing {
	u64 runs, cycles, instructions;
};

/* Texts are for annotation_text(). */
struct instruction {
	u64 address, target;
	u32 mnemonic, operands; /* texts. A jump's or a call's operands lack its target. */
	u32 target_name;	/* text, such as "memcpy+0x10"; 0 if it has none */
	u32 line;		/* an index in `lines`, plus 1; 0 if unknown */
	u8 bytes[INSTRUCTION_LIMIT];
	u8 size;
	u8 reference;
};

struct annotated_line {
	u32 path, text; /* texts; `text` is 0 without the source file */
	u32 number;
};

/* From the target of one taken branch to the next taken branch. Blocks may overlap. */
struct annotated_block {
	u64 start, end;	    /* as frames' offsets */
	size_t first, last; /* instructions, once the annotation is filled */
	u64 runs, mispredicted;
	struct timing timing;
};

struct instruction_timing {
	struct timing within; /* of the blocks that hold it */
	struct timing ending; /* of those that end with it */
};

struct hit {
	u64 offset;
	u32 column;
	struct weight weight;
};

struct annotation {
	u32 frame;	       /* one of its frames, which gives its file and its name */
	size_t columns;	       /* the listing's events; each array of weights has rows of this many */
	struct weight *totals; /* one row */
	double share;	       /* of an event's period, in percent: the greatest among the columns */
	VEC(struct hit) hits;
	VEC(struct annotated_block) blocks;

	/* The rest is empty until it is filled. */
	char *missing;	  /* why it has no instructions, with the remedy */
	u64 start;	  /* of the first instruction, as a frame's offset */
	bool is_unplaced; /* generated code whose address was not kept: `address` counts from its start */
	bool has_newer_source; /* a source file was written after the code was */
	VEC(struct instruction) instructions;
	VEC(struct annotated_line) lines;
	struct weight *weights;		    /* a row for each instruction */
	struct weight *line_weights;	    /* a row for each line */
	u64 stray_samples;		    /* under this name, but outside these instructions */
	struct instruction_timing *timings; /* by instruction; NULL unless a block was timed */
	struct strbuf texts;
};

struct listing {
	const struct profile *profile;
	VEC(u32) events;		  /* the columns */
	VEC(struct annotation) functions; /* the largest share first */
};

/* As perf's --percent-type. Local shares are of the function, and global ones of the event. */
enum share_kind {
	SHARE_LOCAL_PERIOD,
	SHARE_GLOBAL_PERIOD,
	SHARE_LOCAL_HITS,
	SHARE_GLOBAL_HITS,
};

/* Set `profile` and `events` first. Adds the functions whose share is at least `least`. */
void listing_fill(struct listing *listing, double least);
void listing_free(struct listing *listing);
/* In percent. `row` is one of the function's rows of weights. */
double listing_share(const struct listing *listing, const struct annotation *function,
		     const struct weight *row, size_t column, enum share_kind kind);

u32 annotation_add_text(struct annotation *function, const char *text);
/* Call it once `start`, the instructions and the lines are set: shares the hits and blocks out. */
void annotation_settle(struct annotation *function);
/* Keeps the code, and takes the samples of the same function in a later listing. A zeroed one has none. */
void annotation_replace_samples(struct annotation *function, const struct annotation *sampled);
/* Frees what filling added. */
void annotation_empty(struct annotation *function);
/* For one that has been taken out of its listing. */
void annotation_free(struct annotation *function);
/* The index of the instruction that holds `address`, or -1. */
ssize_t annotation_find(const struct annotation *function, u64 address);
/* The index of the instruction that it jumps to, or -1 unless it is a jump within the function. */
ssize_t annotation_jump_target(const struct annotation *function, const struct instruction *instruction);
/* Appends, unescaped, the operands with their target, as objdump writes them. */
void annotation_add_operands(const struct annotation *function, const struct instruction *instruction,
			     struct strbuf *out);

static inline const char *annotation_text(const struct annotation *function, u32 text)
{
	return text ? function->texts.text + text - 1 : "";
}

static inline const struct weight *annotation_weights(const struct annotation *function, size_t instruction)
{
	return &function->weights[instruction * function->columns];
}

static inline const struct weight *annotation_line_weights(const struct annotation *function, size_t line)
{
	return &function->line_weights[line * function->columns];
}

/* Both need `timing->cycles`. */
static inline double timing_ipc(const struct timing *timing)
{
	return (double)timing->instructions / (double)timing->cycles;
}

static inline double timing_mean_cycles(const struct timing *timing)
{
	return (double)timing->cycles / (double)timing->runs;
}
