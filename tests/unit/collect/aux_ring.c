#include "collect/aux_ring.h"

#include "records/auxtrace.h"
#include "tests/unit/unit.h"

enum {
	SIZE = 64,
	CPU = 3
};

/* As the hardware would: each byte is its place in the whole trace. */
static void write_trace(struct aux_ring *ring, u64 count)
{
	for (; count; count--, ring->control->aux_head++)
		ring->data[ring->control->aux_head % SIZE] = (u8)ring->control->aux_head;
}

static void gives_each_byte_once_across_the_end(void **state)
{
	struct perf_event_mmap_page control = { 0 };
	u8 data[SIZE];
	struct aux_ring ring = { &control, data, SIZE, CPU };
	u64 offset = 0;

	for (u64 count = 1; count <= SIZE; offset += count++) {
		AUTO_STRBUF struct strbuf out = { 0 };
		struct perf_event_header header;
		struct trace_chunk chunk;

		write_trace(&ring, count);
		assert_int_equal(aux_ring_filled(&ring), count);
		aux_ring_read(&ring, &out);
		aux_ring_read(&ring, &out);
		assert_int_equal(control.aux_tail, control.aux_head);
		memcpy(&header, out.text, sizeof(header));
		memcpy(&chunk, out.text + sizeof(header), sizeof(chunk));
		assert_int_equal(header.type, RECORD_AUXTRACE);
		assert_int_equal(header.size, 48);
		assert_int_equal(chunk.size, (count + 7) / 8 * 8);
		assert_int_equal(chunk.offset, offset);
		assert_int_equal(chunk.cpu, CPU);
		assert_int_equal(out.length, header.size + chunk.size);
		for (u64 i = 0; i < chunk.size; i++)
			assert_int_equal((u8)out.text[header.size + i], i < count ? (u8)(offset + i) : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(gives_each_byte_once_across_the_end) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
