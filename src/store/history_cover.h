/* Which stretches of time a window of the history really holds, and that in words. */
#pragma once

#include "store/history_folder.h"

/* In the header of a sum of minutes. */
#define COVERED_FACT "history covered"
#define GAPS_FACT "history gaps"

/* In ns since 1970. */
struct time_window {
	u64 since, until;
};

/* Add the files in order of their start. All zero is an empty one. */
struct history_cover {
	VEC(struct time_window) stretches;
	u64 recorded; /* ns */
	u64 overlap;  /* of that, what bears the same time of day as another part */
};

void history_cover_add(struct history_cover *cover, const struct history_file *file);
/* From the first start to the last end. It must have a file. */
struct time_window history_cover_span(const struct history_cover *cover);
/* The rest give text for the caller to free. Times are local. */

/* "2027-01-02 13:00:00 to 13:05:00 +0100" */
char *time_window_text(struct time_window window);
/* Its span, and how much of that was recorded. */
char *history_cover_text(const struct history_cover *cover);
/* What is missing of `asked`, whose `since` may be 0; NULL if nothing is. */
char *history_cover_gaps(const struct history_cover *cover, struct time_window asked);
