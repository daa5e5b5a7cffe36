#include "store/inject.h"

#include "base/log.h"
#include "base/text.h"
#include "records/encode.h"
#include "store/inject_jit.h"
#include "store/perfdata_copy.h"
#include "sym/recorded.h"

struct injection {
	const struct inject_options *options;
	struct replay *replay;
	struct perfdata_copy copy;
	struct mapped_files files;
	struct jit_injector jit;
	struct map first_at_path; /* by the address of a path: the one file that the table can stand for */
	struct map told;	  /* the mappings that a sample has brought out */
	struct strbuf encoded;

	/* While a sample's files are visited. */
	const struct record *sample;
	struct error *error;
};

static const struct build_id *known_id(const struct inject_options *options, const char *path)
{
	vec_for_each(entry, &options->known)
		if (text_equal(entry->path, path))
			return &entry->id;
	return NULL;
}

static struct build_id find_id(struct injection *in, struct mapped_file *file, const struct record *record)
{
	const struct perfdata_build_id *listed = mapped_files_listed(&in->files, file->path);
	const struct build_id *known = known_id(in->options, file->path);
	struct dso_mapping mapping = mapped_files_describe(record);
	bool is_here;

	if (known)
		return *known;
	if (listed && !recorded_id_is_anothers(in->replay->dsos, &mapping))
		return listed->id;
	if (file->cpumode == PERF_RECORD_MISC_KERNEL)
		return recorded_kernel_code_id(in->replay->dsos, file->path);
	if (text_equal(file->path, VDSO_OBJECT) && dso_vdso_is_native(&mapping))
		return recorded_kernel_code_id(in->replay->dsos, file->path);
	if (*file->path != '/' || dso_path_is_jitdump(file->path))
		return (struct build_id){ 0 };
	struct build_id id = recorded_file_id(in->replay->dsos, &mapping, &is_here);

	file->is_out_of_reach = !is_here;
	file->found_by = mapping;
	/* An id that no file has keeps readers from taking the listed one. */
	if (listed && !id.size)
		return build_id_stand_in(&(struct stat){ .st_ino = mapping.inode, .st_size = 1 });
	return id;
}

static void identify(struct injection *in, struct mapped_file *file, const struct record *record)
{
	if (MOVE_LEAVING(file->is_identified, true) || file->is_anonymous)
		return;
	struct map_entry *first = map_insert(&in->first_at_path, (uintptr_t)file->path);

	first->pointer = first->pointer ?: file;
	if (!file->id.size && in->options->ids)
		file->id = find_id(in, file, record);
}

static const struct mapped_file *first_at_path(const struct injection *in, const struct mapped_file *file)
{
	return map_get(&in->first_at_path, (uintptr_t)file->path);
}

/* The table goes by path, and a path may stand for one file in each container. */
static bool table_can_tell(const struct injection *in, const struct mapped_file *file)
{
	const struct mapped_file *first = first_at_path(in, file);

	return first && build_id_equal(&first->id, &file->id);
}

static struct error *list_file(struct injection *in, struct mapped_file *file)
{
	if (MOVE_LEAVING(file->is_hit, true) || file->is_anonymous || (!in->options->ids && !file->is_jitted))
		return NULL;
	log_verbose("%s %s",
		    build_id_is_real(&file->id) ? build_id_format(&file->id).text : "no build-id for",
		    file->path);
	if (!build_id_is_real(&file->id))
		return NULL;
	/* While a container lives, perf looks for its files inside it, and then in the cache. */
	if (file->is_out_of_reach || file->is_jitted)
		recorded_keep(in->replay->dsos, file->found_by, file->path, &file->id);
	if (!table_can_tell(in, file) ||
	    (file->cpumode == PERF_RECORD_MISC_KERNEL && mapped_files_listed(&in->files, file->path)))
		return NULL;
	return perfdata_copy_list(&in->copy,
				  &(struct perfdata_build_id){ (char *)file->path, file->id, file->cpumode });
}

