/* What executable mappings show. All mappings of one file share one image. */
#pragma once

#include <stdatomic.h>

#include "records/record.h"

enum image_kind {
	IMAGE_FILE,
	IMAGE_VDSO,
	IMAGE_ANONYMOUS, /* one process's generated code; an offset in it is an address */
};

struct image {
	enum image_kind kind;
	u64 serial; /* from 1, and never used again */
	char *path; /* as the process saw it */
};
