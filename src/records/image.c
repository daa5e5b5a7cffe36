#include "records/image.h"

#include <sys/sysmacros.h>

#include "base/text.h"

static bool is_alike(const struct image *a, const struct image *b)
{
	return a->device == b->device && a->inode == b->inode && a->inode_generation == b->inode_generation &&
	       build_id_equal(&a->build_id, &b->build_id) && text_equal(a->path, b->path);
}

struct image *image_get(struct map *index, const struct record_mmap *mmap)
{
	struct image wanted = { .path = (char *)mmap->path,
				.build_id = build_id_from(mmap->build_id, mmap->build_id_size),
				.device = makedev(mmap->major, mmap->minor),
				.inode = mmap->inode,
				.inode_generation = mmap->inode_generation,
				.references = 1 };

	wanted.hash = hash_bytes(mmap->path, strlen(mmap->path)) ^
		      hash_bytes(&wanted.build_id, sizeof(wanted.build_id)) ^ wanted.inode ^
		      wanted.device << 32;
	struct map_entry *entry = map_insert(index, wanted.hash);

	if (entry->pointer && is_alike(entry->pointer, &wanted))
		return image_hold(entry->pointer);
	struct image *image = mem_copy(&wanted, sizeof(wanted));

	image->path = mem_string(mmap->path);
	image->anonymous = dso_path_is_anonymous(mmap->path);
	/* Sharing only saves memory, so an image whose hash is taken goes unlisted. */
	if (!entry->pointer) {
		entry->pointer = image;
		image->index = index;
	}
	return image;
}

struct image *image_hold(struct image *image)
{
	image->references++;
	return image;
}

void image_release(struct image *image)
{
	if (--image->references)
		return;
	if (image->index)
		map_remove(image->index, image->hash);
	free(image->path);
	free(image);
}
