#include <sys/mman.h>

#include "base/file.h"
#include "base/log.h"
#include "out/script.h"
#include "store/load.h"
#include "store/perfdata_topology.h"
#include "tests/unit/random.h"
#include "tests/unit/store/made_up_perfdata.h"
#include "tests/unit/unit.h"

static struct error *load_bytes(const void *bytes, size_t size, struct stored *out)
{
	AUTO_CLOSE int fd = memfd_create("perf.data", MFD_CLOEXEC);
	AUTO_FREE char *path = mem_format("/proc/self/fd/%d", fd);

	assert_true(file_write_all(fd, bytes, size));
	return load_stored(path, false, out);
}

/* The caller frees *text, even after an error. */
static struct error *script_of(const void *bytes, size_t size, char **text)
{
	AUTO_VALUE(stored_free) struct stored stored = { 0 };
	struct script_style style = { .nanoseconds = true };
	size_t length;
	AUTO_FCLOSE FILE *out = open_memstream(text, &length);

	TRY(script_fields_parse(&style.fields, "+pid,+brstack"));
	TRY(load_bytes(bytes, size, &stored));
	struct error *err = stored.stream ? script_write_stream(stored.stream, &style, out) : NULL;

	fclose(MOVE(out));
	return err;
}

/* The name and the mapping come after the sample in the file, as from another CPU's ring. */
static void put_story(struct made_up *records)
{
	put_sample(records, MADE_UP_CODE + 0x10, 30);
	put_header(records, PERFDATA_FINISHED_ROUND, 0, 0);
	put_comm(records, "worker", 10);
	put_mmap(records, "/no/such/file", 20);
	put_comm(records, "later", 40);
}

static void assert_tells_story(const struct made_up *file)
{
	AUTO_FREE char *text = NULL;

	assert_ok(script_of(file->bytes.text, file->bytes.length, &text));
	assert_string_equal(text,
			    "worker      42/43      [300]     0.000000030:       1000 instructions:upp: \n"
			    "\t          400010 [unknown] (/no/such/file)\n"
			    "\t          400099 [unknown] (/no/such/file)\n"
			    " 0x400001 (/no/such/file)/0x400002 (/no/such/file)/M/-/-/513//- \n");
}

static void either_byte_order_and_word_size_reads_alike(void **state)
{
	for (int kind = 0; kind < 4; kind++) {
		AUTO_VALUE(made_up_free) struct made_up records = { kind & 1, .narrow_longs = kind & 2 };
		AUTO_VALUE(made_up_free) struct made_up file = records, pipe = records;
		AUTO_VALUE(stored_free) struct stored stored = { 0 };

		put_story(&records);
		put_file(&file, &records.bytes);
		put_pipe(&pipe, &records.bytes);
		assert_tells_story(&file);
		assert_tells_story(&pipe);
		assert_ok(load_bytes(file.bytes.text, file.bytes.length, &stored));
		assert_string_equal(perfdata_feature_text(&stored.stream->header, FEATURE_HOSTNAME), "host");
	}
}

static void both_kinds_of_compressed_record_are_inflated(void **state)
{
	for (int kind = 0; kind < 4; kind++) {
		AUTO_VALUE(made_up_free) struct made_up records = { .big_endian = kind & 1 };
		AUTO_VALUE(made_up_free) struct made_up packed = records, file = records;

		put_story(&records);
		put_compressed(&packed, kind & 2 ? PERFDATA_COMPRESSED2 : PERFDATA_COMPRESSED, &records.bytes,
			       13);
		put_file(&file, &packed.bytes);
		assert_tells_story(&file);
	}
}

struct sequence {
	u64 samples, time, ip;
};

/* A sample's address is its place in the file, which settles the order of equal times. */
static struct error *check_order(void *context, const struct record *record)
{
	struct sequence *seen = context;

	assert_true(record->time > seen->time ||
		    (record->time == seen->time && record->sample.ip > seen->ip));
	*seen = (struct sequence){ seen->samples + 1, record->time, record->sample.ip };
	return NULL;
}

static struct error *replay_bytes(const void *bytes, size_t size, struct sequence *seen)
{
	AUTO_VALUE(stored_free) struct stored stored = { 0 };
	AUTO(replay_free) struct replay *replay = NULL;

	TRY(load_bytes(bytes, size, &stored));
	TRY(replay_new(stored.stream, &(struct replay_options){ 0 }, &replay));
	return replay_run(replay, &(struct replay_sink){ .sample = check_order, .context = seen });
}

