#include "records/last_calls.h"

#include "base/text.h"

/* Those in which time is spent: the ways into the idle loop, and out of a task. */
static const char *const never_returning[] = {
	"__module_put_and_kthread_exit",
	"arch_call_rest_init",
	"cpu_startup_entry",
	"do_exit",
	"do_group_exit",
	"do_task_dead",
	"kthread_complete_and_exit",
	"kthread_exit",
	"make_task_dead",
	"rest_init",
	"secondary_start_kernel",
	"start_kernel",
	"start_secondary",
	"x86_64_start_kernel",
	"x86_64_start_reservations",
};

static const struct profile_function *function_of(const struct profile *profile, u32 number)
{
	return &profile->functions.items[profile->frames.items[number].function];
}

static bool starts_function(const struct profile *profile, u32 number)
{
	const struct profile_frame *frame = &profile->frames.items[number];

	return profile->files.items[frame->file].cpumode == CPUMODE_KERNEL &&
	       function_of(profile, number)->start == frame->offset;
}

struct last_calls last_calls_of(struct namer *namer, const struct batch *batch, const u32 *numbers)
{
	struct last_calls calls = { namer, batch, numbers,
				    .starts_function = NEW_ARRAY(bool, batch->frames.count) };

	for (u32 i = 0; i < batch->frames.count; i++)
		calls.starts_function[i] = starts_function(namer->profile, numbers[i]);
	return calls;
}

void last_calls_free(struct last_calls *calls)
{
	free(calls->starts_function);
	map_free(&calls->calls);
	vec_free(&calls->stack);
}

static bool never_returns(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(never_returning); i++)
		if (text_equal(name, never_returning[i]))
			return true;
	return false;
}

bool last_calls_is_one(const struct profile *profile, u32 caller, u32 callee)
{
	return starts_function(profile, caller) &&
	       never_returns(profile_text(profile, function_of(profile, callee)->name));
}

static u32 settle(struct last_calls *calls, u32 frame, u32 callee)
{
	if (!last_calls_is_one(calls->namer->profile, calls->numbers[frame], callee))
		return calls->numbers[frame];
	struct map_entry *call = map_insert(&calls->calls, frame);

	return call->number = call->number ?: namer_name_before(calls->namer, calls->batch, frame);
}

const u32 *last_calls_stack(struct last_calls *calls, const u32 *stack, size_t depth)
{
	calls->stack.count = 0;
	u32 *numbers = vec_extend(&calls->stack, depth);

	for (size_t i = 0; i < depth; i++)
		numbers[i] = i && calls->starts_function[stack[i]] ? settle(calls, stack[i], numbers[i - 1])
								   : calls->numbers[stack[i]];
	return numbers;
}
