#include "sym/unwind_go.h"

#include "sym/unwind_cfi.h"
#include "sym/unwind_gap.h"

static struct unwind_rule rule_at_depth(enum unwind_arch arch, s32 depth)
{
	struct unwind_rule rule = unwind_gap_frameless(arch);

	if (!depth)
		return rule;
	/* On arm64 the caller's frame pointer lies below the stack pointer, which only the chain reaches. */
	if (arch == UNWIND_ARM64 || depth < 0 || depth > INT32_MAX / 2)
		return (struct unwind_rule){ .kind = UNWIND_FRAME_POINTER };
	rule.cfa += depth;
	rule.fp = -16;
	rule.flags |= UNWIND_FP_SAVED;
	return rule;
}

void unwind_go_run(enum unwind_arch arch, const struct go_function *function, unwind_rows *out)
{
	struct go_depths depths = function->depths;

	if (function->is_outermost)
		unwind_rows_add(out, function->start, (struct unwind_rule){ .kind = UNWIND_ENTRY });
	else if (function->switches_stacks)
		unwind_rows_add(out, function->start, (struct unwind_rule){ .flags = UNWIND_STARTS_STACK });
	else
		for (u64 at = function->start; go_depths_next(&depths); at = function->start + depths.end)
			unwind_rows_add(out, at, rule_at_depth(arch, depths.depth));
}
