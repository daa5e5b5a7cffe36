#include "store/pprof.h"

#include "store/gzip.h"
#include "store/pprof_format.h"
#include "store/protobuf.h"
#include "tests/unit/made_up_profile.h"
#include "tests/unit/seeded_profile.h"
#include "tests/unit/unit.h"

static void describe_frame(const struct profile *profile, u32 number, struct strbuf *out)
{
	const struct profile_frame *frame = &profile->frames.items[number];
	const struct profile_file *file = &profile->files.items[frame->file];
	const struct profile_function *function = &profile->functions.items[frame->function];

	strbuf_format(out, "%s/%s@%llx(%s %s %u %llx)", profile_text(profile, function->name),
		      profile_text(profile, function->system_name), function->start,
		      profile_text(profile, file->path), profile_text(profile, file->build_id), file->cpumode,
		      frame->offset);
	for (u32 i = 0; i < frame->line_count; i++) {
		const struct profile_line *line = &profile->lines.items[frame->first_line + i];

		strbuf_format(out, "<%s %s:%u>",
			      profile_text(profile, profile->functions.items[line->function].name),
			      profile_text(profile, line->source), line->number);
	}
}

/* Every row in words, in an order that does not depend on how the profile numbers things. */
static char *describe(const struct profile *profile)
{
	AUTO_STRVEC strvec lines = { 0 };
	struct strbuf text = { 0 };

	vec_for_each(row, &profile->rows) {
		size_t count;
		const struct label *label = profile_label_set(profile, row->labels, &count);

		profile_for_each_caller(at, profile, row->stack)
			describe_frame(profile, profile->stacks.items[at].frame, &text);
		for (; count--; label++)
			strbuf_format(&text, " %s=%s%llu", profile_text(profile, label->key),
				      profile_text(profile, label->unit ?: label->value),
				      label->unit ? label->value : 0);
		strbuf_format(&text, " %u: %llu %llu\n", row->event, row->samples, row->period);
		vec_push(&lines, strbuf_take(&text));
	}
	strvec_sort(&lines);
	vec_for_each(line, &lines)
		strbuf_add(&text, *line);
	return strbuf_take(&text);
}

static struct profile *through_a_file(const struct profile *profile)
{
	AUTO_STRBUF struct strbuf file = { 0 };
	struct profile *copy;

	pprof_encode(profile, PPROF_SMALL, &file);
	assert_ok(pprof_decode(file.text, file.length, &copy));
	return copy;
}

static void assert_same_rows(const struct profile *a, const struct profile *b)
{
	AUTO_FREE char *left = describe(a);
	AUTO_FREE char *right = describe(b);

	assert_string_equal(left, right);
}

static void random_profiles_survive_a_round_trip(void **state)
{
	for (u64 size = 1; size <= 30; size++) {
		AUTO(profile_free) struct profile *profile = profile_new();

		for (u64 event = 0; event <= size % 3; event++)
			profile_add_event(profile, event ? "page-faults" : "cycles", NULL);
		seeded_fill(profile, 7 * size, 3 * size, 5 * size);
		AUTO(profile_free) struct profile *copy = through_a_file(profile);

		assert_same_rows(profile, copy);
		assert_int_equal(copy->stacks.count, profile->stacks.count);
	}
}

static struct profile *one_of_everything(void)
{
	struct profile *profile = profile_new();
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .sample_freq = 4999, .freq = 1, .config2 = 1ULL << 63
	};

	profile_add_event(profile, "cpu-clock", &attr);
	profile_add_event(profile, "page-faults", NULL);
	profile->events.items[1].leader = 0;
	profile->events.items[0].due = 99;
	profile->events.items[1].lost[LOSS_RING_FULL] = 7;
	profile->start_time = 1234;
	profile->duration = 5678;
	profile_set_fact(profile, "cmdline", "tally record -- a : b");

	struct profile_file library = { .path = profile_string(profile, "/lib/x.so"),
					.build_id = profile_string(profile, "abcd") };
	struct profile_file guest = { .cpumode = CPUMODE_GUEST_KERNEL };
	u32 frames[] = { profile_frame(profile, profile_file(profile, &guest), UINT64_MAX, 0),
			 profile_frame(profile, 0, 0, 0),
			 profile_frame(profile, profile_file(profile, &library), 0x120, 0),
			 profile_frame(profile, profile_file(profile, &library), 0x220, 0),
			 made_up_frame(profile, "main") };
	struct profile_line lines[] = {
		{ profile_function(profile, "inner", NULL, 0), profile_string(profile, "a.h"), 3 },
		{ profile_function(profile, "f()", "_Z1fv", 0x200), profile_string(profile, "a.c"), 9 }
	};
	struct label labels[] = { label_number(LABEL_CPU, 0),
				  label_text(profile, LABEL_UNFINISHED, "too deep"),
				  { profile_string(profile, "weight"), profile_string(profile, "cycles"),
				    40 } };

	profile->frames.items[frames[2]].function = profile_function(profile, NULL, NULL, 0x100);
	profile->frames.items[frames[3]].function = lines[1].function;
	profile_set_lines(profile, frames[3], lines, 2);
	profile->main_file = profile->frames.items[frames[4]].file;
	profile_add(profile, profile_stack(profile, frames, 5), profile_labels(profile, labels, 3), 0, 2,
		    400);
	profile_add(profile, 0, 0, 1, 1, 1);
	return profile;
}

