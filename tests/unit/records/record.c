#include "records/record.h"

#include "base/strbuf.h"
#include "tests/unit/random.h"
#include "tests/unit/unit.h"

/* Writes records as the kernel of a machine of either byte order would. */
struct writer {
	struct strbuf bytes;
	bool swap;
};

static void put(struct writer *writer, u64 value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		strbuf_add_char(&writer->bytes, (char)(value >> 8 * (writer->swap ? size - 1 - i : i)));
}

static void put_words(struct writer *writer, size_t count, const u64 *words)
{
	for (size_t i = 0; i < count; i++)
		put(writer, words[i], 8);
}
#define PUT(writer, ...) put_words(writer, ARRAY_SIZE(((u64[]){ __VA_ARGS__ })), (u64[]){ __VA_ARGS__ })

static void put_pair(struct writer *writer, u32 first, u32 second)
{
	put(writer, first, 4);
	put(writer, second, 4);
}

static void begin(struct writer *writer, u32 type, u16 misc)
{
	strbuf_truncate(&writer->bytes, 0);
	put(writer, type, 4);
	put(writer, misc, 2);
	put(writer, 0, 2);
}

static bool decode(const struct record_formats *formats, const struct writer *writer, struct record *out)
{
	return record_decode(formats, writer->bytes.text, writer->bytes.length, out);
}

static const struct perf_event_attr every_field = {
	.sample_type = PERF_SAMPLE_WEIGHT_STRUCT - 1,
	.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_LOST | PERF_FORMAT_TOTAL_TIME_ENABLED,
	.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX,
	.sample_regs_user = 0x11,
	.sample_regs_intr = 0x4,
	.sample_id_all = 1,
};

