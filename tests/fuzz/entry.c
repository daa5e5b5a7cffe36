/* What libFuzzer calls. $FUZZ_TARGET names the target, and $FUZZ_FOLDER an empty folder for it to work in. */
#include <err.h>

#include "base/text.h"
#include "tests/fuzz/fuzz.h"

static const struct fuzz_target *target = fuzz_targets;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *name = getenv("FUZZ_TARGET") ?: "", *folder = getenv("FUZZ_FOLDER");

	while (target->name && !text_equal(target->name, name))
		target++;
	if (!target->name || !folder)
		errx(2, "there is no target '%s', or no folder for it", name);
	fuzz_enter(folder);
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	fuzz_run(target, bytes, size, false);
	return 0;
}