static struct error *write_mapping(struct injection *in, struct record record, const struct build_id *id)
{
	record.type = PERF_RECORD_MMAP2;
	record.mmap.build_id = id->bytes;
	record.mmap.build_id_size = id->size;
	strbuf_truncate(&in->encoded, 0);
	encode_record(&in->encoded, &record, &in->replay->file->header.events.items[record.event].attr);
	return perfdata_copy_write(&in->copy, in->encoded.text, in->encoded.length);
}

/* It goes just before the first sample that needs it. */
static struct error *tell_mapping(struct injection *in, const struct mapped_file *file,
				  const struct process *process, const struct mapping *mapping)
{
	const u64 identity[] = { process->pid, process->born, mapping->start, mapping->born,
				 (uintptr_t)file };
	struct record record = *in->sample;

	if (map_insert(&in->told, hash_bytes(identity, sizeof(identity)))->number++)
		return NULL;
	record.misc = PERF_RECORD_MISC_USER;
	record.mmap = process_describe_mapping(mapping);
	return write_mapping(in, record, &file->id);
}

static void hit(void *context, struct mapped_file *file, const struct process *process,
		const struct mapping *mapping)
{
	struct injection *in = context;

	if (!in->error && !file->is_hit)
		in->error = list_file(in, file);
	if (!in->error && mapping && in->options->ids == INJECT_HIT_IN_MAPPINGS)
		in->error = tell_mapping(in, file, process, mapping);
}

static bool needs_hits(const struct inject_options *options)
{
	return options->jit || options->ids == INJECT_HIT_IN_TABLE || options->ids == INJECT_HIT_IN_MAPPINGS;
}

/* A hardware trace is not decoded, and may have run through any file. */
static bool wants_all(const struct injection *in)
{
	return in->options->ids == INJECT_ALL_IN_TABLE || in->options->ids == INJECT_ALL_IN_MAPPINGS ||
	       in->replay->file->counts[PERFDATA_AUXTRACE_INFO];
}

/* `bytes` is empty for one that is made here. */
static struct error *take_mapping(struct injection *in, struct mapped_file *file, const struct record *record,
				  struct cursor bytes)
{
	enum inject_ids ids = in->options->ids;

	identify(in, file, record);
	if (wants_all(in))
		TRY(list_file(in, file));
	else if (ids == INJECT_HIT_IN_MAPPINGS && file->cpumode == PERF_RECORD_MISC_USER &&
		 !dso_path_is_jitdump(file->path))
		return NULL;
	bool adds_id = file->id.size && !record->mmap.build_id_size &&
		       (ids == INJECT_HIT_IN_MAPPINGS || ids == INJECT_ALL_IN_MAPPINGS ||
			first_at_path(in, file) != file);

	return adds_id || !bytes.size ? write_mapping(in, *record, &file->id)
				      : perfdata_copy_write(&in->copy, bytes.bytes, bytes.size);
}

static struct error *add_jit_mapping(void *context, const struct record *record)
{
	struct injection *in = context;
	struct mapped_file *file = mapped_files_add(&in->files, record);

	file->is_jitted = true;
	in->replay->now = MAX(in->replay->now, record->time);
	machine_follow(in->replay->machine, record);
	return take_mapping(in, file, record, (struct cursor){ 0 });
}

/* Runtimes switch their code between writable and executable all the time, and each switch is a mapping. */
static bool would_hide_functions(const struct injection *in, const struct record *record)
{
	const struct process *process =
		in->jit.functions ? tasks_process(in->replay->machine->tasks, record->pid, TIME_NEVER - 1)
				  : NULL;

	if (!process)
		return false;
	for (size_t i = process_first_past(process, record->mmap.start);
	     i < process->mappings.count &&
	     process->mappings.items[i].start < record->mmap.start + record->mmap.length;
	     i++) {
		const struct mapped_file *file =
			mapped_files_find(&in->files, process->mappings.items[i].image);

		if (file && file->is_jitted)
			return true;
	}
	return false;
}

