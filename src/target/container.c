#include "target/container.h"

#include "base/strbuf.h"
#include "base/text.h"
#include "base/vec.h"

/* A shorter prefix of an id could as well be the name of a container that is yet to start, such as "db". */
enum {
	SHORTEST_ID_PREFIX = 4
};

struct container *container_new(const char *runtime, const char *id, const char *name)
{
	struct container *container = NEW(struct container);

	container->runtime = mem_string_or_null(runtime);
	container->id = mem_string(id);
	container->name = name ? mem_string(name) : mem_string_n(id, strnlen(id, CONTAINER_SHORT_ID_LENGTH));
	return container;
}

struct container *container_copy(const struct container *container)
{
	if (!container)
		return NULL;
	struct container *copy = mem_copy(container, sizeof(*container));

	copy->name = mem_string_or_null(container->name);
	copy->id = mem_string_or_null(container->id);
	copy->runtime = mem_string_or_null(container->runtime);
	copy->pod = mem_string_or_null(container->pod);
	copy->pod_namespace = mem_string_or_null(container->pod_namespace);
	return copy;
}

void container_free(struct container *container)
{
	if (!container)
		return;
	free(container->name);
	free(container->id);
	free(container->runtime);
	free(container->pod);
	free(container->pod_namespace);
	free(container);
}

char *container_title(const struct container *container)
{
	if (container->pod && container->pod_namespace)
		return mem_format("%s/%s/%s", container->pod_namespace, container->pod, container->name);
	return mem_string(container->name);
}

bool container_matches(const struct container *container, const char *selector)
{
	AUTO_FREE char *title = container_title(container);
	size_t length = strlen(selector);

	if (text_equal(selector, container->name) || text_equal(selector, title))
		return true;
	if (!container->id)
		return false;
	/* runc's ids are names, and "web" must not choose "web2". */
	if (!container_id_is_hex(container->id))
		return text_equal(selector, container->id);
	return length >= SHORTEST_ID_PREFIX && text_after(container->id, selector);
}

bool container_title_matches(const char *title, const char *path, const char *selector)
{
	const char *slash = strrchr(title, '/');
	AUTO_STRVEC strvec names = { 0 };
	AUTO_FREE char *id = NULL;

	if (text_equal(selector, title))
		return true;
	strvec_split(&names, path, "/");
	while (!id && names.count) {
		AUTO_FREE char *name = names.items[--names.count];

		id = container_id_in_name(name);
	}
	return container_matches(&(struct container){ .name = (char *)(slash ? slash + 1 : title), .id = id },
				 selector);
}

bool container_id_is_hex(const char *id)
{
	return strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH && !id[CONTAINER_ID_LENGTH];
}

static bool is_unit(const char *name, size_t length)
{
	static const char *const suffixes[] = { ".service", ".scope", ".socket", ".mount", ".swap" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		size_t size = strlen(suffixes[i]);

		if (length > size && memcmp(name + length - size, suffixes[i], size) == 0)
			return true;
	}
	return false;
}

/*
 * Slices only group units, whose names are unique without them. The units of a user's manager repeat those of
 * other users, so the title starts at the outermost unit: user@1000.service/app.slice/editor.service.
 */
static const char *from_unit(const char *path)
{
	for (const char *name = path;;) {
		size_t length = strcspn(name, "/");

		if (is_unit(name, length))
			return name;
		if (!name[length] || length < strlen(".slice") ||
		    !text_after(name + length - strlen(".slice"), ".slice"))
			return path;
		name += length + 1;
	}
}

char *cgroup_title(const char *path, const struct container *container)
{
	if (!container)
		return mem_string(from_unit(path));
	AUTO_FREE char *title = container_title(container);
	size_t own_length = container->path_length;

	return mem_format("%s%s", title, own_length && own_length < strlen(path) ? path + own_length : "");
}

struct error *container_not_found(const char *selector)
{
	return error_remedy(error_new(ENOENT, "no running container is called '%s'", selector),
			    "`tally stat --per-cgroup -- sleep 1` shows the busy ones by name.");
}
