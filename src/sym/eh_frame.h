/*
 * Finds a function's entry (FDE) in .eh_frame, through .eh_frame_hdr or, without one, an index of its own.
 * Only the entries asked for are read. One thread at a time may use a reader; make one for each thread.
 */
#pragma once

#include "base/cursor.h"
#include "sym/effort.h"
#include "sym/elf_file.h"

/* An FDE with what its CIE says. The cursors hold until the reader's next call. */
struct fde {
	u64 start, end; /* the linker's addresses */
	u64 code_alignment;
	s64 data_alignment;
	u32 return_register;
	u8 pointer_encoding; /* DW_EH_PE_* */
	bool is_signal_frame;
	struct cursor initial_instructions; /* the CIE's */
	struct cursor instructions;
};

struct eh_frame;

/* Holds a reference to `file`, and borrows `effort`. NULL if it has no .eh_frame. */
struct eh_frame *eh_frame_open(struct elf_file *file, struct effort *effort);
void eh_frame_close(struct eh_frame *frame);
DEFINE_AUTO(struct eh_frame, eh_frame_close)

/*
 * The FDE that covers `address`, or else the first one after it; false if there is neither. So
 * `address = fde.end` walks a range of code.
 */
bool eh_frame_find(struct eh_frame *frame, u64 address, struct fde *out);

/* Signed LEB128. */
s64 eh_frame_signed(struct cursor *cursor);
