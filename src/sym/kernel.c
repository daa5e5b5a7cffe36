#include "sym/kernel.h"

#include "base/file.h"
#include "base/locked.h"
#include "base/log.h"
#include "base/thread.h"
#include "sym/dso_private.h"
#include "sym/code_log.h"
#include "sym/kernel_lookup.h"

enum {
	NOTES_LIMIT = 1 << 20
};

struct kernel {
	const char *saved_path; /* --kallsyms, or NULL for the running kernel */
	struct code_log log;
	pthread_t reader;
	bool has_reader;
	bool stop;
	bool lacks_symbols;

	pthread_mutex_t table_lock; /* over what follows */
	int lookup_fd;		    /* or -1 */
	struct kallsyms looked_up;  /* only what was asked about; without bounds if the kernel will not say */
	struct kallsyms table;
	bool is_begun, is_read;
	u64 modules_hash; /* when they were begun */
};

struct kernel *kernel_new(const char *kallsyms_path)
{
	struct kernel *kernel = NEW(struct kernel);

	kernel->saved_path = kallsyms_path;
	kernel->lookup_fd = -1;
	pthread_mutex_init(&kernel->log.lock, NULL);
	pthread_mutex_init(&kernel->table_lock, NULL);
	return kernel;
}

void kernel_free(struct kernel *kernel)
{
	if (!kernel)
		return;
	__atomic_store_n(&kernel->stop, true, __ATOMIC_RELAXED);
	if (kernel->has_reader)
		pthread_join(kernel->reader, NULL);
	code_log_free(&kernel->log);
	kallsyms_free(&kernel->looked_up);
	kallsyms_free(&kernel->table);
	close_fd(&kernel->lookup_fd);
	pthread_mutex_destroy(&kernel->table_lock);
	free(kernel);
}

static struct build_id read_notes(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_STRBUF struct strbuf notes = { 0 };

	file_read_fd(fd, NOTES_LIMIT, &notes);
	return build_id_in_notes(notes.text, notes.length, 4, false);
}

struct build_id kernel_running_id(void)
{
	return read_notes("/sys/kernel/notes");
}

struct build_id kernel_module_id(const char *name)
{
	const char *bare = name + (*name == '[');
	AUTO_FREE char *path =
		mem_format("/sys/module/%.*s/notes/.note.gnu.build-id", (int)strcspn(bare, "]/"), bare);

	return read_notes(path);
}

/* Of names and addresses only: the use counts between them change all the time. */
static u64 hash_modules(void)
{
	AUTO_FREE char *list = file_read("/proc/modules");
	AUTO_STRVEC strvec lines = { 0 };
	u64 hash = 0;

	strvec_split(&lines, list ?: "", "\n");
	vec_for_each(line, &lines) {
		const char *address = strstr(*line, " 0x") ?: "";

		hash += hash_bytes(*line, strcspn(*line, " ")) * (hash_bytes(address, strlen(address)) | 1);
	}
	return hash;
}

/* This and the next two need the tables' lock. */
static const struct kallsyms *whole_table(struct kernel *kernel)
{
	const char *path = kernel->saved_path ?: "/proc/kallsyms";

	if (!MOVE_LEAVING(kernel->is_read, true)) {
		log_verbose("reading %s", path);
		kallsyms_read(&kernel->table, path, &kernel->stop);
	}
	return &kernel->table;
}

static void begin_afresh(struct kernel *kernel)
{
	kernel->is_begun = true;
	kernel->is_read = false;
	kernel->modules_hash = hash_modules();
	kallsyms_free(&kernel->looked_up);
	if (kernel->lookup_fd >= 0)
		kernel_lookup_bounds(kernel->lookup_fd, &kernel->looked_up);
}

/* One that has the bounds of the text, if they are to be had. */
static const struct kallsyms *first_table(struct kernel *kernel)
{
	if (!kernel->is_begun)
		begin_afresh(kernel);
	return kernel->looked_up.text_end ? &kernel->looked_up : whole_table(kernel);
}

void kernel_look_up_with(struct dso *dso, int program_fd)
{
	struct kernel *kernel = dso->kernel;

	LOCKED(&kernel->table_lock);
	if (kernel->lookup_fd < 0)
		kernel->lookup_fd = fcntl(program_fd, F_DUPFD_CLOEXEC, 0);
}

static void *read_ahead(void *context)
{
	struct kernel *kernel = context;

	pthread_setname_np(pthread_self(), "tally-names");
	code_log_list_programs(&kernel->log);
	LOCKED(&kernel->table_lock);
	first_table(kernel);
	return NULL;
}