/* With no end of a round, everything waits: in the file, or if it was compressed in a temporary one. */
static void records_are_ordered_past_what_memory_holds(void **state)
{
	enum {
		CPUS = 7,
		SAMPLES = 700000
	};
	AUTO_VALUE(made_up_free) struct made_up records = { 0 }, packed = { 0 };
	u64 clocks[CPUS] = { 0 };

	for (u64 i = 1, cpu = 0; i <= SAMPLES; i++) {
		cpu = random_below(500) ? cpu : random_below(CPUS);
		put_sample(&records, i, 1 + (clocks[cpu] += random_below(3)));
	}
	put_compressed(&packed, PERFDATA_COMPRESSED, &records.bytes, 60000);
	for (int compressed = 0; compressed < 2; compressed++) {
		AUTO_VALUE(made_up_free) struct made_up file = { 0 };
		struct sequence seen = { 0 };

		put_file(&file, compressed ? &packed.bytes : &records.bytes);
		assert_ok(replay_bytes(file.bytes.text, file.bytes.length, &seen));
		assert_int_equal(seen.samples, SAMPLES);
	}
}

static void a_cut_file_is_read_to_its_last_whole_record(void **state)
{
	AUTO_VALUE(made_up_free) struct made_up records = { 0 }, file = { 0 };
	const u64 samples = 5;

	for (u64 i = 1; i <= samples; i++)
		put_sample(&records, i, i);
	put_file(&file, &records.bytes);
	size_t start =
		(char *)memmem(file.bytes.text, file.bytes.length, records.bytes.text, records.bytes.length) -
		file.bytes.text;

	for (size_t size = PERFDATA_MAGIC_SIZE; size <= file.bytes.length; size++) {
		struct sequence seen = { 0 };

		if (size < start) {
			assert_fails(replay_bytes(file.bytes.text, size, &seen), "header is cut short");
			continue;
		}
		assert_ok(replay_bytes(file.bytes.text, size, &seen));
		assert_int_equal(seen.samples,
				 MIN((size - start) / (records.bytes.length / samples), samples));
	}
}

static void a_record_of_impossible_size_is_named_by_its_offset(void **state)
{
	AUTO_VALUE(made_up_free) struct made_up records = { 0 }, pipe = { 0 };

	put(&records, 8, PERF_RECORD_SAMPLE);
	put_pipe(&pipe, &records.bytes);
	assert_fails(replay_bytes(pipe.bytes.text, pipe.bytes.length, &(struct sequence){ 0 }),
		     "the record at byte 112 is damaged");
}

static void damage_gives_an_error_or_sound_text(void **state)
{
	AUTO_VALUE(made_up_free) struct made_up records = { 0 }, file = { 0 }, pipe = { 0 };
	size_t refused = 0;

	put_story(&records);
	put_compressed(&records, PERFDATA_COMPRESSED2, &records.bytes, 100);
	put_file(&file, &records.bytes);
	put_pipe(&pipe, &records.bytes);
	for (int round = 0; round < 2000; round++) {
		const struct strbuf *whole = round % 2 ? &file.bytes : &pipe.bytes;
		AUTO_FREE u8 *bytes = mem_copy(whole->text, whole->length);
		AUTO_FREE char *text = NULL;

		for (int i = 0; i < 3; i++)
			bytes[PERFDATA_MAGIC_SIZE + random_below(whole->length - PERFDATA_MAGIC_SIZE)] =
				random_u64();
		AUTO(error_free) struct error *err = script_of(bytes, whole->length, &text);

		refused += err != NULL;
		assert_null(strpbrk(text, "\033\r\177"));
	}
	assert_in_range(refused, 100, 1900);
}

static void places_are_read_for_cpus_past_the_number_online(void **state)
{
	const u32 present_and_online[] = { 3, 2 }, cores_and_sockets[] = { 0, 0, 0, 0, 1, 0, 5, 7 };
	AUTO_VALUE(perfdata_header_free) struct perfdata_header header = { 0 };
	struct cpu_place places[3];
	struct cpuset cpus;

	strbuf_add_bytes(&header.features[FEATURE_NRCPUS], present_and_online, sizeof(present_and_online));
	strbuf_add_bytes(&header.features[FEATURE_CPU_TOPOLOGY], cores_and_sockets,
			 sizeof(cores_and_sockets));
	assert_ok(cpuset_parse("0,2", &cpus));
	assert_ok(perfdata_places(&header, &cpus, PLACE_CORE, 0, places));
	assert_int_equal(places[2].core, 5);
	assert_int_equal(places[2].socket, 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(places_are_read_for_cpus_past_the_number_online),
		cmocka_unit_test(either_byte_order_and_word_size_reads_alike),
		cmocka_unit_test(both_kinds_of_compressed_record_are_inflated),
		cmocka_unit_test(records_are_ordered_past_what_memory_holds),
		cmocka_unit_test(a_cut_file_is_read_to_its_last_whole_record),
		cmocka_unit_test(a_record_of_impossible_size_is_named_by_its_offset),
		cmocka_unit_test(damage_gives_an_error_or_sound_text),
	};

	log_level = LOG_ERROR;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
