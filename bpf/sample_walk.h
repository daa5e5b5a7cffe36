/* Adds a task's whole stack to its message. Any program that has a task can use it. */
#pragma once

#include "bpf/sample_rules.h"
#include "bpf/sample_task.h"

enum {
	PF_KTHREAD = 0x00200000,
	UNBOUNDED_STACK_COPY = 64 << 10,
	STACK_REACH = 256 << 20,
};

/* The kernel's helper leaves perf's markers, which start here, in the chain of a precise event. */
#define PERF_CONTEXT_MAX (-4095ULL)

/* A walk goes upward, so the window starts at the cache line, unless it would then leave the page. */
static __always_inline u64 window_for(u64 address)
{
	u64 line = address & -64ULL,
	    last = (address & -SAMPLE_STACK_CHUNK) + SAMPLE_STACK_CHUNK - WINDOW_SIZE;

	return line < last ? line : last;
}

static __always_inline bool read_stack(struct unwind_memory *memory, u64 address, u64 *word)
{
	if (address % sizeof(*word))
		return !bpf_probe_read_user(word, sizeof(*word), (void *)address);
	/* An empty window has the address 1. */
	if (address - memory->address >= WINDOW_SIZE || memory->address == 1) {
		u64 window = window_for(address);

		memory->address = 1;
		if (bpf_probe_read_user(memory->words, WINDOW_SIZE, (void *)window))
			return false;
		memory->address = window;
	}
	*word = memory->words[(address - memory->address) % WINDOW_SIZE / sizeof(*word)];
	return true;
}

static __always_inline u64 *frame_at(struct walk *walk, u32 index)
{
	return &walk->frames[BOUNDED(index, SAMPLE_KERNEL_DEPTH + UNWIND_DEPTH)];
}

static __always_inline void add_user_frame(struct walk *walk, u64 address)
{
	struct sample_message *message = &walk->message;

	*frame_at(walk, message->kernel_depth + message->user_depth++) = address;
	message->key = sample_mix(message->key, address);
}

struct walker {
	struct walk *walk;
	struct rule_tables *tables;
};

/* Adds one frame and goes on to its caller. Returns 1 at the end, or at a miss. */
static long walk_step(u32 index, struct walker *walker)
{
	struct walk *walk = walker->walk;
	struct unwind_frame *frame = &walk->rest.frame;
	u64 address = unwind_address(frame);
	int found = find_cached_rule(walk, walker->tables, address);

	if (found < 0) {
		walk->message.missed = true;
		return 1;
	}
	if (!found && !walk->unlisted_address)
		walk->unlisted_address = address;
	if ((u32)found >> AGE_SHIFT > walk->youngest_age) {
		walk->youngest_age = (u32)found >> AGE_SHIFT;
		walk->youngest_address = address;
	}

	const struct unwind_rule *rule = &walker->tables->rules[(u32)found % RULE_LIMIT];

	add_user_frame(walk, unwind_stored_address(frame, rule));
	walk->message.result = unwind_step(UNWIND_NATIVE, frame, rule, read_stack, &walk->memory);
	return walk->message.result != UNWIND_MORE;
}

static __always_inline void start_walk(struct walk *walk)
{
	struct unwind_frame *frame = &walk->rest.frame;

	load_registers(&walk->registers, frame);
	frame->pc = walk->registers.pc;
	frame->calling = frame->chained = false;
	walk->memory.address = 1;
	walk->youngest_address = walk->unlisted_address = 0;
	walk->youngest_age = 0;
	walk->message.user_depth = 0;
	walk->message.result = UNWIND_MORE;
}

/* Walks the current task's stack from `walk->registers`. What the cache cannot do is left UNWIND_MORE. */
__noinline int walk_user_stack(struct walk *walk)
{
	/* Older verifiers check this function even where no call reaches it, and the map is then missing. */
	struct walker walker = { walk, settings.stacks ? item_at(&rule_tables, 0) : NULL };

	if (!walk || !walker.tables)
		return 0;

	struct sample_message *message = &walk->message;

	start_walk(walk);
	walk->generation = sample_mix(settings.seed, READ_ONCE(cache_epoch));
	if (!directory_find(message->process, &walk->mappings) || walk->mappings.stamp != message->stamp) {
		message->missed = true;
		if (settings.rules)
			return 0;
		walk->mappings.word = 0;
	}
	walk->generation = sample_mix(walk->generation, walk->mappings.first);
	message->key = sample_mix(message->key, walk->generation);
	bpf_loop(UNWIND_DEPTH, walk_step, &walker, 0);
	if (message->result == UNWIND_MORE && message->user_depth == UNWIND_DEPTH)
		message->result = UNWIND_TOO_DEEP;
	/*
	 * The stamp misses a library that came as another of its size went. It would be the youngest mapping
	 * of the stack, or in no mapping that we know.
	 */
	if (is_stale_at(walk, walk->youngest_address) || is_stale_at(walk, walk->unlisted_address)) {
		message->missed = message->stale = true;
		if (settings.rules)
			start_walk(walk);
	}
	return 0;
}

