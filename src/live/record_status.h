/* What `record` tells its user: its live line and its last lines. */
#pragma once

#include "model/profile.h"

/* As in "4012 samples, 99.8% whole stacks, 12 lost (12 ring buffer full)". */
void record_status_totals(const struct profile *profile, struct strbuf *out);
/* Notes the books of each event that has lost samples, and what to do about it. */
void record_status_explain_losses(const struct profile *profile);
void record_status_size(size_t bytes, struct strbuf *out);
