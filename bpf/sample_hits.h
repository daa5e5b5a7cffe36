/* For --key: reads a tracepoint's fields, applies its filter, and adds them to the row's key. */
#pragma once

#include "bpf/sample_waits.h"

#include "bpf/hit.h"

struct hit {
	struct hit_values values;
	u64 record; /* its address */
	union hit_value value;
	u64 state, key; /* of the loops below */
	u32 used;	/* of the values' words */
	u32 test;
};

MAPPED_ARRAY_OF(hit_plans, struct hit_plan);
MAPPED_ARRAY_OF(hit_tests, struct hit_test);

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct hit);
} hits SEC(".maps");

static __always_inline void read_text(union hit_value *value, u64 address, u64 size)
{
	size = BOUNDED(size + 1, HIT_TEXT_SIZE);
	if (is_kernel_address(address))
		bpf_probe_read_kernel_str(value->text, size, (void *)address);
	else
		bpf_probe_read_user_str(value->text, size, (void *)address);
}

/* Into `hit->value`. Both architectures are little-endian. */
__noinline int read_field(struct hit *hit, const struct hit_field *field)
{
	if (!hit || !field)
		return 0;

	u64 address = hit->record + field->offset, word = 0;
	u32 source = field->source, unused_bits = 64 - 8 * field->size;

	if (source == HIT_TASK_ID)
		word = (u32)bpf_get_current_pid_tgid();
	else if (source == HIT_CPU)
		word = bpf_get_smp_processor_id();
	else if (source != HIT_CHARACTERS && source != HIT_TASK_NAME)
		bpf_probe_read_kernel(&word, BOUNDED(field->size, sizeof(word)), (void *)address);
	if (source < HIT_FIRST_TEXT) {
		hit->value.words[0] =
			source == HIT_SIGNED ? (u64)((s64)(word << unused_bits) >> unused_bits) : word;
		return 0;
	}
	__builtin_memset(&hit->value, 0, sizeof(hit->value));
	if (source == HIT_TASK_NAME)
		bpf_get_current_comm(hit->value.text, sizeof(hit->values.message.comm));
	else if (source == HIT_CHARACTERS)
		read_text(&hit->value, address, field->size);
	else if (source == HIT_POINTED)
		read_text(&hit->value, word, HIT_TEXT_SIZE);
	else
		read_text(&hit->value,
			  (source == HIT_LOCATED ? hit->record : address + sizeof(u32)) + (u16)word,
			  word >> 16);
	return 0;
}

struct hit_step {
	struct hit *hit;
	const struct hit_plan *plan;
	const struct hit_test *test;
};

static long match_character(u32 index, struct hit_step *step)
{
	const struct hit_glob *glob = &step->test->glob;
	struct hit *hit = step->hit;
	u8 character = hit->value.text[BOUNDED(index, HIT_TEXT_SIZE - 1)];

	if (!character)
		return 1;
	hit->state = (hit->state & glob->advance[character]) << 1 | (hit->state & glob->stay);
	return 0;
}

__noinline int holds(struct hit *hit, const struct hit_test *test)
{
	if (!hit || !test)
		return false;

	u64 flip = test->field.source == HIT_SIGNED ? 1ULL << 63 : 0;
	u64 value = hit->value.words[0] ^ flip, other = test->value.words[0] ^ flip,
	    differences = value ^ other;

	switch (test->relation) {
	case HIT_LESS:
		return value < other;
	case HIT_GREATER:
		return value > other;
	case HIT_SHARES_BITS:
		return (hit->value.words[0] & test->value.words[0]) != 0;
	case HIT_MATCHES:
		hit->state = 1;
		bpf_loop(HIT_TEXT_SIZE, match_character, &(struct hit_step){ .hit = hit, .test = test }, 0);
		return (hit->state & test->glob.matched) != 0;
	default:
		if (test->field.source >= HIT_FIRST_TEXT)
			for (u32 i = 1; i < HIT_TEXT_WORDS; i++)
				differences |= hit->value.words[i] ^ test->value.words[i];
		return !differences;
	}
}

static long run_test(u32 index, struct hit_step *step)
{
	struct hit *hit = step->hit;
	const struct hit_test *test = item_at(&hit_tests, step->plan->tests_start + hit->test);

	if (!test)
		return 1;
	read_field(hit, &test->field);
	hit->test = holds(hit, test) ? test->next[true] : test->next[false];
	return hit->test >= HIT_TEST_LIMIT ? 1 : 0;
}

static __always_inline bool passes_filter(struct hit *hit, const struct hit_plan *plan)
{
	hit->test = plan->first_test;
	if (hit->test != HIT_PASSES)
		bpf_loop(HIT_TEST_LIMIT, run_test, &(struct hit_step){ .hit = hit, .plan = plan }, 0);
	return hit->test == HIT_PASSES;
}

static long keep_word(u32 index, struct hit_step *step)
{
	struct hit *hit = step->hit;
	u64 word = hit->value.words[BOUNDED(index, HIT_TEXT_WORDS - 1)];

	hit->values.words[BOUNDED(hit->used++, HIT_KEY_LIMIT * HIT_TEXT_WORDS)] = word;
	hit->key = sample_mix(hit->key, word);
	return 0;
}

static long add_key(u32 index, struct hit_step *step)
{
	const struct hit_field *field = &step->plan->keys[BOUNDED(index, HIT_KEY_LIMIT - 1)];

	read_field(step->hit, field);
	bpf_loop(hit_words(field), keep_word, &(struct hit_step){ .hit = step->hit }, 0);
	return 0;
}

static __always_inline void add_keys(struct hit *hit, const struct hit_plan *plan,
				     struct sample_message *message)
{
	hit->used = 0;
	hit->key = message->key;
	bpf_loop(plan->key_count, add_key, &(struct hit_step){ .hit = hit, .plan = plan }, 0);
	message->key = hit->key;
}

static __always_inline bool send_values(struct hit *hit)
{
	struct sample_message *message = &hit->values.message;
	u64 size = sizeof(*message) + BOUNDED(hit->used, HIT_KEY_LIMIT * HIT_TEXT_WORDS) * sizeof(u64);

	message->kind = MESSAGE_VALUES;
	message->cpu = bpf_get_smp_processor_id();
	return !bpf_ringbuf_output(&ring, &hit->values, size, BPF_RB_NO_WAKEUP);
}

/* The program runs for every task on every CPU, whatever its event was opened on. */
static __always_inline bool is_target(struct task_struct *task)
{
	u32 cpu = bpf_get_smp_processor_id();

	if (settings.all_tasks)
		return is_in_chosen_place(task, cpu);

	const struct wait *wait = bpf_task_storage_get(&waits, task, NULL, 0);

	return wait && is_timed(wait, task, cpu);
}
