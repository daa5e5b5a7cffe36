/* Names the code of a recording's kernel, from symbols that are proven to be that kernel's. */
#include <sys/utsname.h>

#include "base/text.h"
#include "base/thread.h"
#include "sym/dso_private.h"

enum {
	SMALLEST_PAGE = 4096,
	MODULE_LIMIT = 1 << 14,
};

/* As in kallsyms: "/lib/modules/x/snd-pcm.ko.xz" is "[snd_pcm]". The caller frees it. */
static char *module_name(const char *path)
{
	const char *file = basename(path), *suffix = strstr(file, ".ko");
	char *name =
		*file != '[' && suffix ? mem_format("[%.*s]", (int)(suffix - file), file) : mem_string(file);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

void recorded_map_kernel(struct dsos *dsos, const struct dso_mapping *mapping, u64 anchor)
{
	struct recorded *recorded = &dsos->recorded;

	if (text_after(mapping->path, "[kernel.kallsyms")) {
		recorded_wait(recorded);
		recorded->start = mapping->start;
		/* A recorder that may not see the kernel's addresses gives no bounds. */
		recorded->end = mapping->end > mapping->start ? mapping->end : UINT64_MAX;
		recorded->anchor = anchor;
		free(MOVE_LEAVING(recorded->anchor_name,
				  mem_string(text_after(mapping->path, KERNEL_OBJECT) ?: "")));
		if (mapping->build_id.size)
			recorded->kernel_id = mapping->build_id;
	} else if ((*mapping->path == '/' || *mapping->path == '[') &&
		   recorded->modules.count < MODULE_LIMIT) {
		vec_push(&recorded->modules,
			 (struct recorded_module){ mapping->start, mapping->end, module_name(mapping->path),
						   mem_string(mapping->path) });
	}
}

const char *recorded_module_path(const struct dsos *dsos, const char *name)
{
	vec_for_each(module, &dsos->recorded.modules)
		if (text_equal(module->name, name) &&
		    intern_find(&dsos->recorded.paths, module->path, strlen(module->path)) != INTERN_ABSENT)
			return module->path;
	return name;
}

static void read_symbols(struct recorded *recorded, const char *path)
{
	struct kallsyms *table = &recorded->table;

	kallsyms_read(table, path, &recorded->stop);
	vec_for_each(symbol, &table->symbols) {
		const char *module = intern_text(&table->modules, symbol->module);

		if (symbol->module && symbol->name) {
			struct map_entry *start =
				map_insert(&recorded->module_starts, hash_bytes(module, strlen(module)));

			start->number = start->number ?: symbol->address & -SMALLEST_PAGE;
		} else if (recorded->anchor && symbol->name &&
			   text_equal(table->names.text + symbol->name, recorded->anchor_name)) {
			recorded->shift = symbol->address - recorded->anchor;
		}
	}
}

/* A recording that was cut has neither a build-id nor a release, but its kernel's size is as good. */
static bool has_same_size(const struct recorded *recorded)
{
	u64 end = recorded->end + recorded->shift;

	return end && (end == recorded->table.text_end || end == recorded->table.data_end);
}

static bool may_be_running(const struct recorded *recorded)
{
	const struct build_id running = kernel_running_id();
	struct utsname system;

	if (recorded->kernel_id.size)
		return build_id_equal(&recorded->kernel_id, &running);
	return !recorded->release || (!uname(&system) && text_equal(system.release, recorded->release));
}

static void *find_symbols(void *context)
{
	struct dsos *dsos = context;
	struct recorded *recorded = &dsos->recorded;
	const char *given_path = dsos->options.kallsyms;
	AUTO_FREE char *cached = recorded->kernel_id.size ? cache_kallsyms_path(&recorded->kernel_id) : NULL;

	recorded->is_running = may_be_running(recorded);
	if (given_path || recorded->is_running)
		read_symbols(recorded, given_path ?: "/proc/kallsyms");
	if (!recorded->kernel_id.size && !recorded->release && !has_same_size(recorded)) {
		recorded->is_running = false;
		if (!given_path)
			kallsyms_free(&recorded->table);
	}
	if (!given_path && !recorded->table.symbols.count && cached)
		read_symbols(recorded, cached);
	return NULL;
}

void recorded_start_reading(struct dsos *dsos)
{
	struct recorded *recorded = &dsos->recorded;

	if (!recorded->is_read && recorded->end)
		recorded->is_read = recorded->has_reader =
			thread_start(&recorded->reader, find_symbols, dsos);
}

static void need_symbols(struct dsos *dsos)
{
	recorded_wait(&dsos->recorded);
	if (!MOVE_LEAVING(dsos->recorded.is_read, true))
		find_symbols(dsos);
}

static void forget_symbols(struct recorded *recorded)
{
	__atomic_store_n(&recorded->stop, true, __ATOMIC_RELAXED);
	recorded_wait(recorded);
	recorded->stop = recorded->is_read = recorded->is_stand_in = false;
	recorded->shift = 0;
	map_free(&recorded->module_starts);
}

/* Unless /proc/kallsyms has been read by now, takes perf's copy of it, which is read five times as fast. */
static void try_stand_in(struct dsos *dsos)
{
	struct recorded *recorded = &dsos->recorded;

	if (recorded->has_reader && !pthread_tryjoin_np(recorded->reader, NULL))
		recorded->has_reader = false;
	if ((recorded->is_read && !recorded->has_reader) || dsos->options.kallsyms ||
	    !recorded->kernel_id.size)
		return;
	AUTO_FREE char *cached = cache_kallsyms_path(&recorded->kernel_id);

	if (!cached || access(cached, R_OK) || !may_be_running(recorded))
		return;
	forget_symbols(recorded);
	read_symbols(recorded, cached);
	if (has_same_size(recorded))
		recorded->is_running = recorded->is_read = recorded->is_stand_in = true;
	else
		forget_symbols(recorded);
}

static void need_symbols_for(struct dsos *dsos, const struct inquiry *inquiry)
{
	struct recorded *recorded = &dsos->recorded;
	bool only_own_code = true;

	vec_for_each(question, &inquiry->questions)
		only_own_code &=
			question->place->offset >= recorded->start && question->place->offset < recorded->end;
	if (only_own_code)
		try_stand_in(dsos);
	else if (recorded->is_stand_in)
		forget_symbols(recorded);
	need_symbols(dsos);
}

struct build_id recorded_kernel_code_id(struct dsos *dsos, const char *path)
{
	const struct recorded *recorded = &dsos->recorded;

	if ((!recorded->kernel_id.size && !recorded->release) || !may_be_running(recorded))
		return (struct build_id){ 0 };
	if (text_equal(path, KERNEL_OBJECT))
		return kernel_running_id();
	AUTO_FREE char *name = module_name(path);

	if (!text_equal(path, VDSO_OBJECT))
		return kernel_module_id(name);
	AUTO(dso_release)
	struct dso *vdso = dsos_open_here(dsos, &(struct dso_mapping){ .path = path, .start = UINT64_MAX });

	return vdso->id;
}

bool recorded_runs_here(struct dsos *dsos)
{
	need_symbols(dsos);
	return dsos->recorded.is_running;
}

/* From Linux 6.4 a module's size counts data that lies elsewhere, so it can take in the next one's code. */
static const struct recorded_module *module_at(const struct recorded *recorded, u64 address)
{
	const struct recorded_module *found = NULL;

	vec_for_each(module, &recorded->modules)
		if (module->start <= address && address < module->end &&
		    (!found || module->start >= found->start))
			found = module;
	return found;
}

/* Sets the place's object, and returns its address in the table, or 0. */
static u64 locate(const struct recorded *recorded, const struct inquiry *inquiry, struct place *place)
{
	const struct kallsyms *table = &recorded->table;
	u64 address = place->offset + recorded->shift;
	bool in_text = address >= table->text_start && address < table->text_end;
	const struct recorded_module *module = in_text ? NULL : module_at(recorded, place->offset);

	place->object_id = (struct build_id){ 0 };
	if (module) {
		const struct map_entry *start =
			map_find(&recorded->module_starts, hash_bytes(module->name, strlen(module->name)));

		place->object = inquiry_keep(inquiry, module->name);
		return start ? start->number + place->offset - module->start : 0;
	}
	if (!recorded->end ||
	    (!in_text && (place->offset < recorded->start || place->offset >= recorded->end))) {
		place->object = "";
		return 0;
	}
	place->object = recorded->is_vmlinux ? "[kernel.vmlinux]" : KERNEL_OBJECT;
	place->object_id = recorded->kernel_id;
	if (in_text)
		place->object_offset = address - table->text_start;
	return address;
}

void recorded_name_kernel(struct dsos *dsos, struct inquiry *inquiry)
{
	struct recorded *recorded = &dsos->recorded;
	AUTO_INQUIRY struct inquiry moved = { .strings = inquiry->strings };

	if (recorded->end)
		need_symbols_for(dsos, inquiry);
	vec_for_each(question, &inquiry->questions) {
		u64 address = locate(recorded, inquiry, question->place);

		if (address)
			vec_push(&moved.questions, (struct question){ address, question->place });
	}
	kallsyms_name(&recorded->table, &moved, false);
}
