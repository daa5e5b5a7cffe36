/* Where a dso's debug file, or the kernel's own file, is looked for, and in what order. */
#include <sys/utsname.h>

#include "base/file.h"
#include "sym/dso_private.h"

struct debug_search dso_debug_search(const struct dso *dso, const struct elf_file *file, const char *section)
{
	return (struct debug_search){ .id = dso->id.size || !file ? &dso->id : &file->id,
				      .file = file,
				      .path = dso->path,
				      .section = section };
}

struct elf_file *dso_local_debug_file(struct dso *dso, const struct debug_search *search)
{
	AUTO(root_release) struct root *root = dso_root(dso);
	struct elf_file *debug = root_is_own(root) ? NULL : debug_file_under(root->fd, search);

	return debug ?: debug_file_under(dso->dsos->symfs_fd, search) ?: debug_file_cached(search);
}

struct elf_file *dso_remote_debug_file(struct dso *dso, const struct debug_search *search)
{
	struct elf_file *debug =
		dso->asked_for_debug_file
			? NULL
			: debuginfod_fetch(&dso->dsos->servers, search->id, DEBUGINFOD_DEBUG_FILE, dso->path);

	dso->asked_for_debug_file = !debug;
	return debug;
}

struct elf_file *dso_debug_file(struct dso *dso, const struct elf_file *file, const char *section)
{
	const struct debug_search search = dso_debug_search(dso, file, section);

	return dso_local_debug_file(dso, &search) ?: dso_remote_debug_file(dso, &search);
}

static struct elf_file *given_vmlinux(const struct dso *dso, const char *section)
{
	AUTO(elf_file_release)
	struct elf_file *file = elf_file_open(file_open_regular(dso->dsos->options.vmlinux));

	return file && (!dso->id.size || build_id_equal(&file->id, &dso->id)) &&
			       elf_file_section(file, section)
		       ? MOVE(file)
		       : NULL;
}

struct elf_file *dso_vmlinux(struct dso *dso, const char *section)
{
	static const char *const places[] = { "/usr/lib/debug/boot/vmlinux-%s",
					      "/usr/lib/debug/lib/modules/%s/vmlinux",
					      "/lib/modules/%s/build/vmlinux", "/boot/vmlinux-%s" };
	struct utsname system = { 0 };

	if (dso->dsos->options.vmlinux)
		return given_vmlinux(dso, section);
	uname(&system);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *path = mem_format(places[i], system.release);
		AUTO(elf_file_release)
		struct elf_file *file = elf_file_open(file_open_in_root(dso->dsos->symfs_fd, path));

		if (file && build_id_equal(&file->id, &dso->id) && elf_file_section(file, section))
			return MOVE(file);
	}
	return dso_debug_file(dso, NULL, section);
}
