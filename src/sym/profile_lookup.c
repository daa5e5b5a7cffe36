#include "sym/profile_lookup.h"

#include "sym/demangle.h"
#include "sym/source.h"

typedef VEC(u32) frame_list;

struct lookup {
	struct profile *profile;
	const struct lookup_options *options;
	struct dsos *dsos;
	struct intern strings;
	struct map readable; /* from a name in `strings` to the profile's string for its demangled form */
};

static u32 add_function(struct lookup *lookup, const char *name, u64 start)
{
	return demangle_function(lookup->profile, &lookup->readable, name, start);
}

static void name_frames(struct lookup *lookup, struct dso *dso, const frame_list *frames, bool again)
{
	struct profile *profile = lookup->profile;
	AUTO_VEC VEC(struct place) places = { 0 };
	AUTO_VEC frame_list asked = { 0 };

	vec_for_each(frame, frames) {
		if (again || !profile->functions.items[profile->frames.items[*frame].function].name) {
			vec_push(&places, (struct place){ .offset = profile->frames.items[*frame].offset });
			vec_push(&asked, *frame);
		}
	}
	if (places.count)
		dso_name(dso, places.items, places.count, &lookup->strings);
	for (size_t i = 0; i < places.count; i++) {
		const struct place *place = &places.items[i];
		u32 *function = &profile->frames.items[asked.items[i]].function;

		if (place->name || (place->size && !*function))
			*function = add_function(lookup, place->name, place->start);
	}
}

static void find_lines(struct lookup *lookup, struct dso *dso, const frame_list *frames)
{
	struct profile *profile = lookup->profile;
	AUTO(source_close) struct source *source = NULL;
	AUTO_VEC source_frames found = { 0 };
	AUTO_VEC VEC(struct profile_line) lines = { 0 };
	struct source_frame innermost;

	vec_for_each(number, frames) {
		const struct profile_frame *frame = &profile->frames.items[*number];

		if (frame->line_count > (lookup->options->inlines ? 1 : 0))
			continue;
		if (!source && !(source = source_open(dso)))
			return;
		found.count = lines.count = 0;
		if (lookup->options->inlines)
			source_lookup(source, frame->offset, &lookup->strings, &found);
		else if (source_line(source, frame->offset, &lookup->strings, &innermost))
			vec_push(&found, innermost);
		vec_for_each(each, &found) {
			u32 function = each == &vec_last(&found)
					       ? frame->function
					       : add_function(lookup, each->function ?: "??", 0);

			vec_push(&lines,
				 (struct profile_line){ function, profile_string(profile, each->file ?: ""),
							each->line });
		}
		if (lines.count)
			profile_set_lines(profile, *number, lines.items, lines.count);
	}
}

static void look_in_file(struct lookup *lookup, const struct profile_file *file, const frame_list *frames)
{
	const struct lookup_options *options = lookup->options;
	const char *path = profile_text(lookup->profile, file->path);
	struct build_id id = build_id_parse(profile_text(lookup->profile, file->build_id));
	AUTO(dso_release) struct dso *dso = dsos_find(lookup->dsos, path, &id);
	/* Without an id, the file at that path may be another, unless it gave the names or was chosen. */
	bool is_same_file = id.size || options->files.symfs || options->named;

	if (!options->named && file->cpumode == CPUMODE_KERNEL && *path == '[' && options->files.kallsyms) {
		AUTO(dso_release) struct dso *kernel = dsos_kernel(lookup->dsos);

		name_frames(lookup, kernel, frames, true);
	} else if (!options->named && is_same_file && file->cpumode == CPUMODE_USER &&
		   (options->files.symfs || lookup->profile->foreign)) {
		name_frames(lookup, dso, frames, false);
	}
	if (is_same_file && (options->lines || options->inlines))
		find_lines(lookup, dso, frames);
}

/* By file, the frames that rows use: those that a filter has left. */
static frame_list *frames_in_use(const struct profile *profile)
{
	frame_list *by_file = NEW_ARRAY(frame_list, profile->files.count);
	AUTO_FREE bool *seen_stacks = NEW_ARRAY(bool, profile->stacks.count);
	AUTO_FREE bool *seen_frames = NEW_ARRAY(bool, profile->frames.count);

	vec_for_each(row, &profile->rows) {
		for (u32 at = row->stack; at && !seen_stacks[at]; at = profile->stacks.items[at].callers)
			seen_stacks[at] = seen_frames[profile->stacks.items[at].frame] = true;
	}
	for (u32 frame = 0; frame < profile->frames.count; frame++)
		if (seen_frames[frame])
			vec_push(&by_file[profile->frames.items[frame].file], frame);
	return by_file;
}

static void demangle_names(struct profile *profile)
{
	vec_for_each(function, &profile->functions) {
		AUTO_FREE char *readable =
			function->system_name ? NULL : demangle(profile_text(profile, function->name));

		if (readable) {
			function->system_name = function->name;
			function->name = profile_string(profile, readable);
		}
	}
	id_table_free(&profile->function_ids);
}

void profile_lookup(struct profile *profile, const struct lookup_options *options)
{
	if (profile->foreign)
		demangle_names(profile);
	else if (!options->lines && !options->inlines && !options->files.symfs && !options->files.kallsyms)
		return;
	AUTO(dsos_free) struct dsos *dsos = dsos_new(&options->files);
	AUTO_FREE frame_list *by_file = frames_in_use(profile);
	struct lookup lookup = { .profile = profile, .options = options, .dsos = dsos };

	for (u32 file = 0; file < profile->files.count; file++) {
		if (by_file[file].count && profile->files.items[file].path)
			look_in_file(&lookup, &profile->files.items[file], &by_file[file]);
		vec_free(&by_file[file]);
	}
	intern_free(&lookup.strings);
	map_free(&lookup.readable);
}
