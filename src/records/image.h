/* What the kernel says that an executable mapping shows. Mappings that are described alike share one. */
#pragma once

#include "records/record.h"
#include "sym/dso.h"

struct image {
	char *path; /* as the process saw it */
	struct build_id build_id;
	dev_t device;
	u64 inode, inode_generation;
	bool anonymous; /* generated code, in which a frame's offset is its address */
	bool main;	/* the launched command's binary */

	u64 hash;
	size_t references;
	struct map *index; /* that lists it, or NULL */
};

/* A reference to the image of this mapping. `index` starts empty, and outlives its images. */
struct image *image_get(struct map *index, const struct record_mmap *mmap);
struct image *image_hold(struct image *image);
void image_release(struct image *image);
