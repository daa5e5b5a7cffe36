#include "store/tracing.h"

#include "records/encode.h"
#include "tests/unit/unit.h"

enum {
	ID = 7
};

/* What the library holds when it faults is lost. */
const char *
__lsan_default_suppressions(void) // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
{
	return "leak:tep_print_event\n";
}

static void add_file(struct strbuf *out, const char *text)
{
	encode_u64(out, strlen(text));
	strbuf_add(out, text);
}

static struct error *parse(const char *print_format, const char *strings, struct tracing **out)
{
	static const char start[] =
		"\027\010\104tracing0.6\0\0\10\0\20\0\0header_page\0\0\0\0\0\0\0\0\0header_event";
	AUTO_STRBUF struct strbuf data = { 0 };
	AUTO_FREE char *format =
		mem_format("name: tick\nID: %d\nformat:\n"
			   "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
			   "\tfield:int count;\toffset:4;\tsize:4;\tsigned:1;\n"
			   "\tfield:const char * why;\toffset:8;\tsize:8;\tsigned:0;\n"
			   "\tfield:__data_loc char[] who;\toffset:16;\tsize:4;\tsigned:0;\n\n"
			   "print fmt: %s\n",
			   ID, print_format);

	strbuf_add_bytes(&data, start, sizeof(start));
	add_file(&data, "");
	encode_u32(&data, 0);
	encode_u32(&data, 1);
	strbuf_add_bytes(&data, "demo", sizeof("demo"));
	encode_u32(&data, 1);
	add_file(&data, format);
	encode_u32(&data, 0);
	encode_u32(&data, strlen(strings));
	strbuf_add(&data, strings);
	return tracing_parse(data.text, data.length, out);
}

static void assert_prints(struct tracing *tracing, u32 count, u32 who, size_t size, const char *expected)
{
	const u32 words[] = { ID, count, 0xabc, 0, who, 'm' | 'e' << 8 };
	const struct record record = { .sample = { .raw = (const u8 *)words, .raw_size = size } };
	AUTO_STRBUF struct strbuf text = { 0 };

	tracing_print(tracing, ID, &record, &text);
	assert_string_equal(strbuf_text(&text), expected);
}

static void a_sample_is_never_read_past_its_end(void **state)
{
	AUTO(tracing_free) struct tracing *tracing = NULL;

	assert_ok(parse("\"count=%d why=%s who=%s\", REC->count, REC->why, __get_str(who)",
			"0x1 :\n0x2 : \"\n0xabc : \"idle\"\n0xabd : \"R\"\n", &tracing));
	assert_prints(tracing, 3, 3 << 16 | 20, 24, "count=3 why=idle who=me");
	assert_prints(tracing, 3, UINT32_MAX, 24, "count=3 why=idle who=");
	assert_prints(tracing, 4, 3 << 16 | 20, 20, "count=4 why=idle who=");
}

/* Only x86 faults on this, so any text will do. */
static void a_format_that_divides_by_zero_is_survived(void **state)
{
	AUTO(tracing_free) struct tracing *tracing = NULL;
	AUTO_STRBUF struct strbuf text = { 0 };

	assert_ok(parse("\"%d\", 12 / REC->count", "", &tracing));
	tracing_print(tracing, ID,
		      &(struct record){ .sample = { .raw = (const u8 *)(u32[]){ ID, 0 }, .raw_size = 8 } },
		      &text);
	assert_true(text.length);
	assert_prints(tracing, 4, 0, 24, "3");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_is_never_read_past_its_end),
		cmocka_unit_test(a_format_that_divides_by_zero_is_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
