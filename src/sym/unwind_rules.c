#include "sym/unwind_rules.h"

#include "sym/debug_frame.h"
#include "sym/unwind_cfi.h"
#include "sym/unwind_gap.h"

/*
 * A gap between functions that is shorter than this keeps the rule before it. Most are padding, but glibc
 * ends the entry of clone() just before its system call.
 */
enum {
	SHORT_GAP = 16
};

struct unwind_rules {
	enum unwind_arch arch;
	struct elf_file *file;
	struct eh_frame *eh_frame;	 /* or NULL */
	struct debug_frame *debug_frame; /* or NULL; opened at the first gap in `eh_frame` */
	bool tried_debug_frame;
};

struct unwind_rules *unwind_rules_open(struct elf_file *file)
{
	u16 machine = file->header.e_machine;

	if (!file->is_64_bit || (machine != EM_X86_64 && machine != EM_AARCH64))
		return NULL;

	struct unwind_rules *rules = NEW(struct unwind_rules);

	rules->arch = machine == EM_AARCH64 ? UNWIND_ARM64 : UNWIND_X86_64;
	rules->file = elf_file_hold(file);
	rules->eh_frame = eh_frame_open(file);
	/* Go's .debug_frame says nothing of frame pointers, which alone lead from one of its stacks to the
	 * next. */
	rules->tried_debug_frame = elf_file_section(file, ".go.buildinfo");
	return rules;
}

void unwind_rules_close(struct unwind_rules *rules)
{
	if (!rules)
		return;
	if (rules->eh_frame)
		eh_frame_close(rules->eh_frame);
	debug_frame_close(rules->debug_frame);
	elf_file_release(rules->file);
	free(rules);
}

/* A source of functions, and what to do with the code between them. */
struct layer {
	bool (*find)(struct unwind_rules *rules, u64 address, struct fde *out);
	void (*fill)(struct unwind_rules *rules, u64 start, u64 end, unwind_rows *out);
};

static void read_layer(struct unwind_rules *rules, struct layer layer, u64 start, u64 end, unwind_rows *out)
{
	bool after_function = false;
	struct fde fde;

	for (u64 at = start; at < end; at = fde.end) {
		if (!layer.find(rules, at, &fde) || fde.end <= at) {
			layer.fill(rules, at, end, out);
			return;
		}
		if (fde.start > at && !(after_function && fde.start - at < SHORT_GAP))
			layer.fill(rules, at, MIN(fde.start, end), out);
		if (fde.start >= end)
			return;
		unwind_cfi_run(rules->arch, &fde, end, out);
		after_function = true;
	}
}

static bool find_in_debug_frame(struct unwind_rules *rules, u64 address, struct fde *out)
{
	if (!rules->tried_debug_frame)
		rules->debug_frame = debug_frame_open(rules->file);
	rules->tried_debug_frame = true;
	return rules->debug_frame && debug_frame_find(rules->debug_frame, address, out);
}

static void fill_by_shape(struct unwind_rules *rules, u64 start, u64 end, unwind_rows *out)
{
	unwind_gap_fill(rules->arch, rules->file, start, end, out);
}

static bool find_in_eh_frame(struct unwind_rules *rules, u64 address, struct fde *out)
{
	return rules->eh_frame && eh_frame_find(rules->eh_frame, address, out);
}

static void fill_from_debug_frame(struct unwind_rules *rules, u64 start, u64 end, unwind_rows *out)
{
	read_layer(rules, (struct layer){ find_in_debug_frame, fill_by_shape }, start, end, out);
}

/* Appends the rows for the file offsets from `start` up to `end`, which lie in `segment`. */
static void read_segment(struct unwind_rules *rules, const GElf_Phdr *segment, u64 start, u64 end,
			 unwind_rows *out)
{
	u64 shift = segment->p_vaddr - segment->p_offset;
	u64 look_back = MIN(start - segment->p_offset, SHORT_GAP);
	AUTO_VEC unwind_rows rows = {};

	read_layer(rules, (struct layer){ find_in_eh_frame, fill_from_debug_frame },
		   start - look_back + shift, end + shift, &rows);
	vec_for_each(row, &rows)
		if (row->start < end + shift)
			unwind_rows_add(out, MAX(row->start, start + shift) - shift, row->rule);
}

void unwind_rules_read(struct unwind_rules *rules, u64 start, u64 end, unwind_rows *out)
{
	out->count = 0;
	unwind_rows_add(out, start, (struct unwind_rule){ .kind = UNWIND_FRAME_POINTER });
	vec_for_each(segment, &rules->file->segments) {
		u64 from = MAX(start, segment->p_offset);
		u64 to = MIN(end, segment->p_offset + segment->p_filesz);

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && from < to) {
			read_segment(rules, segment, from, to, out);
			start = to;
		}
	}
}
