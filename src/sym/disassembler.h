/* Decodes x86 and arm64 machine code on any host, with capstone, which it opens on first use. */
#pragma once

#include "base/error.h"
#include "model/annotation.h"

struct disassembler;

MUST_CHECK struct error *disassembler_open(bool intel_syntax, struct disassembler **out);
void disassembler_close(struct disassembler *disassembler);

/* `machine` is an ELF file's e_machine. */
bool disassembler_knows(u16 machine);
/* Appends instructions for all of the bytes. What cannot be decoded becomes ".byte" or ".inst". */
void disassembler_decode(struct disassembler *disassembler, u16 machine, const u8 *bytes, size_t size,
			 u64 address, struct annotation *out);
