/* Where a sample ends: in its row, or in a message to user space. */
#pragma once

#include "bpf/sample_walk.h"

/* Adds to the row of `key`. With `create`, takes a free one if it has none. Returns whether it found one. */
__noinline int add_to_row(const struct sample_message *message, u64 key, u64 period, bool create)
{
	for (u32 probe = 0; message && probe < SAMPLE_PROBES; probe++) {
		u32 index = ((key >> 32) + probe) & settings.row_mask;
		struct sample_row *row = item_at(&rows, message->table * (settings.row_mask + 1) + index);

		if (!row)
			break;

		u64 owner = READ_ONCE(row->key);

		if (!owner && create)
			owner = __sync_val_compare_and_swap(&row->key, 0, key) ?: key;
		if (!owner)
			break;
		if (owner != key)
			continue;
		if (period) {
			__sync_fetch_and_add(&row->samples, 1);
			__sync_fetch_and_add(&row->period, period);
			row->last_time = message->time;
		}
		return true;
	}
	return false;
}

static __always_inline struct sample_books *books_of(u32 event)
{
	return item_at(&books, bpf_get_smp_processor_id() * settings.event_count + event);
}

static __always_inline void count_loss(u32 event)
{
	struct sample_books *counts = books_of(event);

	if (counts)
		counts->ring_full++;
}

static __always_inline void count_outside(u32 event, u64 period)
{
	struct sample_books *counts = books_of(event);

	if (counts) {
		counts->outside++;
		counts->outside_period += period;
	}
}

static __always_inline u64 message_size(const struct walk *walk)
{
	u64 depth = BOUNDED(walk->message.kernel_depth + walk->message.user_depth,
			    SAMPLE_KERNEL_DEPTH + UNWIND_DEPTH);

	return sizeof(walk->message) + depth * sizeof(u64);
}

static __always_inline u64 ring_used(void)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
}

/* A miss wakes the reader, so that the next sample does not miss as well. The rest can wait. */
static __always_inline u64 wakeup_flag(const struct sample_message *message)
{
	return message->missed || ring_used() > settings.ring_size / 8 ? BPF_RB_FORCE_WAKEUP
								       : BPF_RB_NO_WAKEUP;
}

/* Stacks leave a quarter of the ring free, so that a slow reader costs callers but not samples. */
static __always_inline bool has_room_for_stack(u64 size)
{
	return ring_used() + size <= settings.ring_size / 4 * 3;
}

/* Returns whether user space has, or is about to get, the piece of stack at `address`. */
__noinline int send_piece(struct walk *walk, u64 address)
{
	u64 hash = settings.seed;

	if (!walk)
		return false;
	u64 *sent = &walk->sent_pieces[BOUNDED(piece_slot(address), PIECE_SLOTS - 1)];

	bpf_probe_read_user(walk->memory.words, PIECE_SIZE, (void *)address);
	for (u32 i = 0; i < PIECE_SIZE / sizeof(u64); i++)
		hash = sample_mix(hash, walk->memory.words[i]);
	if (*sent == hash)
		return true;
	struct sample_piece *piece =
		has_room_for_stack(sizeof(*piece)) ? bpf_ringbuf_reserve(&ring, sizeof(*piece), 0) : NULL;

	if (!piece)
		return false;
	piece->message = (struct sample_message){ .kind = MESSAGE_PIECE,
						  .key = piece_key(&walk->message, address),
						  .time = walk->message.time,
						  .cpu = walk->message.cpu };
	bpf_probe_read_kernel(piece->bytes, PIECE_SIZE, walk->memory.words);
	bpf_ringbuf_submit(piece, BPF_RB_NO_WAKEUP);
	*sent = hash;
	return true;
}

static long send_next_piece(u32 index, struct walk **context)
{
	struct walk *walk = *context;

	walk->rest.in_pieces = send_piece(walk, walk->rest.stack_address + (u64)index * PIECE_SIZE);
	return !walk->rest.in_pieces;
}

/* Sets `in_pieces` if they have all left. */
__noinline int send_pieces(struct walk *walk)
{
	struct walk *context = walk;

	if (!walk)
		return 0;
	walk->rest.in_pieces = false;
	if (ring_used() > settings.ring_size / 16 && walk->rest.stack_size <= PIECE_SLOTS * PIECE_SIZE)
		bpf_loop(walk->rest.stack_size / PIECE_SIZE, send_next_piece, &context, 0);
	return 0;
}

__noinline int send_with_stack(struct walk *walk)
{
	if (!walk)
		return false;

	u64 size = message_size(walk), stack_size = walk->rest.in_pieces ? 0 : walk->rest.stack_size;
	u32 at = size + sizeof(walk->rest);
	struct bpf_dynptr record;

	if (!has_room_for_stack(at + stack_size))
		return false;
	if (bpf_ringbuf_reserve_dynptr(&ring, at + stack_size, 0, &record)) {
		bpf_ringbuf_discard_dynptr(&record, 0);
		return false;
	}
	bpf_dynptr_write(&record, 0, walk, size, 0);
	bpf_dynptr_write(&record, size, &walk->rest, sizeof(walk->rest), 0);
	for (u32 done = 0; done < SAMPLE_STACK_LIMIT; done += SAMPLE_STACK_CHUNK) {
		void *chunk = bpf_dynptr_data(&record, at + done, SAMPLE_STACK_CHUNK);

		if (!chunk)
			break;
		bpf_probe_read_user(chunk, SAMPLE_STACK_CHUNK, (void *)(walk->rest.stack_address + done));
	}
	bpf_ringbuf_submit_dynptr(&record, BPF_RB_FORCE_WAKEUP);
	return true;
}

enum {
	/* In an NMI the ring's lock is only tried, so a send can fail with room to spare. */
	SEND_ATTEMPTS = 8
};

static __always_inline bool send_frames(struct walk *walk)
{
	u64 size = message_size(walk), flags = wakeup_flag(&walk->message);

	for (int attempt = 0; attempt < SEND_ATTEMPTS; attempt++)
		if (!bpf_ringbuf_output(&ring, walk, size, flags))
			return true;
	return false;
}

/* With the rest of its stack, if that is still to be unwound. */
__noinline int send_message(struct walk *walk)
{
	if (!walk)
		return false;

	struct sample_message *message = &walk->message;

	if (settings.rules && message->result == UNWIND_MORE) {
		send_pieces(walk);
		for (int attempt = 0; attempt < SEND_ATTEMPTS; attempt++)
			if (send_with_stack(walk))
				return true;
		if (!message->user_depth)
			add_user_frame(walk, walk->rest.frame.pc);
		message->result = UNWIND_UNREADABLE;
	}
	return send_frames(walk);
}

/* Keeps the low bits clear for a wait's state, and the key from being 0. */
static __always_inline u64 finish_key(const struct sample_message *message)
{
	return (sample_mix(message->key, message->result) | WAIT_STATE_COUNT) & -WAIT_STATE_COUNT;
}

/* False if the sample has no row yet. */
static __always_inline bool count_in_row(struct sample_message *message)
{
	message->key = message->missed ? 0 : finish_key(message);
	message->table = READ_ONCE(current_table);
	return message->key && message->period && add_to_row(message, message->key, message->period, false);
}

/* A row is made only once its stack has left, and the sample that took it out is not counted in it. */
static __always_inline void send_sample(struct walk *walk, bool stacks)
{
	struct sample_message *message = &walk->message;

	if (!(stacks ? send_message(walk) : send_frames(walk)))
		count_loss(message->event);
	else if (message->key)
		add_to_row(message, message->key, 0, true);
}
