/* Targets for the files that a profiled process controls: ELF files, perf maps and jitdumps. */
#include "base/file.h"
#include "sym/demangle.h"
#include "sym/go_table.h"
#include "sym/jitdump.h"
#include "sym/jitdump_file.h"
#include "sym/kallsyms.h"
#include "sym/perf_map.h"
#include "sym/source.h"
#include "sym/unwind.h"
#include "sym/variables.h"
#include "tests/fuzz/fuzz.h"

/* The seeds keep their code within the first CODE_BYTES, of the file and of memory. */
enum {
	CODE_BYTES = 4096,
	PLACES = 256,
	STACK_ADDRESS = 0x10000,
};

struct survey {
	struct place places[PLACES];
	struct intern strings;
	struct inquiry inquiry;
};

static void survey_start(struct survey *survey)
{
	*survey = (struct survey){ 0 };
	for (u64 i = 0; i < PLACES; i++)
		survey->places[i] = (struct place){ .offset = i * (CODE_BYTES / PLACES) + i % 7,
						    .first_time = i % 3 * 1000,
						    .last_time = i % 3 * 3000 };
	survey->inquiry = inquiry_of_places(survey->places, PLACES, &survey->strings);
}

/* A name must come with bounds that hold its place. */
static void survey_end(struct survey *survey)
{
	const char *last = NULL;

	for (const struct place *place = survey->places; place < survey->places + PLACES; place++) {
		assert(!place->name || !place->size || place->offset - place->start < place->size);
		if (place->name && place->name != last)
			free(demangle(place->name));
		last = place->name;
	}
	inquiry_free(&survey->inquiry);
	intern_free(&survey->strings);
}

static void wrap_function(struct jitdump *dump, const struct jitdump_function *function)
{
	AUTO_CODE struct code code = { 0 };
	AUTO_STRBUF struct strbuf image = { 0 };

	if (jitdump_read_code(dump, function, &code))
		code_elf_write(&code, &image);
}

void fuzz_jitdump(const struct fuzz_input *input)
{
	struct jitdump_walk walk = { 0 };
	struct jitdump dump;
	struct survey survey;

	survey_start(&survey);
	jitdump_name(input->fd, UINT64_MAX, &survey.inquiry, NULL);
	survey_end(&survey);
	for (bool is_dump = jitdump_open(&dump, input->fd); is_dump && jitdump_next(&dump, &walk);)
		if (walk.record.type == JITDUMP_LOAD)
			wrap_function(&dump, &walk.function);
	window_free(&dump.window);
	/* That recording maps /jit-1.dump, which leads to the input. */
	if (fuzz_tries(input, 0, 8))
		fuzz_command("inject --jit --symfs . -i jit-pipe -o output");
}

/* The same text is read as kallsyms. */
void fuzz_perf_map(const struct fuzz_input *input)
{
	struct growth_mark marks[] = { { 20, 500 }, { 60, 2000 }, { 200, 7000 } };
	AUTO_VALUE(kallsyms_free) struct kallsyms kernel = { 0 };
	struct survey survey;

	survey_start(&survey);
	perf_map_name(input->fd, &(growth_marks){ .items = marks, .count = ARRAY_SIZE(marks) },
		      &survey.inquiry);
	kallsyms_read(&kernel, FUZZ_FILE, &(bool){ false });
	kallsyms_name(&kernel, &survey.inquiry, true);
	survey_end(&survey);
}

static bool locate(void *context, u64 address, struct unwind_code *out)
{
	*out = (struct unwind_code){ .end = CODE_BYTES, .dso = context };
	return address < CODE_BYTES;
}

/* Every other word of the stack is a return address, and the rest point further up. */
static void walk_stacks(struct unwinder *unwinder, struct dso *dso, const unwind_rows *rows)
{
	AUTO(elf_file_release) struct elf_file *file = dso_elf(dso);
	u64 stack[32];
	struct unwind_request request = { .arch = file->header.e_machine == EM_AARCH64 ? UNWIND_ARM64
										       : UNWIND_X86_64,
					  .frame.known = UINT32_MAX,
					  .stack = stack,
					  .stack_address = STACK_ADDRESS,
					  .stack_size = sizeof(stack),
					  .locate = locate,
					  .context = dso };

	for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
		stack[i] = i % 2 ? rows->items[i % rows->count].start + 1
				 : STACK_ADDRESS + (i + 2) * sizeof(u64);
	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		request.frame.registers[i] = STACK_ADDRESS;
	for (size_t i = 0; i < MIN(rows->count, 16); i++) {
		struct unwind_stack frames = { .depth = 0 };

		request.frame.pc = rows->items[i].start;
		unwinder_walk(unwinder, &request, &frames);
	}
}

/* The kernel's side searches the rows, so they must be in order. */
void fuzz_cfi(const struct fuzz_input *input)
{
	AUTO(dsos_free) struct dsos *dsos = dsos_new(&(struct dsos_options){ .symfs = "." });
	AUTO(dso_release) struct dso *dso = dsos_find(dsos, "/" FUZZ_FILE, &(struct build_id){ 0 });
	AUTO(unwinder_free) struct unwinder *unwinder = unwinder_new();
	struct unwind_rules *rules = unwinder_rules(unwinder, dso);
	AUTO_VEC unwind_rows rows = { 0 };

	if (!rules)
		return;
	unwind_rules_read(rules, 0, CODE_BYTES, &rows);
	assert(rows.items[0].start == 0 && vec_last(&rows).start < CODE_BYTES);
	for (size_t i = 1; i < rows.count; i++)
		assert(rows.items[i - 1].start < rows.items[i].start);
	walk_stacks(unwinder, dso, &rows);
}

void fuzz_pclntab(const struct fuzz_input *input)
{
	AUTO(elf_file_release) struct elf_file *file = elf_file_open(file_open_regular(FUZZ_FILE));
	struct survey survey;

	if (!file)
		return;
	survey_start(&survey);
	go_table_name(file, &survey.inquiry);
	survey_end(&survey);
	fuzz_cfi(input);
}

void fuzz_elf(const struct fuzz_input *input)
{
	AUTO(dsos_free) struct dsos *dsos = dsos_new(&(struct dsos_options){ .symfs = "." });
	AUTO(dso_release) struct dso *dso = dsos_find(dsos, "/" FUZZ_FILE, &(struct build_id){ 0 });
	AUTO_VALUE(variables_free) struct variables variables = { 0 };
	struct variable variable;
	struct survey survey;

	survey_start(&survey);
	dso_name(dso, survey.places, PLACES, &survey.strings);
	survey_end(&survey);
	for (u64 address = 0; address < CODE_BYTES; address += 100)
		variables_find(&variables, &(struct code_mapping){ dso, 0, CODE_BYTES, 0 }, address,
			       &variable);
}

/* Most of this parser is libdw's, but tally must outlive what it does. */
void fuzz_dwarf(const struct fuzz_input *input)
{
	AUTO(dsos_free) struct dsos *dsos = dsos_new(&(struct dsos_options){ .symfs = "." });
	AUTO(dso_release) struct dso *dso = dsos_find(dsos, "/" FUZZ_FILE, &(struct build_id){ 0 });
	AUTO(source_close) struct source *source = source_open(dso);
	AUTO_INTERN struct intern strings = { 0 };
	AUTO_VEC source_frames frames = { 0 };

	for (u64 offset = 0; source && offset < CODE_BYTES; offset += 7)
		source_lookup(source, offset, &strings, &frames);
}
