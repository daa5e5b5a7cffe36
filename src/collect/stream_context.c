#include "collect/stream_context.h"

#include "records/encode.h"
#include "records/proc_scan.h"
#include "sym/root.h"

enum {
	REMEMBERED_LIMIT = 1 << 16 /* threads, cgroups or files; past it, they are told again */
};

static const struct sampling_options *options_of(const struct stream_context *context)
{
	return &context->host->request->options;
}

static void add_record(void *argument, const struct record *record)
{
	struct stream_context *context = argument;
	struct record own = *record;

	own.id = stream_id(0, 0, 0);
	own.time += own.time ? context->host->clock_offset : 0;
	if (own.type == PERF_RECORD_MMAP2)
		own.misc = PERF_RECORD_MISC_USER;
	encode_record(&context->piece->records, &own, &context->layout);
}

/* `id` may be NULL. At time 0 it counts from the start of the stream. */
static void add_mapping(struct stream_context *context, const struct process *process,
			struct mapping *mapping, const struct build_id *id, u64 time)
{
	struct record record = { .type = PERF_RECORD_MMAP2,
				 .time = time,
				 .pid = process->pid,
				 .tid = process->pid,
				 .mmap = process_describe_mapping(mapping) };

	if (id) {
		record.mmap.build_id = id->bytes;
		record.mmap.build_id_size = id->size;
	}
	add_record(context, &record);
	mapping->streamed = context->generation;
}

static bool is_first_sight(struct map *seen, u64 key)
{
	if (seen->count == REMEMBERED_LIMIT)
		map_free(seen);
	return !MOVE_LEAVING(map_insert(seen, key)->number, true);
}

static const struct build_id *real_id(const struct dso *dso)
{
	return build_id_is_real(dso_id(dso)) ? dso_id(dso) : NULL;
}

static void pass_on_jit(struct stream_context *context, struct dso *jit)
{
	if (jit && is_first_sight(&context->files, dso_number(jit)))
		vec_push(&context->piece->files, (struct stream_file){ dso_hold(jit), NULL });
}

/* False if the table of build-ids has another file at this path. */
static bool list_in_table(struct stream_context *context, const char *path, struct dso *dso)
{
	u32 number = intern_string(&context->paths, path);

	if (number == context->ids.count) {
		vec_push(&context->ids, *dso_id(dso));
		vec_push(&context->piece->files, (struct stream_file){ dso_hold(dso), mem_string(path) });
	}
	return build_id_equal(&context->ids.items[number], dso_id(dso));
}

/*
 * The table of build-ids goes by path, and a path may stand for one file in each container. So a mapping that
 * the table cannot identify is told once more, with its id.
 */
static void identify(struct stream_context *context, struct process *process, struct mapping *mapping,
		     u64 time)
{
	if (MOVE_LEAVING(mapping->identified, context->generation) == context->generation)
		return;
	struct dso *dso = process_dso(process, mapping);

	if (mapping->image->anonymous) {
		pass_on_jit(context, dso);
		return;
	}
	/* With --overwrite, the table may have the path from before the last restart. */
	bool is_listed = real_id(dso) && list_in_table(context, mapping->image->path, dso) &&
			 !options_of(context)->stream.overwrite;

	if (!dso_id(dso)->size || (root_is_own(process->root) && (is_listed || !real_id(dso))))
		return;
	add_mapping(context, process, mapping, dso_id(dso), time);
	if (is_first_sight(&context->files, dso_number(dso)))
		vec_push(&context->piece->files, (struct stream_file){ dso_hold(dso), NULL });
}

static bool lists_all_files(const struct stream_context *context)
{
	return options_of(context)->stream.all_build_ids && !options_of(context)->stream.no_build_ids;
}

