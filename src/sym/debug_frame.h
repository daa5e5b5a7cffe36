/* Finds a function's entry in .debug_frame, which code built without unwind tables but with -g has. */
#pragma once

#include "sym/eh_frame.h"

struct debug_frame;

/* `file` must outlive it. NULL if it has no such section. */
struct debug_frame *debug_frame_open(const struct elf_file *file);
void debug_frame_close(struct debug_frame *frame);
/* As eh_frame_find(). */
bool debug_frame_find(const struct debug_frame *frame, u64 address, struct fde *out);