static void put_sample_with_every_field(struct writer *writer)
{
	begin(writer, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	PUT(writer, 7, 0x1000);
	put_pair(writer, 41, 42);
	PUT(writer, 999, 0x2000, 7, 8);
	put_pair(writer, 3, 0);
	PUT(writer, 250);
	PUT(writer, 2, 500, 10, 7, 0, 20, 9, 0);	   /* a group of two */
	PUT(writer, 3, PERF_CONTEXT_USER, 0x1000, 0x1100); /* the chain */
	put(writer, 4, 4);
	strbuf_add(&writer->bytes, "raw!");
	PUT(writer, 1, 5, 0xa, 0xb, 0); /* one branch */
	PUT(writer, PERF_SAMPLE_REGS_ABI_64, 0x51, 0x52);
	PUT(writer, 16, 0, 0, 8); /* a stack that half fills its room */
	PUT(writer, 61, 62, 63, PERF_SAMPLE_REGS_ABI_64, 0x53, 64, 65, 66, 67);
	PUT(writer, 8, 0);
}

static void check_every_field(const struct record *record)
{
	const struct record_sample *sample = &record->sample;

	assert_true(record->pid == 41 && record->tid == 42 && record->cpu == 3 && record->time == 999);
	assert_true(record->id == 7 && record->stream_id == 8);
	assert_true(sample->ip == 0x1000 && sample->address == 0x2000 && sample->period == 250);
	assert_int_equal(sample->read.count, 8);
	assert_int_equal(record_word(record, sample->read, 5), 20);
	assert_int_equal(record_word(record, sample->chain, 2), 0x1100);
	assert_memory_equal(sample->raw, "raw!", sample->raw_size);
	assert_true(record_word(record, sample->branches, 1) == 0xb);
	assert_int_equal(record_word(record, sample->user_registers.values, 1), 0x52);
	assert_true(sample->stack_size == 8);
	assert_true(sample->weight == 61 && sample->data_source == 62 && sample->transaction == 63);
	assert_int_equal(record_word(record, sample->interrupt_registers.values, 0), 0x53);
	assert_true(sample->physical_address == 64 && sample->cgroup == 65);
	assert_true(sample->data_page_size == 66 && sample->code_page_size == 67 && sample->aux_size == 8);
}

static void a_leader_has_the_branch_counters_that_a_member_asks_for(void **state)
{
	const struct perf_event_attr leader = { .sample_type =
							PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT };
	AUTO_VALUE(record_formats_free) struct record_formats formats = { 0 };
	struct writer writer = { 0 };
	struct record record;

	record_formats_add(&formats, &leader, 0);
	record_formats_add(&formats, &(struct perf_event_attr){ .branch_sample_type = 1 << 19 }, 1);
	record_formats_group(&formats, 0, 2);
	begin(&writer, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	PUT(&writer, 1, 0xa, 0xb, 0, 3, 61); /* one branch, its counters, and the weight */
	assert_true(decode(&formats, &writer, &record));
	assert_int_equal(record.sample.weight, 61);
	strbuf_free(&writer.bytes);
}

static void every_sample_field_in_both_byte_orders(void **state)
{
	for (int swap = 0; swap < 2; swap++) {
		AUTO_VALUE(record_formats_free) struct record_formats formats = { .swap = swap };
		struct writer writer = { .swap = swap };
		struct record record;

		record_formats_add(&formats, &every_field, 0);
		put_sample_with_every_field(&writer);
		assert_true(decode(&formats, &writer, &record));
		check_every_field(&record);
		assert_int_equal(record_time(&formats, writer.bytes.text, writer.bytes.length), 999);
		for (size_t size = 0; size < writer.bytes.length; size++) {
			AUTO_FREE void *cut = mem_copy(writer.bytes.text, size);

			assert_false(record_decode(&formats, cut, size, &record));
		}
		strbuf_free(&writer.bytes);
	}
}

static void put_mmap2(struct writer *writer, const char *path)
{
	begin(writer, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
	put_pair(writer, 41, 42);
	PUT(writer, 0x4000, 0x2000, 0x1000);
	put_pair(writer, 8, 1);
	PUT(writer, 1234, 5, 0);
	strbuf_add_bytes(&writer->bytes, path, 8);
	put_pair(writer, 1, 1);
	PUT(writer, 999, 70);
	put_pair(writer, 3, 0);
}

static void old_files_tell_events_apart_by_id(void **state)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						       PERF_SAMPLE_ID | PERF_SAMPLE_CPU,
					.sample_id_all = 1 };
	AUTO_VALUE(record_formats_free) struct record_formats formats = { .swap = true };
	struct writer writer = { .swap = true };
	struct record record;

	record_formats_add(&formats, &attr, 0);
	attr.sample_period = 300;
	record_formats_add_id(&formats, 70, record_formats_add(&formats, &attr, 5));

	begin(&writer, PERF_RECORD_SAMPLE, 0);
	PUT(&writer, 0x1000, 0, 999, 70, 0);
	assert_true(decode(&formats, &writer, &record));
	assert_true(record.event == 5 && record.sample.period == 300);

	put_mmap2(&writer, "/bin/sh");
	assert_true(decode(&formats, &writer, &record));
	assert_true(record.event == 5 && record.pid == 41 && record.cpu == 3 && record.time == 999);
	assert_true(record.mmap.start == 0x4000 && record.mmap.offset == 0x1000 && record.mmap.executable);
	assert_true(record.mmap.major == 8 && record.mmap.minor == 1 && record.mmap.inode == 1234);
	assert_string_equal(record.mmap.path, "/bin/sh");
	assert_int_equal(record_time(&formats, writer.bytes.text, writer.bytes.length), 999);

	put_mmap2(&writer, "/unended");
	assert_false(decode(&formats, &writer, &record));
	strbuf_free(&writer.bytes);
}

static void damaged_samples_stay_within_their_bytes(void **state)
{
	AUTO_VALUE(record_formats_free) struct record_formats formats = { 0 };
	struct writer writer = { 0 };
	struct record record;

	record_formats_add(&formats, &every_field, 0);
	put_sample_with_every_field(&writer);
	size_t size = writer.bytes.length;

	for (int round = 0; round < 20000; round++) {
		AUTO_FREE u8 *bytes = mem_copy(writer.bytes.text, size);
		u64 word = random_u64() >> random_below(64);

		memcpy(bytes + random_below(size / 8) * 8, &word, sizeof(word));
		if (!record_decode(&formats, bytes, size, &record) || record.type != PERF_RECORD_SAMPLE)
			continue;
		assert_true(record.sample.chain.bytes + record.sample.chain.count * 8 <= bytes + size);
		assert_true(!record.sample.stack ||
			    record.sample.stack + record.sample.stack_size <= bytes + size);
	}
	strbuf_free(&writer.bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_sample_field_in_both_byte_orders),
		cmocka_unit_test(a_leader_has_the_branch_counters_that_a_member_asks_for),
		cmocka_unit_test(old_files_tell_events_apart_by_id),
		cmocka_unit_test(damaged_samples_stay_within_their_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
