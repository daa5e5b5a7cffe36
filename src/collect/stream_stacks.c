#include "collect/stream_stacks.h"

#include "base/clock.h"
#include "collect/sample_bpf_hits.h"
#include "collect/sample_bpf_stack.h"
#include "collect/sample_bpf_target.h"

/* A sample follows its stack within microseconds, unless a hypervisor takes the CPU away. */
#define LONGEST_GAP (5 * NS_PER_SECOND)

/* One CPU's messages, each after its size, from `start` on. */
struct cpu_queue {
	struct strbuf bytes;
	size_t start;
};

struct stream_stacks {
	struct sample_kernel kernel;
	struct sample_finisher finisher;
	struct sample_hits hits;
	VEC(struct cpu_queue) cpus;
};

static void take_message(void *context, const void *bytes, size_t size)
{
	struct stream_stacks *stacks = context;
	struct strbuf *queue = &stacks->cpus.items[((const struct sample_message *)bytes)->cpu].bytes;

	strbuf_add_bytes(queue, &size, sizeof(size));
	strbuf_add_bytes(queue, bytes, size);
}

static void read_ring(struct stream_stacks *stacks)
{
	vec_for_each(queue, &stacks->cpus) {
		size_t left = queue->bytes.length - queue->start;

		if (queue->start <= left)
			continue;
		memcpy(queue->bytes.text, queue->bytes.text + queue->start, left);
		strbuf_truncate(&queue->bytes, left);
		queue->start = 0;
	}
	sample_kernel_read_ring(&stacks->kernel);
}

/* Drops the messages up to `time`. Returns the last if it is a stack, which holds until read_ring(). */
static const struct sample_stack *pass(struct stream_stacks *stacks, struct cpu_queue *queue, u64 time)
{
	const struct sample_stack *last = NULL;

	while (queue->start < queue->bytes.length) {
		const size_t *size = (const void *)(queue->bytes.text + queue->start);
		const struct sample_stack *next = (const void *)(size + 1);

		if (next->message.time > time)
			break;
		queue->start += sizeof(*size) + *size;
		last = next->message.kind == MESSAGE_PIECE ? NULL : next;
		if (!last)
			sample_stack_keep_piece(&stacks->finisher, (const void *)next);
	}
	return last;
}

/* A task that has been reaped has no id in its samples. */
static bool belongs_to(const struct sample_stack *stack, const struct record *sample)
{
	return stack && stack->message.event == sample->event &&
	       sample->time - stack->message.time < LONGEST_GAP &&
	       (sample->tid <= 0 || stack->message.tid == (u32)sample->tid);
}

static const struct sample_stack *find_message(struct stream_stacks *stacks, const struct record *sample)
{
	struct cpu_queue *queue = &stacks->cpus.items[sample->cpu];
	size_t start = queue->start;
	const struct sample_stack *stack = pass(stacks, queue, sample->time);

	if (queue->start < queue->bytes.length)
		return stack;
	/* It may still be in the ring, and there lie behind one that another CPU has not finished. */
	queue->start = start;
	sample_kernel_settle(&stacks->kernel);
	read_ring(stacks);
	return pass(stacks, queue, sample->time);
}

void stream_stacks_find(struct stream_stacks *stacks, const struct record *sample, struct sample_stacks *out)
{
	const struct sample_stack *stack = find_message(stacks, sample);

	out->user.depth = 0;
	out->unfinished = unwind_result_text(UNWIND_UNREADABLE);
	if (!belongs_to(stack, sample))
		return;
	stack = sample_stack_finish_sent(&stacks->finisher, stack);
	out->user.depth = stack->message.user_depth;
	memcpy(out->user.frames, stack->frames, out->user.depth * sizeof(u64));
	out->unfinished = unwind_result_text(stack->message.result);
}

/* What is left then is of hits that gave no sample, but for each CPU's last, whose sample may yet come. */
static struct error *catch_up(void *context)
{
	struct stream_stacks *stacks = context;
	u64 now = clock_now();

	read_ring(stacks);
	sampler_catch_up(stacks->finisher.host);
	vec_for_each(queue, &stacks->cpus) {
		const struct sample_stack *last = pass(stacks, queue, now);

		if (last)
			queue->start = (const char *)last - sizeof(size_t) - queue->bytes.text;
	}
	return NULL;
}

struct error *stream_stacks_open(struct sampler_host *host, struct stream_stacks **out)
{
	AUTO(stream_stacks_close) struct stream_stacks *stacks = NEW(struct stream_stacks);

	stacks->kernel = (struct sample_kernel){ .take = take_message, .context = stacks };
	stacks->hits.host = stacks->finisher.host = host;
	stacks->finisher.cache =
		(struct sample_cache){ .kernel = &stacks->kernel, .unwinder = host->machine->unwinder };
	stacks->finisher.caught_up = UINT64_MAX; /* a stack is finished in its sample's turn */
	TRY(sample_hits_plan(&stacks->hits));
	TRY(sample_kernel_load(&stacks->kernel, host, stacks->hits.tests.count));
	(void)vec_extend(&stacks->cpus, stacks->kernel.cpus.count);
	loop_watch(&host->loop, stacks->kernel.ring_fd, catch_up, stacks);
	TRY(sample_target_follow(&stacks->kernel, host->request->target));
	TRY(sample_hits_attach(&stacks->hits, &stacks->kernel));
	*out = MOVE(stacks);
	return NULL;
}

void stream_stacks_close(struct stream_stacks *stacks)
{
	if (!stacks)
		return;
	loop_forget(&stacks->finisher.host->loop, catch_up, stacks);
	sample_hits_free(&stacks->hits);
	sample_finisher_free(&stacks->finisher);
	sample_kernel_close(&stacks->kernel);
	vec_for_each(queue, &stacks->cpus)
		strbuf_free(&queue->bytes);
	vec_free(&stacks->cpus);
	free(stacks);
}

/* All of them, until the next drain: the program must not stop before an event does. */
struct error *stream_stacks_start(struct stream_stacks *stacks)
{
	sample_hits_switch(&stacks->hits, stacks->hits.is_keyed);
	return sample_target_choose_cgroups(&stacks->kernel, stacks->finisher.host);
}

struct error *stream_stacks_drain(struct stream_stacks *stacks, struct batch *batch)
{
	sample_hits_switch(&stacks->hits, stacks->finisher.host->enabled);
	sample_hits_add_losses(&stacks->hits, batch);
	TRY(catch_up(stacks));
	return sample_target_choose_cgroups(&stacks->kernel, stacks->finisher.host);
}
