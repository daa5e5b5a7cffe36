/* The text that picks a CPU's tables: GenuineIntel-6-8F-4, AuthenticAMD-25-11-1, or Arm's MIDR in hex. */
#pragma once

#include "base/util.h"

/* $PERF_CPUID if it is set, as in perf; "" if it cannot be told. The caller frees it. */
char *cpu_id_read(void);
bool cpu_id_is_arm(const char *id);
/*
 * The pattern is a regular expression, with or without the stepping; or for Arm a MIDR, which
 * stands for that revision of a core and all later ones.
 */
bool cpu_id_matches(const char *id, const char *pattern);
