/*
 * Turns lines of "EVENT <tab> CONTAINER <tab> comm;outermost;...;leaf <tab> SAMPLES" into a recording, from
 * standard input to standard output. A sample has a period of 1,000,000. Names that start with k_ are the
 * kernel's.
 */
#include "store/pprof.h"
#include "tests/unit/made_up_profile.h"

int main(void)
{
	AUTO(profile_free) struct profile *profile = profile_new();
	AUTO_STRBUF struct strbuf bytes = {};
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, stdin) > 0) {
		char *rest = line;
		const char *event = strsep(&rest, "\t"), *container = strsep(&rest, "\t"),
			   *stack = strsep(&rest, "\t");

		if (!rest)
			return 1;
		made_up_stack(profile, event, container, stack, strtoull(rest, NULL, 10));
	}
	pprof_encode(profile, PPROF_QUICK, &bytes);
	return fwrite(bytes.text, 1, bytes.length, stdout) != bytes.length;
}
