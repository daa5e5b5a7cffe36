/*
 * Names PLT entries "FUNCTION@plt", on x86-64 and arm64. Linkers order their entries differently, so each is
 * decoded to find the slot that it jumps through, and the slot's relocation gives the name.
 */
#pragma once

#include "sym/inquiry.h"
#include "sym/elf_file.h"

/* Drops every question that is in a PLT from the inquiry, named or not: no symbol table covers them. */
void plt_name(const struct elf_file *file, struct inquiry *inquiry);
