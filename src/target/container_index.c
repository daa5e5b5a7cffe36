#include "target/container.h"

#include "base/intern.h"

struct container_index {
	struct intern ids;
};

struct container_index *container_index_new(void)
{
	return NEW(struct container_index);
}

void container_index_free(struct container_index *index)
{
	free(index);
}

struct container *container_index_find(struct container_index *index, const char *path, bool *settled)
{
	const char *name = strrchr(path, '/') ?: path;

	*settled = true;
	for (; *name; name++) {
		if (strspn(name, "0123456789abcdef") != CONTAINER_ID_LENGTH)
			continue;
		struct container *container = NEW(struct container);

		container->id = mem_string_n(name, CONTAINER_ID_LENGTH);
		container->name = mem_string_n(name, CONTAINER_SHORT_ID_LENGTH);
		container->path_length = strlen(path);
		return container;
	}
	return NULL;
}