static void everything_in_the_model_is_stored(void **state)
{
	AUTO(profile_free) struct profile *profile = one_of_everything();
	AUTO(profile_free) struct profile *copy = through_a_file(profile);
	const struct profile_event *events = copy->events.items;

	assert_same_rows(profile, copy);
	assert_memory_equal(&events[0].attr, &profile->events.items[0].attr, sizeof(events->attr));
	assert_string_equal(profile_text(copy, events[0].unit), "nanoseconds");
	assert_int_equal(events[0].due, 99);
	assert_int_equal(events[0].unfinished, 2);
	assert_int_equal(events[1].attr.size, 0);
	assert_int_equal(events[1].leader, 0);
	assert_int_equal(events[1].lost[LOSS_RING_FULL], 7);
	assert_int_equal(copy->start_time, 1234);
	assert_int_equal(copy->duration, 5678);
	assert_string_equal(profile_text(copy, copy->header.items[0].value), "tally record -- a : b");
	assert_string_equal(profile_file_name(copy, copy->main_file), "app");
}

static void an_empty_profile_is_a_whole_file(void **state)
{
	AUTO(profile_free) struct profile *profile = profile_new();

	profile_add_event(profile, "cycles", NULL);
	AUTO(profile_free) struct profile *copy = through_a_file(profile);

	assert_int_equal(copy->events.count, 1);
	assert_int_equal(copy->rows.count, 0);
}

static void names_are_stored_as_utf8(void **state)
{
	AUTO(profile_free) struct profile *profile = profile_new();

	made_up_stack(profile, "cpu-clock", "", "caf\xc3\xa9\xc3;main", 1);
	AUTO(profile_free) struct profile *copy = through_a_file(profile);

	assert_string_equal(profile_label_text(copy, copy->rows.items[0].labels, LABEL_COMM),
			    "caf\xc3\xa9\\xc3");
}

static void encode_both_ways(struct strbuf *gzipped, struct strbuf *plain)
{
	AUTO(profile_free) struct profile *profile = one_of_everything();

	made_up_stack(profile, "cpu-clock", "", "app;main;work;k_read", 3);
	pprof_encode(profile, PPROF_QUICK, gzipped);
	AUTO_VALUE(gunzip_free)
	struct gunzip input = { .file = (u8 *)gzipped->text, .file_size = gzipped->length };

	assert_ok(gunzip_fill(&input, SIZE_MAX));
	strbuf_add_bytes(plain, input.buffer.text, input.buffer.length);
}

static void a_file_cut_anywhere_is_an_error_with_an_offset(void **state)
{
	struct strbuf files[2] = { 0 };
	struct profile *profile;

	encode_both_ways(&files[0], &files[1]);
	for (struct strbuf *file = files; file < files + 2; file++) {
		for (size_t size = 1; size < file->length; size++) {
			AUTO_FREE char *start = mem_copy(file->text, size);

			assert_fails(pprof_decode(start, size, &profile), "offset");
		}
		assert_ok(pprof_decode(file->text, file->length, &profile));
		profile_free(profile);
		strbuf_free(file);
	}
}

static void a_damaged_file_is_an_error_or_a_sound_profile(void **state)
{
	AUTO_STRBUF struct strbuf gzipped = { 0 };
	AUTO_STRBUF struct strbuf plain = { 0 };
	int refused = 0;

	encode_both_ways(&gzipped, &plain);
	for (int i = 0; i < 3000; i++) {
		AUTO_FREE char *bytes = mem_copy(plain.text, plain.length);
		AUTO(profile_free) struct profile *profile = NULL;

		bytes[random_below(plain.length)] = (char)random_below(i % 2 ? 256 : 8);
		AUTO(error_free) struct error *err = pprof_decode(bytes, plain.length, &profile);

		refused += err != NULL;
		if (!err)
			free(describe(profile));
	}
	assert_in_range(refused, 300, 2999);
}

