/* What the fields of an event in a table mean to the kernel's PMUs. */
#pragma once

#include "event/table_json.h"

/*
 * The terms, as in "event=0xd1,umask=0x1", or NULL if the table does not say enough. The caller frees them.
 */
char *table_terms(const struct table_record *record);
/* A code or mask that is no number, as "3c" without its 0x; or NULL. */
const char *table_bad_code(const struct table_record *record);
/* The name, in sysfs, of the PMUs of a Unit. It may be a glob. The caller frees it. */
char *table_pmu_of_unit(const char *unit);
