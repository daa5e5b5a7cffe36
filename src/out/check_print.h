/* The output of `tally check`. Both probe every feature. */
#pragma once

#include <stdio.h>

void check_print_text(FILE *out);
/* An object with a member for each feature: "available", "purpose", and for a gap "reason" and "remedy". */
void check_print_json(FILE *out);