static void add_process(struct stream_context *context, struct process *process)
{
	const struct sampling_options *options = options_of(context);

	pass_on_jit(context, process->jit);
	if (options->stream.no_earlier_mappings)
		return;
	vec_for_each(mapping, &process->mappings) {
		bool wants_id = options->build_id_mmap && !mapping->image->anonymous &&
				!mapping->image->build_id.size;

		add_mapping(context, process, mapping,
			    wants_id ? real_id(process_dso(process, mapping)) : NULL, 0);
		if (lists_all_files(context))
			identify(context, process, mapping, 0);
	}
	if (options->stream.addresses && process->mappings.count)
		proc_scan_data(process->pid, add_record, context);
}

void stream_context_restart(struct stream_context *context)
{
	AUTO_VEC living_threads threads = tasks_list_living(context->host->tasks);

	stream_context_free(context);
	context->generation++;
	if (options_of(context)->stream.no_earlier_tasks)
		return;
	vec_for_each(thread, &threads) {
		add_record(context, &(struct record){ .type = PERF_RECORD_COMM,
						      .pid = thread->process->pid,
						      .tid = thread->tid,
						      .comm = thread->comm });
		if (thread == &vec_last(&threads) || thread[1].process != thread->process)
			add_process(context, thread->process);
	}
}

void stream_context_follow_mmap(struct stream_context *context, const struct record *record)
{
	struct process *process = tasks_process(context->host->tasks, record->pid, record->time);
	struct mapping *mapping = process && record->mmap.executable
					  ? process_mapping(process, record->mmap.start, record->time)
					  : NULL;

	if (!mapping)
		return;
	mapping->streamed = context->generation;
	mapping->identified = 0;
	pass_on_jit(context, process->jit);
	if (lists_all_files(context))
		identify(context, process, mapping, record->time);
}

void stream_context_follow_task(struct stream_context *context, const struct record *record)
{
	map_remove(&context->threads, record->tid);
}

/* Once records have been missed, what the reader knows of a task may be its parent's, or an earlier one's. */
void stream_context_add_thread(struct stream_context *context, const struct record *sample)
{
	if (context->gaps != context->host->gaps) {
		context->gaps = context->host->gaps;
		context->generation++;
		map_free(&context->threads);
	}
	if (!context->gaps || sample->tid <= 0 || !is_first_sight(&context->threads, sample->tid))
		return;
	const char *comm = tasks_comm(context->host->tasks, sample->pid, sample->tid, sample->time);

	if (comm)
		add_record(context, &(struct record){ .type = PERF_RECORD_COMM,
						      .time = sample->time,
						      .pid = sample->pid,
						      .tid = sample->tid,
						      .comm = comm });
}

void stream_context_add_cgroup(struct stream_context *context, const struct record *sample)
{
	u64 id = sample->sample.cgroup;

	if (MOVE_LEAVING(context->last_cgroup, id) == id || !id || !is_first_sight(&context->cgroups, id))
		return;
	const char *path = cgroup_names_get(context->host->machine->cgroups, id, sample->time)->path;

	if (path)
		add_record(context, &(struct record){ .type = PERF_RECORD_CGROUP, .cgroup = { id, path } });
}

void stream_context_add_code(struct stream_context *context, const struct record *sample, const u64 *frames,
			     size_t depth)
{
	struct tasks *tasks = context->host->tasks;
	struct process *process = depth ? tasks_process(tasks, sample->pid, sample->time) : NULL;
	struct mapping *mapping = NULL;

	for (size_t i = 0; process && i < depth; i++) {
		if (mapping && mapping->start <= frames[i] && frames[i] < mapping->end)
			continue;
		mapping = i ? process_mapping(process, frames[i], sample->time)
			    : tasks_leaf_mapping(tasks, process, frames[i], sample->time);
		/* It came from /proc: the kernel's record was lost, or there is none, as after mremap(). */
		if (mapping && mapping->streamed != context->generation)
			add_mapping(context, process, mapping, NULL, sample->time);
		if (mapping && !options_of(context)->stream.no_build_ids)
			identify(context, process, mapping, sample->time);
	}
}

void stream_context_free(struct stream_context *context)
{
	map_free(&context->threads);
	map_free(&context->cgroups);
	map_free(&context->files);
	intern_free(&context->paths);
	vec_free(&context->ids);
	context->last_cgroup = 0;
}
