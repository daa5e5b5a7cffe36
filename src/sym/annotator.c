#include "sym/annotator.h"

#include "base/text.h"
#include "sym/code_elf.h"
#include "sym/demangle.h"
#include "sym/disassembler.h"
#include "sym/source.h"

enum {
	FUNCTION_LIMIT_MIB = 16,
	OPEN_FILE_LIMIT = 128, /* each takes up to three descriptors */
};

/* One file of the profile. */
struct open_file {
	struct machine_code code;
	struct source *source;
	struct code_texts kept_lines;
};

struct annotator {
	const struct profile *profile;
	struct annotator_options options;
	struct disassembler *disassembler;
	struct code_finder *finder;
	struct source_texts texts;
	struct map files;
	struct intern strings;
};

typedef VEC(struct annotation *) annotation_list;
typedef VEC(struct place) place_list;

struct error *annotator_new(const struct profile *profile, const struct annotator_options *options,
			    struct annotator **out)
{
	struct disassembler *disassembler;

	TRY(disassembler_open(options->intel_syntax, &disassembler));
	*out = NEW(struct annotator);
	**out = (struct annotator){ .profile = profile,
				    .options = *options,
				    .disassembler = disassembler,
				    .finder = code_finder_new(&options->code),
				    .texts.paths = options->sources };
	return NULL;
}

static void close_files(struct annotator *annotator)
{
	map_for_each(entry, &annotator->files) {
		struct open_file *file = entry->pointer;

		source_close(file->source);
		machine_code_free(&file->code);
		code_texts_free(&file->kept_lines);
		free(file);
	}
	map_free(&annotator->files);
}

void annotator_free(struct annotator *annotator)
{
	close_files(annotator);
	code_finder_free(annotator->finder);
	disassembler_close(annotator->disassembler);
	source_texts_free(&annotator->texts);
	intern_free(&annotator->strings);
	free(annotator);
}

static const struct profile_frame *frame_of(const struct annotator *annotator,
					    const struct annotation *function)
{
	return &annotator->profile->frames.items[function->frame];
}

static struct open_file *open_file(struct annotator *annotator, const struct annotation *function)
{
	u32 number = frame_of(annotator, function)->file;
	struct open_file *file = map_get(&annotator->files, number);

	if (file)
		return file;
	if (annotator->files.count == OPEN_FILE_LIMIT)
		close_files(annotator);
	map_put(&annotator->files, number, file = NEW(struct open_file));
	struct machine_code *code = &file->code;

	machine_code_find(annotator->finder, annotator->profile, function->frame, code);
	if (!code->missing && !disassembler_knows(code->machine))
		code->missing = mem_string("its code is neither x86 nor arm64");
	if (code->missing || !code->lines || !annotator->options.lines)
		return file;
	file->source = source_open(code->lines);
	code_texts_read(code->file, &file->kept_lines);
	return file;
}

/* An address of an earlier boot, or of a module that was unloaded, may now hold other code. */
static bool is_same_code(const struct annotator *annotator, const struct machine_code *code,
			 const struct annotation *function, const struct place *place)
{
	const struct profile *profile = annotator->profile;
	const struct profile_frame *frame = frame_of(annotator, function);
	const struct profile_function *recorded = &profile->functions.items[frame->function];

	return !code->is_kernel || !machine_code_is_address(frame->offset) ||
	       (place->name && recorded->start == function->start &&
		text_equal(place->name, profile_text(profile, recorded->system_name ?: recorded->name)));
}

/* `place` answers for the function's frame, at `address`. Returns why not, for the caller to free. */
static char *disassemble(struct annotator *annotator, const struct machine_code *code,
			 struct annotation *function, const struct place *place, u64 address)
{
	u64 inside = place->offset - place->start;

	function->start = frame_of(annotator, function)->offset - inside;
	function->is_unplaced = code->is_unplaced;
	if (!frame_of(annotator, function)->function || (!place->size && !code->is_kernel))
		return mem_string("no symbol or unwind entry shows where its functions begin; install its "
				  "debug file");
	if (!place->size || !is_same_code(annotator, code, function, place))
		return mem_string("that code is no longer where it was recorded; record again");
	if (place->size > FUNCTION_LIMIT_MIB << 20)
		return mem_format("it is larger than %d MiB", FUNCTION_LIMIT_MIB);
	AUTO_FREE u8 *bytes = machine_code_read(code, address - inside, place->size);

	if (!bytes)
		return mem_string("the file that was found does not hold its code");
	disassembler_decode(annotator->disassembler, code->machine, bytes, place->size,
			    code->is_unplaced ? 0 : address - inside, function);
	return NULL;
}

