/* Names places in an ELF file from each source in turn, the cheapest first. */
#include "sym/dso_private.h"
#include "sym/go_table.h"
#include "sym/plt.h"
#include "sym/symtab.h"

struct naming {
	struct elf_file *file;
	struct eh_frame *frames;
	struct inquiry *inquiry;
};

static bool name_from_table(const struct naming *naming, const struct elf_file *holder, u32 type,
			    bool is_whole)
{
	struct symtab table;

	if (!holder || !symtab_find(holder, type, &table))
		return false;
	table.is_whole = is_whole;
	table.shift = debug_file_shift(holder, naming->file);
	symtab_name(&table, naming->frames, naming->inquiry);
	return true;
}

/* Takes `debug` over. Tells whether nothing more need be looked for. */
static bool name_from_debug_file(const struct naming *naming, struct elf_file *debug, bool is_whole)
{
	bool has_table = name_from_table(naming, debug, SHT_SYMTAB, is_whole);

	elf_file_release(debug);
	return (has_table && is_whole) || !naming->inquiry->questions.count;
}

static void name_from_symbols(struct dso *dso, const struct naming *naming)
{
	const struct debug_search search = dso_debug_search(dso, naming->file, ".symtab");

	plt_name(naming->file, naming->inquiry);
	name_from_table(naming, naming->file, SHT_SYMTAB, true);
	name_from_table(naming, naming->file, SHT_DYNSYM, false);
	go_table_name(naming->file, naming->inquiry);
	if (!naming->inquiry->questions.count || effort_has_run_out(naming->inquiry->effort) ||
	    name_from_debug_file(naming, dso_local_debug_file(dso, &search), true) ||
	    name_from_debug_file(naming, debug_file_unpack(naming->file, naming->inquiry->effort), false))
		return;
	if (!elf_file_section(naming->file, ".debug_info"))
		name_from_debug_file(naming, dso_remote_debug_file(dso, &search), true);
}

static void bound_unnamed(const struct naming *naming)
{
	struct fde fde = { 0 };

	vec_for_each(question, &naming->inquiry->questions) {
		if (question->address >= fde.end && !eh_frame_find(naming->frames, question->address, &fde))
			return;
		if (question->address >= fde.start)
			question_answer(question, NULL, fde.start, fde.end - fde.start);
	}
}

static void name_places(struct dso *dso, struct elf_file *file, struct place *places, size_t count,
			struct intern *strings, struct effort *effort)
{
	AUTO(eh_frame_close) struct eh_frame *frames = eh_frame_open(file, effort);
	AUTO_INQUIRY struct inquiry inquiry = { .strings = strings, .effort = effort };
	const struct naming naming = { .file = file, .frames = frames, .inquiry = &inquiry };
	u64 address;

	for (size_t i = 0; i < count; i++)
		if (elf_file_address_of(file, places[i].offset, &address))
			vec_push(&inquiry.questions, (struct question){ address, &places[i] });
	inquiry_sort(&inquiry);
	name_from_symbols(dso, &naming);
	if (frames)
		bound_unnamed(&naming);
	/* Some of what was read may belong to the file's new contents. */
	for (size_t i = 0, end = elf_file_is_unchanged(file) ? 0 : count; i < end; i++)
		question_answer(&(struct question){ .place = &places[i] }, NULL, 0, 0);
}

void file_name(struct dso *dso, struct place *places, size_t count, struct intern *strings,
	       struct effort *effort)
{
	AUTO(elf_file_release) struct elf_file *file = dso_fetch_elf(dso);

	if (!file)
		return;
	name_places(dso, file, places, count, strings, effort);
	dso_keep_within_reach(dso, file);
}