static struct error *take_kernel_record(void *context, const struct record *record, struct cursor bytes,
					bool *drop)
{
	struct injection *in = context;

	if (in->jit.due.heap.count && record->time && record->time != UINT64_MAX)
		TRY(jit_injector_advance(&in->jit, record->time));
	if (record->type == PERF_RECORD_SAMPLE) {
		in->sample = record;
		if (needs_hits(in->options))
			mapped_files_visit(&in->files, record, hit, in);
		return MOVE(in->error) ?: perfdata_copy_write(&in->copy, bytes.bytes, bytes.size);
	}
	struct mapped_file *file = mapped_files_add(&in->files, record);

	*drop = file && (file->is_anonymous || text_after(file->path, "/memfd:")) &&
		would_hide_functions(in, record);
	if (*drop)
		return NULL;
	TRY(file ? take_mapping(in, file, record, bytes)
		 : perfdata_copy_write(&in->copy, bytes.bytes, bytes.size));
	return in->options->jit ? jit_injector_follow(&in->jit, record) : NULL;
}

static struct error *take_own_record(void *context, const struct perfdata_record *record)
{
	struct injection *in = context;

	if (record->type < PERFDATA_FIRST_TYPE)
		return NULL;
	jit_injector_learn(&in->jit, record);
	return perfdata_copy_own_record(&in->copy, record);
}

static struct error *flush(void *context)
{
	struct injection *in = context;

	return in->copy.writer ? perfdata_writer_flush(in->copy.writer) : NULL;
}

static void injection_free(struct injection *in)
{
	perfdata_copy_free(&in->copy);
	jit_injector_free(&in->jit);
	mapped_files_free(&in->files);
	map_free(&in->first_at_path);
	map_free(&in->told);
	strbuf_free(&in->encoded);
	replay_free(in->replay);
}

/* First, so that they take the place of the table's own. */
static struct error *replace_listed_ids(struct injection *in)
{
	vec_for_each(entry, &in->replay->file->header.build_ids) {
		const struct build_id *known = known_id(in->options, entry->path);

		if (known)
			TRY(perfdata_copy_list(&in->copy, &(struct perfdata_build_id){ entry->path, *known,
										       entry->cpumode }));
	}
	return NULL;
}

struct error *inject_run(struct perfdata *from, struct perfdata_destination to,
			 const struct inject_options *options)
{
	AUTO_VALUE(injection_free)
	struct injection in = { .options = options, .copy = { .from = from, .to = to } };
	/* The files of a directory were written side by side, and must be merged. */
	const struct replay_options how = { .itrace.skips = true,
					    .symfs = options->symfs,
					    .is_quiet = true,
					    .in_file_order =
						    !needs_hits(options) && from->sources.count == 1 };

	if (from->header.formats.swap)
		return error_remedy(
			error_new(ENOTSUP, "%s is from a machine of the other byte order", from->name),
			"Run inject there. `tally report` and `tally script` read it as it is.");
	TRY(error_prefix(perfdata_complete_header(from), "cannot read %s", from->name));
	TRY(replay_new(from, &how, &in.replay));
	in.files.replay = in.replay;
	in.jit = (struct jit_injector){ in.replay, options->jit_folder, add_jit_mapping, .context = &in };
	TRY(replace_listed_ids(&in));
	TRY(replay_run(in.replay, &(struct replay_sink){ .raw = take_own_record,
							 .due = take_kernel_record,
							 .pause = flush,
							 .context = &in }));
	if (options->jit)
		log_verbose("%zu functions from %zu jitdumps", in.jit.functions, in.jit.dumps);
	if (options->jit && !in.jit.seen.count)
		log_note("no process in %s has mapped a jitdump; node needs --perf-prof for that",
			 from->name);
	return perfdata_copy_finish(&in.copy);
}