void kernel_start_reading(struct dso *dso)
{
	struct kernel *kernel = dso->kernel;

	if (!kernel->has_reader)
		kernel->has_reader = thread_start(&kernel->reader, read_ahead, kernel);
}

void kernel_code_added(struct dso *dso, u64 address, u32 size, const char *name, u64 time)
{
	code_log_add(&dso->kernel->log, address, size, name, time);
}

void kernel_code_removed(struct dso *dso, u64 address, u64 time)
{
	code_log_remove(&dso->kernel->log, address, time);
}

void kernel_bpf_loaded(struct dso *dso, u32 program_id)
{
	code_log_add_program(&dso->kernel->log, program_id);
}

void kernel_forget_before(struct dso *dso, u64 time)
{
	code_log_forget_before(&dso->kernel->log, time);
}

void kernel_bounds(struct dso *dso, u64 *start, u64 *end)
{
	struct kernel *kernel = dso->kernel;

	LOCKED(&kernel->table_lock);
	first_table(kernel);
	const struct kallsyms *table = whole_table(kernel);

	*start = table->text_start;
	*end = MAX(table->text_end, table->data_end);
}

void kernel_list_code(struct dso *dso, kernel_code_sink *sink, void *context)
{
	code_log_list_programs(&dso->kernel->log);
	code_log_list_present(&dso->kernel->log, sink, context);
}

bool kernel_code_is_named(struct dso *dso, u64 start, const char *name)
{
	return code_log_is_named(&dso->kernel->log, start, name);
}

const char *kernel_advice(struct dso *dso)
{
	if (!__atomic_load_n(&dso->kernel->lacks_symbols, __ATOMIC_RELAXED))
		return NULL;
	if (dso->kernel->saved_path)
		return "kernel code has no names: the --kallsyms file cannot be read or has no addresses; "
		       "copy /proc/kallsyms as root on the machine that was recorded";
	return "kernel code has no names: /proc/kallsyms hides its addresses; "
	       "run as root or with CAP_SYSLOG, and with kernel.kptr_restrict below 2";
}

/* Only the kernel's own text can be found again in vmlinux, by its distance from the start. */
static bool locate_in_text(const struct kallsyms *table, const struct inquiry *inquiry)
{
	bool is_all_text = true;

	vec_for_each(question, &inquiry->questions) {
		if (kallsyms_is_text(table, question->address))
			question->place->object_offset = question->address - table->text_start;
		else
			is_all_text = false;
	}
	return is_all_text;
}

/* A recording holds `object_offset`, which is that distance wherever its kernel's addresses were known. */
static void accept_object_offsets(const struct kallsyms *table, struct inquiry *inquiry)
{
	vec_for_each(question, &inquiry->questions)
		if (table->text_end && question->address < table->text_end - table->text_start)
			question->address += table->text_start;
	inquiry_sort(inquiry);
}

/* The two may choose differently among aliases, so the kernel is asked even once kallsyms has been read. */
static void name_from_tables(struct kernel *kernel, struct inquiry *inquiry, bool with_bpf)
{
	if (kernel->looked_up.text_end) {
		kallsyms_name(&kernel->looked_up, inquiry, with_bpf);
		inquiry_drop_named(inquiry);
		kernel_lookup_functions(kernel->lookup_fd, inquiry, &kernel->looked_up);
		kallsyms_name(&kernel->looked_up, inquiry, with_bpf);
		inquiry_drop_named(inquiry);
	}
	if (inquiry->questions.count)
		kallsyms_name(whole_table(kernel), inquiry, with_bpf);
}

void kernel_name(struct dso *dso, struct inquiry *inquiry)
{
	struct kernel *kernel = dso->kernel;
	struct dsos *dsos = dso->dsos;
	bool knows_programs = false;

	if (dsos->options.recorded) {
		code_log_name(&kernel->log, inquiry, NULL);
		recorded_name_kernel(dsos, inquiry);
		return;
	}
	LOCKED(&kernel->table_lock);
	const struct kallsyms *bounds = first_table(kernel);

	if (kernel->saved_path)
		accept_object_offsets(bounds, inquiry);
	if (!locate_in_text(bounds, inquiry) && !kernel->saved_path) {
		knows_programs = code_log_list_programs(&kernel->log);
		if (hash_modules() != kernel->modules_hash)
			begin_afresh(kernel);
	}
	code_log_name(&kernel->log, inquiry, dsos->options.fill_cache ? &dsos->cache : NULL);
	name_from_tables(kernel, inquiry, !knows_programs);
	__atomic_store_n(&kernel->lacks_symbols, kernel->is_read && !kernel->table.symbols.count,
			 __ATOMIC_RELAXED);
}