static void disassemble_all(struct annotator *annotator, const struct machine_code *code,
			    const annotation_list *functions)
{
	AUTO_FREE struct place *places = NEW_ARRAY(struct place, functions->count);
	AUTO_FREE u64 *addresses = NEW_ARRAY(u64, functions->count);

	for (size_t i = 0; i < functions->count; i++) {
		if (!machine_code_address(code, frame_of(annotator, functions->items[i])->offset,
					  &addresses[i]))
			addresses[i] = UINT64_MAX;
		places[i] = machine_code_place(code, addresses[i]);
	}
	dso_name(code->names, places, functions->count, &annotator->strings);
	for (size_t i = 0; i < functions->count; i++)
		functions->items[i]->missing =
			disassemble(annotator, code, functions->items[i], &places[i], addresses[i]);
}

static void name_target(struct annotation *function, struct instruction *instruction, const char *name,
			u64 offset)
{
	AUTO_FREE char *inside = offset ? mem_format("%s+0x%llx", name, offset) : NULL;

	instruction->target_name = annotation_add_text(function, inside ?: name);
}

static void name_own_targets(const struct annotator *annotator, struct annotation *function)
{
	AUTO_STRBUF struct strbuf name = { 0 };

	profile_frame_name(annotator->profile, function->frame, &name);
	vec_for_each(instruction, &function->instructions)
		if (instruction->reference && annotation_find(function, instruction->target) >= 0)
			name_target(function, instruction, strbuf_text(&name),
				    instruction->target - function->instructions.items[0].address);
}

/* Data has no names here, and asking for them would only start a search for debug files. */
static bool wants_name(const struct instruction *instruction)
{
	return !instruction->target_name &&
	       (instruction->reference == REFERS_BY_JUMP || instruction->reference == REFERS_BY_CALL);
}

static void name_other_targets(struct annotator *annotator, const struct machine_code *code,
			       const annotation_list *functions)
{
	AUTO_VEC place_list places = { 0 };

	vec_for_each(function, functions)
		vec_for_each(instruction, &(*function)->instructions)
			if (wants_name(instruction))
				vec_push(&places, machine_code_place(code, instruction->target));
	if (!places.count)
		return;
	dso_name(code->names, places.items, places.count, &annotator->strings);
	const struct place *next = places.items;

	vec_for_each(function, functions) {
		vec_for_each(instruction, &(*function)->instructions) {
			const struct place *place = wants_name(instruction) ? next++ : NULL;

			if (!place || !place->name)
				continue;
			AUTO_FREE char *readable = annotator->options.mangled ? NULL : demangle(place->name);

			name_target(*function, instruction, readable ?: place->name,
				    place->offset - place->start);
		}
	}
}

static const char *line_text(struct annotator *annotator, const struct open_file *file,
			     const struct source_frame *line, struct annotation *function)
{
	if (!annotator->options.texts)
		return NULL;
	return code_texts_find(&file->kept_lines, line->file, line->line)
		       ?: source_texts_line(&annotator->texts, line->file, line->line, file->code.file,
					    &function->has_newer_source);
}

static void find_lines(struct annotator *annotator, const struct open_file *file, struct annotation *function)
{
	AUTO_MAP struct map known = { 0 }, paths = { 0 };
	struct source_frame found;
	u64 offset = function->start + file->code.shift;

	vec_for_each(instruction, &function->instructions) {
		bool has_line = source_line(file->source, offset, &annotator->strings, &found);

		offset += instruction->size;
		if (!has_line || !found.file || !found.line)
			continue;
		struct map_entry *path = map_insert(&paths, (uintptr_t)found.file);

		path->number = path->number ?: annotation_add_text(function, found.file);
		struct map_entry *line = map_insert(&known, path->number << 32 | found.line);

		if (!line->number) {
			u32 text = annotation_add_text(function,
						       line_text(annotator, file, &found, function) ?: "");

			vec_push(&function->lines, (struct annotated_line){ path->number, text, found.line });
			line->number = function->lines.count;
		}
		instruction->line = line->number;
	}
}

static void fill_from_file(struct annotator *annotator, const annotation_list *functions)
{
	const struct open_file *file = open_file(annotator, functions->items[0]);

	if (file->code.missing) {
		vec_for_each(function, functions)
			(*function)->missing = mem_string(file->code.missing);
		return;
	}
	disassemble_all(annotator, &file->code, functions);
	vec_for_each(function, functions) {
		if ((*function)->missing)
			continue;
		name_own_targets(annotator, *function);
		if (file->source)
			find_lines(annotator, file, *function);
		annotation_settle(*function);
	}
	if (!file->code.is_unplaced)
		name_other_targets(annotator, &file->code, functions);
}

void annotator_fill(struct annotator *annotator, struct annotation *functions, size_t count)
{
	AUTO_VEC annotation_list of_file = { 0 };

	for (size_t first = 0; first < count; first++) {
		if (functions[first].missing || functions[first].instructions.count)
			continue;
		of_file.count = 0;
		for (size_t i = first; i < count; i++)
			if (frame_of(annotator, &functions[i])->file ==
			    frame_of(annotator, &functions[first])->file)
				vec_push(&of_file, &functions[i]);
		fill_from_file(annotator, &of_file);
	}
}