/* Sets the part of the stack to copy: up to the arguments or the thread's own data, which lie above it. */
static __always_inline void bound_stack(struct walk *walk, struct task_struct *task)
{
	u64 sp = walk->rest.frame.registers[unwind_machine(UNWIND_NATIVE).sp];
	u64 to_arguments = task->mm->start_stack - sp, to_thread_data = thread_pointer(task) - sp;
	u64 size = to_arguments < to_thread_data ? to_arguments : to_thread_data;

	if (size > STACK_REACH)
		size = UNBOUNDED_STACK_COPY;
	size = (size + sp % SAMPLE_STACK_CHUNK + SAMPLE_STACK_CHUNK - 1) & -SAMPLE_STACK_CHUNK;
	walk->rest.stack_address = sp & -SAMPLE_STACK_CHUNK;
	walk->rest.stack_size = size < SAMPLE_STACK_LIMIT ? size : SAMPLE_STACK_LIMIT;
}

/* False for a kernel thread, and for a task that is exiting or is between two programs. */
static __always_inline bool read_user_registers(struct walk *walk, struct task_struct *task)
{
	struct mm_struct *mm = task->mm;

	if (task->flags & PF_KTHREAD || !mm || !mm->start_code ||
	    bpf_probe_read_kernel(&walk->registers, sizeof(walk->registers),
				  (void *)bpf_task_pt_regs(task)) ||
	    !walk->registers.pc)
		return false;
	walk->message.process = process_key(task);
	walk->message.stamp = mm->exec_vm & STAMP_MASK;
	return true;
}

struct kernel_hash {
	struct walk *walk;
	u64 image_end;
	bool has_loaded_code;
};

static long hash_kernel_frame(u32 index, struct kernel_hash *hash)
{
	u64 address = *frame_at(hash->walk, index);

	hash->walk->message.key = sample_mix(hash->walk->message.key, address);
	hash->has_loaded_code |= is_loaded_code(address, hash->image_end);
	return 0;
}

/* Takes the `size` bytes that a helper has put in `walk->frames`. Tells if any is outside the image. */
__noinline int take_kernel_frames(struct walk *walk, long size)
{
	if (!walk || size <= 0)
		return false;

	struct kernel_hash hash = { walk, kernel_image_end(), false };

	walk->message.kernel_depth = size / sizeof(u64);
	bpf_loop(walk->message.kernel_depth, hash_kernel_frame, &hash, 0);
	return hash.has_loaded_code;
}

static long add_32_bit_frame(u32 index, struct walk **context)
{
	struct walk *walk = *context;
	u64 address = walk->memory.words[BOUNDED(index, WINDOW_SIZE / sizeof(u64) - 1)];

	if (address < PERF_CONTEXT_MAX)
		add_user_frame(walk, address - (walk->message.user_depth > 0));
	return 0;
}

/* `ctx` is the program's, for the kernel's walk of 32-bit frame pointers. */
static __always_inline void add_user_stack(void *ctx, struct walk *walk, struct task_struct *task)
{
	struct sample_message *message = &walk->message;

	walk->unlisted_address = 0;
	if (!read_user_registers(walk, task))
		return;
	if (!message->pid) {
		/* Outside our PID namespace: nothing is known of its mappings. */
		message->process = 0;
		add_user_frame(walk, walk->registers.pc);
		message->result = UNWIND_BROKEN;
	} else if (is_32_bit(&walk->registers)) {
		long size = bpf_get_stack(ctx, walk->memory.words, WINDOW_SIZE, BPF_F_USER_STACK);
		struct walk *context = walk;

		bpf_loop(size > 0 ? size / sizeof(u64) : 0, add_32_bit_frame, &context, 0);
		message->key = sample_mix(sample_mix(message->key, message->process), message->stamp);
		message->result = UNWIND_BROKEN;
	} else {
		walk_user_stack(walk);
		if (message->result == UNWIND_MORE)
			bound_stack(walk, task);
	}
}
