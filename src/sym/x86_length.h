/*
 * The size of an x86-64 instruction from the opcode maps where new ones are added. It lets a listing step
 * over one that the disassembler does not know, where a wrong guess would garble those that follow.
 */
#pragma once

#include "base/util.h"

/* 0 for an instruction from elsewhere, or one that does not fit in `size`. */
size_t x86_length(const u8 *bytes, size_t size);
