/* Names from the function table (pclntab) that Go's runtime needs, and that stripping therefore leaves. */
#pragma once

#include "sym/inquiry.h"
#include "sym/elf_file.h"

/* For Go 1.16 and later. Drops what it names from the inquiry; does nothing for other files. */
void go_table_name(const struct elf_file *file, struct inquiry *inquiry);
