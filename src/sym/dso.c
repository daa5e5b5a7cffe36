#include <sys/resource.h>

#include "base/file.h"
#include "base/locked.h"
#include "base/log.h"
#include "base/text.h"
#include "sym/dso_private.h"

enum {
	OPEN_CEILING = 4096
};

struct dsos *dsos_new(const struct dsos_options *options)
{
	struct dsos *dsos = NEW(struct dsos);
	struct rlimit descriptors = { 0 };

	dsos->options = *options;
	getrlimit(RLIMIT_NOFILE, &descriptors);
	if (!options->open_limit)
		dsos->options.open_limit = MAX(MIN(descriptors.rlim_cur / 4, (rlim_t)OPEN_CEILING), 1);
	dsos->symfs_fd = open(options->symfs ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	dsos->cache.limit = CACHE_DEFAULT_LIMIT;
	pthread_mutex_init(&dsos->lock, NULL);
	pthread_mutex_init(&dsos->watcher.lock, NULL);
	roots_init(&dsos->roots);
	return dsos;
}

void dsos_free(struct dsos *dsos)
{
	if (!dsos)
		return;
	roots_free(&dsos->roots);
	recorded_free(&dsos->recorded);
	growth_watcher_free(&dsos->watcher);
	close_fd(&dsos->symfs_fd);
	map_free(&dsos->by_key);
	map_free(&dsos->by_alias);
	vec_free(&dsos->open);
	pthread_mutex_destroy(&dsos->lock);
	free(dsos);
}

struct root *dsos_root(struct dsos *dsos, pid_t pid)
{
	return roots_of_process(&dsos->roots, pid);
}

struct dso *dsos_get(struct dsos *dsos, u64 key, enum dso_kind kind, const char *path,
		     const struct build_id *id, u32 variant)
{
	LOCKED(&dsos->lock);
	struct dso *dso = key ? map_get(&dsos->by_key, key) : NULL;

	if (!dso) {
		dso = NEW(struct dso);
		*dso = (struct dso){ .dsos = dsos,
				     .kind = kind,
				     .number = ++dsos->last_number,
				     .path = mem_string(path),
				     .id = *id,
				     .variant = variant,
				     .key = key,
				     .kernel =
					     kind == DSO_KERNEL ? kernel_new(dsos->options.kallsyms) : NULL };
		if (key)
			map_put(&dsos->by_key, key, dso);
	}
	dso_hold(dso);
	return dso;
}

struct dso *dsos_kernel(struct dsos *dsos)
{
	const struct build_id id = dsos->options.kallsyms ? (struct build_id){ 0 } : kernel_running_id();

	return dsos_get(dsos, UINT64_MAX, DSO_KERNEL, KERNEL_OBJECT, &id, 0);
}

struct dso *dso_hold(struct dso *dso)
{
	if (dso)
		__atomic_add_fetch(&dso->references, 1, __ATOMIC_RELAXED);
	return dso;
}

void dso_release(struct dso *dso)
{
	if (!dso)
		return;
	struct dsos *dsos = dso->dsos;

	pthread_mutex_lock(&dsos->lock);
	bool is_last = !__atomic_sub_fetch(&dso->references, 1, __ATOMIC_ACQ_REL);
	struct elf_file *file = is_last ? dso_take_file(dso) : NULL;

	if (is_last && dso->key)
		map_remove(&dsos->by_key, dso->key);
	pthread_mutex_unlock(&dsos->lock);
	if (!is_last)
		return;
	elf_file_release(file);
	root_release(dso->root);
	kernel_free(dso->kernel);
	jit_free(dso->jit);
	free(dso->path);
	free(dso);
}

bool dso_is_shared(const struct dso *dso)
{
	return __atomic_load_n(&dso->references, __ATOMIC_RELAXED) > 1;
}

enum dso_kind dso_kind(const struct dso *dso)
{
	return dso->kind;
}

u32 dso_number(const struct dso *dso)
{
	return dso->number;
}

const char *dso_path(const struct dso *dso)
{
	return dso->path;
}

const struct build_id *dso_id(const struct dso *dso)
{
	return &dso->id;
}

u32 dso_variant(const struct dso *dso)
{
	return dso->variant;
}

bool dso_path_is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
						"[anon",  "[heap",     "[stack" };
	const char *memfd = text_after(path, "/memfd:");

	/* Programs are also run from a memfd, so only the names of .NET, asmjit and other JITs count. */
	if (memfd)
		return text_after(memfd, "doublemapper") || text_after(memfd, "vmem") ||
		       strcasestr(memfd, "jit");
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_after(path, prefixes[i]))
			return true;
	return !path[0];
}

bool dso_path_is_jitdump(const char *path)
{
	const char *number = text_after(strrchr(path, '/') ?: "", "/jit-");
	const char *rest = number ? text_after(number + strspn(number, "0123456789"), ".dump") : NULL;

	return rest && (!rest[0] || text_equal(rest, " (deleted)"));
}

void dso_note_effort(const struct dso *dso, const char *outcome)
{
	log_note("the tables of %s are too large or too tangled to read within the limit, so %s; rebuild it, "
		 "or restart its process",
		 dso->path, outcome);
}

static void clear_answers(const struct dso *dso, struct place *places, size_t count, struct intern *strings)
{
	const char *object = intern_text(strings, intern_string(strings, dso->path));

	for (struct place *place = places; place < places + count; place++)
		*place = (struct place){ .offset = place->offset,
					 .first_time = place->first_time,
					 .last_time = place->last_time,
					 .start = place->offset,
					 .object = object,
					 .object_id = dso->id,
					 .object_offset = place->offset };
}

static void find_answers(struct dso *dso, struct place *places, size_t count, struct intern *strings,
			 struct effort *effort)
{
	if (dso->kind == DSO_FILE) {
		file_name(dso, places, count, strings, effort);
		return;
	}
	AUTO_INQUIRY struct inquiry inquiry = inquiry_of_places(places, count, strings);

	inquiry.effort = dso->kind == DSO_KERNEL ? NULL : effort;
	if (count)
		(dso->kind == DSO_KERNEL ? kernel_name : jit_name)(dso, &inquiry);
}

void dso_name(struct dso *dso, struct place *places, size_t count, struct intern *strings)
{
	struct effort effort = effort_for(count);

	clear_answers(dso, places, count, strings);
	if (dso->is_too_costly)
		return;
	find_answers(dso, places, count, strings, &effort);
	if (!effort_has_run_out(&effort))
		return;
	/* What was not reached could have overruled any of them. */
	clear_answers(dso, places, count, strings);
	dso->is_too_costly = true;
	dso_note_effort(dso, "its code has no names");
}
