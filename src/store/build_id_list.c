#include "store/build_id_list.h"

#include "store/mapped_files.h"

/* A stand-in means nothing to other tools. */
static void add(build_id_list *list, const char *path, struct build_id id)
{
	if (build_id_stand_in_size(&id))
		id = (struct build_id){ 0 };
	vec_push(list, (struct perfdata_build_id){ .path = mem_string(path), .id = id });
}

static int compare_entries(const void *one, const void *other)
{
	const struct perfdata_build_id *a = one, *b = other;

	return strcmp(a->path, b->path) ?: memcmp(&a->id, &b->id, sizeof(a->id));
}

static void sort_without_repeats(build_id_list *list)
{
	size_t kept = 0;

	vec_sort(list, compare_entries);
	vec_for_each(entry, list) {
		if (kept && !compare_entries(entry, &list->items[kept - 1]))
			free(entry->path);
		else
			list->items[kept++] = *entry;
	}
	list->count = kept;
}

static void list_profile(const struct profile *profile, build_id_list *out)
{
	vec_for_each(file, &profile->files) {
		const struct build_id id = build_id_parse(profile_text(profile, file->build_id));

		if (id.size && !build_id_stand_in_size(&id))
			add(out, profile_text(profile, file->path), id);
	}
	sort_without_repeats(out);
}

struct hits {
	struct mapped_files files;
	struct map jit_pids;
};

static void hit(void *context, struct mapped_file *file, const struct process *process,
		const struct mapping *mapping)
{
	struct hits *hits = context;

	if (file->is_anonymous && process)
		map_insert(&hits->jit_pids, process->pid);
	else
		file->is_hit = true;
}

static struct error *take_record(void *context, const struct record *record, struct cursor bytes, bool *drop)
{
	struct hits *hits = context;

	if (record->type == PERF_RECORD_SAMPLE)
		mapped_files_visit(&hits->files, record, hit, hits);
	else
		mapped_files_add(&hits->files, record);
	return NULL;
}

static void list_hit_files(struct hits *hits, build_id_list *out)
{
	vec_for_each(item, &hits->files.all) {
		const struct mapped_file *file = *item;
		const struct perfdata_build_id *listed =
			file->id.size ? NULL : mapped_files_listed(&hits->files, file->path);

		if (file->is_hit)
			add(out, listed ? listed->path : file->path, listed ? listed->id : file->id);
	}
	map_for_each(entry, &hits->jit_pids) {
		AUTO_FREE char *path = mem_format("/tmp/perf-%llu.map", entry->key);

		add(out, path, (struct build_id){ 0 });
	}
	sort_without_repeats(out);
}

static struct error *list_hits(struct perfdata *file, build_id_list *out)
{
	AUTO(replay_free) struct replay *replay = NULL;

	TRY(replay_new(file, &(struct replay_options){ .is_quiet = true }, &replay));
	struct hits hits = { .files.replay = replay };
	struct error *err = replay_run(replay, &(struct replay_sink){ .due = take_record, .context = &hits });

	list_hit_files(&hits, out);
	mapped_files_free(&hits.files);
	map_free(&hits.jit_pids);
	return err;
}

struct error *build_id_list_read(struct stored *stored, bool only_hit, build_id_list *out)
{
	struct perfdata *file = stored->stream;

	if (!file) {
		list_profile(stored->profile, out);
		return NULL;
	}
	/* A hardware trace is not decoded, and may have run through any file. */
	bool has_trace = file->header.features[FEATURE_AUXTRACE].text;
	bool has_table = file->header.features[FEATURE_BUILD_ID].text || file->header.build_ids.count;

	if (file->is_pipe || !has_table || (only_hit && !has_trace))
		return list_hits(file, out);
	vec_for_each(entry, &file->header.build_ids)
		add(out, entry->path, entry->id);
	return NULL;
}

void build_id_list_free(build_id_list *list)
{
	vec_for_each(entry, list)
		free(entry->path);
	vec_free(list);
}
