/* The table of one event, or of several side by side, as both the text report and the browser show it. */
#pragma once

#include "model/report_layout.h"
#include "model/waits.h"

/* Set the first two, and leave the rest zero. */
struct report_section {
	const struct profile *profile;
	const struct report_style *style;
	VEC(u32) events;
	VEC(struct amount) wholes; /* by member: what shares are of */
	struct report_layout layout;
	struct table table;
	struct waits waits;
};

/* The event whose section has this one. */
u32 report_section_leader(const struct profile *profile, enum choice group, u32 event);
bool report_section_has_samples(const struct profile *profile, const struct report_style *style, u32 leader);

/* Free it even after an error. */
MUST_CHECK struct error *report_section_build(struct report_section *section, u32 leader);
void report_section_free(struct report_section *section);

/* NULL unless the table is by thread. */
const struct thread_waits *report_section_thread(const struct report_section *section,
						 const struct table_entry *entry);
/* The period that limits on this entry are shares of. */
u64 report_section_scale(const struct report_section *section, const struct table_entry *entry);
bool report_section_reaches_limit(const struct report_section *section, const struct table_entry *entry);
const char *report_section_title(const struct report_section *section, const struct sort_key *key);
/* Appends the cell of a key that is a sum or `times_samples`, and gives its value. */
double report_section_add_number(const struct report_section *section, const struct table_entry *entry,
				 const struct sort_key *key, size_t member, struct strbuf *out);
