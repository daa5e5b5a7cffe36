/* What the writer writes, the reader reads back: in both forms, compressed or not, finished or cut. */
#include "store/perfdata_writer.h"

#include <sys/mman.h>

#include "base/log.h"
#include "records/encode.h"
#include "store/load.h"
#include "store/perfdata_features.h"
#include "tests/unit/unit.h"

enum {
	RECORDS = 20000, /* several times the writer's buffer */
	SECOND_ID = 7,
};

static void make_header(struct perfdata_header *header)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID,
					.sample_id_all = 1 };
	struct perfdata_event *events = vec_extend(&header->events, 2);

	events[0] = (struct perfdata_event){ .attr = attr,
					     .name = mem_string("first"),
					     .group_name = mem_string("pair") };
	events[1] = (struct perfdata_event){ .attr = attr, .name = mem_string("second") };
	vec_push(&events[0].ids, 1);
	vec_push(&events[1].ids, SECOND_ID);
	vec_push(&header->build_ids,
		 (struct perfdata_build_id){ mem_string("/bin/a"), build_id_parse("0123456789abcdef"),
					     PERF_RECORD_MISC_USER });
	perfdata_put_string(&header->features[FEATURE_HOSTNAME], "here");
}

static void write_recording(struct perfdata_destination to, bool finish)
{
	AUTO_VALUE(perfdata_header_free) struct perfdata_header header = { 0 };
	AUTO(perfdata_writer_free) struct perfdata_writer *writer = NULL;

	make_header(&header);
	assert_ok(perfdata_writer_open(to, &header, &writer));
	for (s32 i = 0; i < RECORDS; i++) {
		AUTO_STRBUF struct strbuf bytes = { 0 };
		struct record record = {
			.type = PERF_RECORD_COMM, .id = SECOND_ID, .tid = i, .comm = &"eight ch"[i % 8]
		};

		encode_record(&bytes, &record, &header.events.items[1].attr);
		assert_ok(perfdata_write(writer, bytes.text, bytes.length));
	}
	assert_ok(finish ? perfdata_writer_finish(writer) : perfdata_writer_flush(writer));
}

static void check_records(struct perfdata *file)
{
	struct perfdata_record raw;
	struct record record;
	s32 count = 0;

	do {
		assert_ok(perfdata_next(file, &raw));
		if (!raw.bytes || raw.type != PERF_RECORD_COMM)
			continue;
		assert_true(record_decode(&file->header.formats, raw.bytes, raw.size, &record));
		assert_true(record.event == 1 && record.tid == count);
		assert_string_equal(record.comm, &"eight ch"[count++ % 8]);
	} while (raw.bytes);
	assert_int_equal(count, RECORDS);
}

static void check_header(const struct perfdata_header *header)
{
	assert_true(header->events.count == 2 && header->events.items[1].leader == 0);
	assert_string_equal(header->events.items[0].group_name, "pair");
	assert_string_equal(header->events.items[1].name, "second");
	assert_string_equal(perfdata_feature_text(header, FEATURE_HOSTNAME), "here");
	assert_int_equal(header->build_ids.count, 1);
	assert_string_equal(build_id_format(&header->build_ids.items[0].id).text, "0123456789abcdef");
}

static void every_form_reads_back(void **state)
{
	for (int form = 0; form < 8; form++) {
		AUTO_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);
		AUTO_FREE char *path = mem_format("/proc/self/fd/%d", fd);
		AUTO_VALUE(stored_free) struct stored stored = { 0 };
		bool is_pipe = form & 1, finish = form & 2;

		write_recording((struct perfdata_destination){ fd, "recording", is_pipe, form / 4 }, finish);
		assert_ok(load_stored(path, true, &stored));
		check_records(stored.stream);
		check_header(&stored.stream->header);
		assert_int_equal(stored.stream->is_unfinished, !is_pipe && !finish);
		assert_int_equal(stored.stream->counts[PERFDATA_COMPRESSED] > 0, form / 4);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_form_reads_back) };

	log_level = LOG_ERROR;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
