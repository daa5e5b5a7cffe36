/* The sampling programs: unwind, find the stack's row, add the period. docs/stacks.md has the whole story. */
#include "bpf/sample_branches.h"
#include "bpf/sample_hits.h"
#include "bpf/sample_leaf.h"

#include "bpf/symbol.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The scheduler's own functions, which lead every stack that is taken at a switch. */
u64 scheduler_start, scheduler_end;

/* Run once, by tally itself, for what only the kernel knows. */
SEC("syscall")
int tally_prepare(void *ctx)
{
	char start[] = "__sched_text_start", end[] = "__sched_text_end";
	struct pid_view view = current_pid_view();

	pid_namespace_level = view.level;
	pid_namespace_address = view.namespace_address;
	if (settings.waits) {
		bpf_kallsyms_lookup_name(start, sizeof(start), 0, &scheduler_start);
		bpf_kallsyms_lookup_name(end, sizeof(end), 0, &scheduler_end);
	}
	return 0;
}

/* Run by tally itself, to name the kernel's frames. */
SEC("syscall")
int tally_symbol(struct symbol_query *query)
{
	struct symbol_query copy = *query; /* Linux 6.1 lets no helper have the context */

	if (!copy.address)
		bpf_kallsyms_lookup_name(copy.text, sizeof(copy.text), 0, &copy.address);
	else if ((u64)BPF_SNPRINTF(copy.text, sizeof(copy.text), "%pS", copy.address) > sizeof(copy.text))
		return 0;
	*query = copy;
	return 0;
}

/* It is in a spare field of the attr, because an inherited event has the program but not a link's cookie. */
static __always_inline u16 event_index(struct bpf_perf_event_data *ctx)
{
	if (settings.event_count - settings.waits == 1)
		return 0;
	return BPF_CORE_READ((struct bpf_perf_event_data_kern *)ctx, event, attr.sig_data);
}

/* Returns whether it passes through a BPF program or a module. */
static __always_inline bool add_kernel_stack(void *ctx, struct walk *walk, u64 address)
{
	long size = bpf_get_stack(ctx, walk->frames, SAMPLE_KERNEL_DEPTH * sizeof(u64), 0);

	/* For a precise event the chain starts with a marker, and then with where the interrupt came. */
	if (size > 0 && walk->frames[0] >= PERF_CONTEXT_MAX)
		size = bpf_get_stack(ctx, walk->frames, SAMPLE_KERNEL_DEPTH * sizeof(u64), 1);
	walk->frames[0] = address;
	return take_kernel_frames(walk, size > 0 ? size : (long)sizeof(u64));
}

static __always_inline void add_stacks(void *ctx, struct walk *walk, struct task_struct *task, u64 address)
{
	struct sample_message *message = &walk->message;
	bool has_loaded_code = is_kernel_address(address) && add_kernel_stack(ctx, walk, address);

	add_user_stack(ctx, walk, task);
	if (!is_kernel_address(address) && message->user_depth) {
		walk->frames[0] = address;
		message->key = sample_mix(message->key, address);
	}
	if (has_loaded_code || (message->user_depth && walk->unlisted_address))
		split_by_time(message);
}

static __always_inline void take_sample(struct bpf_perf_event_data *ctx, bool stacks)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct walk *walk = item_at(&walks, CONTEXT_EVENT);
	u64 address = ctx->registers.pc;

	if (!walk)
		return;
	if (!in_chosen_cgroup(task)) {
		count_outside(event_index(ctx), ctx->sample_period);
		return;
	}

	struct sample_message *message = &walk->message;

	set_busy(CONTEXT_EVENT, true);
	describe_task(walk, task, event_index(ctx));
	message->period = ctx->sample_period;

	if (settings.branches && !count_branches(ctx, task, message)) {
		count_loss(message->event);
	} else {
		if (stacks)
			add_stacks(ctx, walk, task, address);
		else
			add_leaf(walk, task, address);
		if (!count_in_row(message))
			send_sample(walk, stacks);
	}
	set_busy(CONTEXT_EVENT, false);
}

SEC("perf_event")
int tally_sample(struct bpf_perf_event_data *ctx)
{
	take_sample(ctx, true);
	return 0;
}

/* A program of its own, since the verifier spends time even on code that a setting rules out. */
SEC("perf_event")
int tally_leaf(struct bpf_perf_event_data *ctx)
{
	take_sample(ctx, false);
	return 0;
}

/* The record starts with the address of the registers. */
static __always_inline void count_hit(void *ctx, struct walk *walk, struct task_struct *task, struct hit *hit)
{
	const struct saved_registers *registers = NULL;
	u64 address = 0;

	walk->message.period = 1;
	bpf_probe_read_kernel(&registers, sizeof(void *), ctx);
	bpf_probe_read_kernel(&address, sizeof(address), &registers->pc);
	if (settings.stacks)
		add_stacks(ctx, walk, task, address);
	else
		add_leaf(walk, task, address);
	if (count_in_row(&walk->message))
		return;
	if (send_values(hit))
		send_sample(walk, settings.stacks);
	else
		count_loss(walk->message.event);
}

/* Returning 0 would hide the hit from every other user. */
SEC("tracepoint")
int tally_hit(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	u32 event = bpf_get_attach_cookie(ctx);
	const struct hit_plan *plan = item_at(&hit_plans, event);
	struct sample_books *counts = books_of(event);
	struct walk *walk = item_at(&walks, CONTEXT_EVENT);
	struct hit *hit = item_at(&hits, 0);

	if (!counts)
		return 1;
	counts->hits++;
	if (!plan || !plan->enabled || !walk || !is_target(task) || !hit)
		return 1;
	hit->record = (u64)ctx;
	if (!passes_filter(hit, plan))
		return 1;
	counts->wanted_hits++;
	set_busy(CONTEXT_EVENT, true);
	describe_task(walk, task, event);
	if (settings.streams) {
		add_user_stack(ctx, walk, task);
		send_message(walk);
	} else {
		add_keys(hit, plan, &walk->message);
		count_hit(ctx, walk, task, hit);
	}
	set_busy(CONTEXT_EVENT, false);
	return 1;
}