static void a_file_that_inflates_without_end_is_refused(void **state)
{
	AUTO_STRBUF struct strbuf field = { 0 };
	AUTO_STRBUF struct strbuf piece = { 0 };
	AUTO_STRBUF struct strbuf member = { 0 };
	AUTO_STRBUF struct strbuf file = { 0 };
	struct profile *profile;
	z_stream stream;

	strbuf_repeat(&field, 'x', 1 << 20);
	protobuf_add_message(&piece, 99, &field);
	gzip_start(&stream, 6);
	gzip_write(&stream, &piece, true, &member);
	for (int i = 0; i < 10000; i++)
		strbuf_add_bytes(&file, member.text, member.length);
	assert_fails(pprof_decode(file.text, file.length, &profile), "inflates past the limit of 64 MiB");
}

/* Adds a message whose fields 1, 2, ... are these numbers. */
#define ADD_NUMBERS(out, field, ...) \
	add_numbers(out, field, (u64[]){ __VA_ARGS__ }, ARRAY_SIZE(((u64[]){ __VA_ARGS__ })))

static void add_numbers(struct strbuf *out, u32 field, const u64 *numbers, size_t count)
{
	AUTO_STRBUF struct strbuf message = { 0 };

	for (size_t i = 0; i < count; i++)
		protobuf_add_number(&message, i + 1, numbers[i]);
	protobuf_add_message(out, field, &message);
}

/* Samples first and strings last, sparse ids, unpacked numbers and a real load address. */
static void add_foreign_file(struct strbuf *file, u64 value, const char *comment)
{
	const char *strings[] = { "", "objects", "count", "space", "bytes", "/bin/go", "main.f", comment };
	AUTO_STRBUF struct strbuf message = { 0 };

	protobuf_add_number(&message, SAMPLE_LOCATIONS, 1ULL << 40);
	protobuf_add_number(&message, SAMPLE_VALUES, 2);
	protobuf_add_number(&message, SAMPLE_VALUES, value);
	protobuf_add_message(file, PPROF_SAMPLE, &message);
	protobuf_add_number(&message, LOCATION_ID, 1ULL << 40);
	protobuf_add_number(&message, LOCATION_MAPPING, 9);
	protobuf_add_number(&message, LOCATION_ADDRESS, 0x401010);
	ADD_NUMBERS(&message, LOCATION_LINE, 77, 12);
	protobuf_add_message(file, PPROF_LOCATION, &message);
	ADD_NUMBERS(file, PPROF_SAMPLE_TYPE, 1, 2);
	ADD_NUMBERS(file, PPROF_SAMPLE_TYPE, 3, 4);
	ADD_NUMBERS(file, PPROF_MAPPING, 9, 0x401000, 0x500000, 0x1000, 5);
	ADD_NUMBERS(file, PPROF_FUNCTION, 77, 6);
	protobuf_add_number(file, PPROF_COMMENT, 7);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		protobuf_add_bytes(file, PPROF_STRING, strings[i], strlen(strings[i]));
}

static void another_programs_file_is_read(void **state)
{
	AUTO_STRBUF struct strbuf file = { 0 };
	AUTO(profile_free) struct profile *profile = NULL;

	add_foreign_file(&file, 4096, "hello");
	assert_ok(pprof_decode(file.text, file.length, &profile));
	AUTO_FREE char *rows = describe(profile);

	assert_string_equal(rows,
			    "main.f/@0(/bin/go  0 1010) 0: 0 4096\nmain.f/@0(/bin/go  0 1010) 1: 0 2\n");
	assert_string_equal(profile_text(profile, profile->events.items[0].name), "space");
	assert_true(profile->events.items[0].uncounted);
	assert_string_equal(profile_text(profile, profile->header.items[0].value), "hello");
}

static void what_would_be_misread_is_refused(void **state)
{
	AUTO_STRBUF struct strbuf negative = { 0 };
	AUTO_STRBUF struct strbuf later = { 0 };
	struct profile *profile;

	add_foreign_file(&negative, -5, "");
	assert_fails(pprof_decode(negative.text, negative.length, &profile), "negative");
	add_foreign_file(&later, 5, "# tally format 2");
	assert_fails(pprof_decode(later.text, later.length, &profile), "later release");
	assert_fails(pprof_decode("\177ELF\2\1\1", 8, &profile),
		     "neither pprof nor perf.data: bad field at offset 0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_profiles_survive_a_round_trip),
		cmocka_unit_test(everything_in_the_model_is_stored),
		cmocka_unit_test(an_empty_profile_is_a_whole_file),
		cmocka_unit_test(names_are_stored_as_utf8),
		cmocka_unit_test(a_file_cut_anywhere_is_an_error_with_an_offset),
		cmocka_unit_test(a_damaged_file_is_an_error_or_a_sound_profile),
		cmocka_unit_test(a_file_that_inflates_without_end_is_refused),
		cmocka_unit_test(another_programs_file_is_read),
		cmocka_unit_test(what_would_be_misread_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
