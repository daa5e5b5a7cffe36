#include "collect/sample_bpf_stack.h"

#include "base/clock.h"
#include "records/machine.h"

static const struct sample_stack *unwind_rest(struct sample_finisher *finisher,
					      const struct sample_stack *stack, const void *bytes,
					      size_t size)
{
	const struct sample_rest *rest = sample_stack_rest(stack);
	struct sample_message message = stack->message;
	struct unwind_stack *user = &finisher->user;
	struct strbuf *finished = &finisher->finished;
	struct unwind_request request = {
		.arch = UNWIND_NATIVE,
		.frame = rest->frame,
		.stack = bytes,
		.stack_address = rest->stack_address,
		.stack_size = size,
		.frame_pointers_only = !finisher->cache.kernel->settings.rules,
	};

	user->depth = message.user_depth;
	memcpy(user->frames, stack->frames + message.kernel_depth, user->depth * sizeof(u64));
	message.result =
		machine_unwind(finisher->host->machine, (s32)message.pid, message.time, &request, user);
	message.user_depth = user->depth;
	strbuf_truncate(finished, 0);
	strbuf_add_bytes(finished, &message, sizeof(message));
	strbuf_add_bytes(finished, stack->frames, message.kernel_depth * sizeof(u64));
	strbuf_add_bytes(finished, user->frames, user->depth * sizeof(u64));
	return (const void *)finished->text;
}

const struct sample_stack *sample_stack_finish(struct sample_finisher *finisher,
					       const struct sample_stack *stack, const void *bytes,
					       size_t size)
{
	if (stack->message.time >= finisher->caught_up) {
		finisher->caught_up = clock_now();
		sampler_catch_up(finisher->host);
	}
	if (!stack->message.process)
		return stack;
	if (sample_stack_rest(stack))
		stack = unwind_rest(finisher, stack, bytes, size);

	struct process *process =
		tasks_process(finisher->host->tasks, (s32)stack->message.pid, stack->message.time);

	sample_cache_update(&finisher->cache, &stack->message, process,
			    stack->frames + stack->message.kernel_depth);
	return stack;
}

const struct sample_stack *sample_stack_finish_sent(struct sample_finisher *finisher,
						    const struct sample_stack *stack)
{
	const struct sample_rest *rest = sample_stack_rest(stack);

	if (!rest || !rest->in_pieces)
		return sample_stack_finish(finisher, stack, rest ? rest + 1 : NULL,
					   rest ? rest->stack_size : 0);
	strbuf_truncate(&finisher->joined, 0);
	for (u32 at = 0; at < rest->stack_size; at += PIECE_SIZE)
		strbuf_add_bytes(
			&finisher->joined,
			map_get(&finisher->pieces, piece_key(&stack->message, rest->stack_address + at)),
			PIECE_SIZE);
	return sample_stack_finish(finisher, stack, finisher->joined.text, rest->stack_size);
}

void sample_stack_keep_piece(struct sample_finisher *finisher, const struct sample_piece *piece)
{
	struct map_entry *kept = map_insert(&finisher->pieces, piece->message.key);

	kept->pointer = memcpy(kept->pointer ?: mem_alloc(1, PIECE_SIZE), piece->bytes, PIECE_SIZE);
}

struct batch_sample sample_message_task(const struct sample_finisher *finisher,
					const struct sample_message *message, u64 time)
{
	return (struct batch_sample){ .time = time,
				      .pid = (s32)message->pid,
				      .tid = (s32)message->tid,
				      .cpu = finisher->cache.kernel->settings.by_cpu ? (s32)message->cpu : -1,
				      .cgroup = message->cgroup,
				      .comm = message->tid ? message->comm : NULL };
}

u32 sample_stack_row(struct sample_finisher *finisher, const struct sample_stack *stack, u64 time,
		     const struct batch_label *labels, size_t label_count, struct batch *batch)
{
	const struct sample_settings *settings = &finisher->cache.kernel->settings;
	const struct sample_message *message = &stack->message;
	enum unwind_result result =
		message->kernel_depth == SAMPLE_KERNEL_DEPTH ? UNWIND_TOO_DEEP : message->result;
	struct batch_sample sample = sample_message_task(finisher, message, time);

	sample.kernel_frames = stack->frames;
	sample.kernel_depth = message->kernel_depth;
	sample.user_frames = stack->frames + message->kernel_depth;
	sample.user_depth = message->user_depth;
	sample.unfinished = settings->stacks ? unwind_result_text(result) : NULL;
	sample.labels = labels;
	sample.label_count = label_count;
	return batch_row(batch, finisher->host->machine, &sample);
}

void sample_finisher_free(struct sample_finisher *finisher)
{
	sample_cache_free(&finisher->cache);
	strbuf_free(&finisher->finished);
	strbuf_free(&finisher->joined);
	map_for_each(piece, &finisher->pieces)
		free(piece->pointer);
	map_free(&finisher->pieces);
}
