#include "sym/unwind_rules.h"

#include "sym/debug_frame.h"
#include "sym/unwind_cfi.h"
#include "sym/unwind_gap.h"
#include "sym/unwind_go.h"

/*
 * A gap between functions that is shorter than this keeps the rule before it. Most are padding, but glibc
 * ends the entry of clone() just before its system call.
 */
enum {
	SHORT_GAP = 16
};

/* The effort that one read may take. It holds up the rings, so it is far less than naming gets. */
enum {
	STEPS_A_READ = 4 << 20,
	STEPS_A_BYTE = 256,
};

struct unwind_rules {
	enum unwind_arch arch;
	struct elf_file *file;
	struct effort effort;
	/* Any of these may be NULL. */
	struct eh_frame *eh_frame;
	struct go_table *go_table;
	struct debug_frame *debug_frame; /* opened at the first gap in `eh_frame` */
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
	rules->effort = effort_for(0);
	rules->eh_frame = eh_frame_open(file, &rules->effort);
	rules->go_table = go_table_open(file, &rules->effort);
	return rules;
}

void unwind_rules_close(struct unwind_rules *rules)
{
	if (!rules)
		return;
	eh_frame_close(rules->eh_frame);
	go_table_close(rules->go_table);
	debug_frame_close(rules->debug_frame);
	elf_file_release(rules->file);
	free(rules);
}

/* Each describes what those before it leave out. */
enum source {
	EH_FRAME,
	GO_TABLE,
	DEBUG_FRAME,
	KNOWN_SHAPES,
};

struct function {
	u64 start, end;
	struct fde fde;
	struct go_function go;
};

/* The one that covers `address`, or else the next. */
static bool find_function(struct unwind_rules *rules, enum source source, u64 address, struct function *out)
{
	if (source == GO_TABLE) {
		if (!rules->go_table || !go_table_find(rules->go_table, address, &out->go))
			return false;
		out->start = out->go.start;
		out->end = out->go.end;
		return true;
	}
	/* Go's own .debug_frame is large, and says no more than its table. */
	if (source == DEBUG_FRAME && !rules->go_table && !MOVE_LEAVING(rules->tried_debug_frame, true))
		rules->debug_frame = debug_frame_open(rules->file);
	if (source == EH_FRAME
		    ? !rules->eh_frame || !eh_frame_find(rules->eh_frame, address, &out->fde)
		    : !rules->debug_frame || !debug_frame_find(rules->debug_frame, address, &out->fde))
		return false;
	out->start = out->fde.start;
	out->end = out->fde.end;
	return out->end > address;
}

/* Appends rows by the linker's addresses. NOLINTNEXTLINE(misc-no-recursion) */
static void read_source(struct unwind_rules *rules, enum source source, u64 start, u64 end, unwind_rows *out)
{
	struct function function;

	if (source == KNOWN_SHAPES) {
		if (effort_spend(&rules->effort, rules->file->sections.count + rules->file->segments.count))
			unwind_gap_fill(rules->arch, rules->file, start, end, out);
		return;
	}
	for (u64 at = start; at < end && !unwind_rules_gave_up(rules); at = function.end) {
		if (!find_function(rules, source, at, &function)) {
			read_source(rules, source + 1, at, end, out);
			return;
		}
		if (function.start > at && (at == start || function.start - at >= SHORT_GAP))
			read_source(rules, source + 1, at, MIN(function.start, end), out);
		if (function.start >= end)
			return;
		if (source == GO_TABLE)
			unwind_go_run(rules->arch, &function.go, out);
		else if (effort_spend(&rules->effort, function.fde.initial_instructions.size +
							      function.fde.instructions.size))
			unwind_cfi_run(rules->arch, &function.fde, end, out);
	}
}

/* Appends the rows for the file offsets from `start` up to `end`, which lie in `segment`. */
static void read_segment(struct unwind_rules *rules, const GElf_Phdr *segment, u64 start, u64 end,
			 unwind_rows *out)
{
	u64 shift = segment->p_vaddr - segment->p_offset;
	u64 look_back = MIN(start - segment->p_offset, SHORT_GAP);
	AUTO_VEC unwind_rows rows = {};

	read_source(rules, EH_FRAME, start - look_back + shift, end + shift, &rows);
	vec_for_each(row, &rows)
		if (row->start < end + shift)
			unwind_rows_add(out, MAX(row->start, start + shift) - shift, row->rule);
}

static void read_segments(struct unwind_rules *rules, u64 start, u64 end, unwind_rows *out)
{
	vec_for_each(segment, &rules->file->segments) {
		u64 from = MAX(start, segment->p_offset);
		u64 to = MIN(end, segment->p_offset + segment->p_filesz);

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && from < to) {
			read_segment(rules, segment, from, to, out);
			start = to;
		}
	}
}

void unwind_rules_read(struct unwind_rules *rules, u64 start, u64 end, unwind_rows *out)
{
	const struct unwind_rule by_frame_pointer = { .kind = UNWIND_FRAME_POINTER };

	out->count = 0;
	unwind_rows_add(out, start, by_frame_pointer);
	if (unwind_rules_gave_up(rules))
		return;
	rules->effort.left = STEPS_A_READ + (end - start) * STEPS_A_BYTE;
	read_segments(rules, start, end, out);
	if (unwind_rules_gave_up(rules))
		unwind_rows_add(out, start, by_frame_pointer);
}

bool unwind_rules_gave_up(const struct unwind_rules *rules)
{
	return effort_has_run_out(&rules->effort);
}
