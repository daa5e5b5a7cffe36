/* Kernel stacks of a recording, from its records to their names in a profile and in `script`. */
#include "out/script.h"
#include "records/builder.h"
#include "records/encode.h"
#include "records/machine.h"
#include "store/load.h"
#include "store/perfdata_writer.h"
#include "tests/unit/sym/fixture.h"

#define TEXT 0xffff800008010000
#define MODULES 0xffff800000c00000

/* From another boot, in which the modules lay otherwise. */
static const char listing[] = "ffff800008010000 T _stext\n"
			      "ffff800008010080 T do_exit\n"
			      "ffff800008010100 T do_group_exit\n"
			      "ffff800008010200 T sys_exit_group\n"
			      "ffff800008010300 T neighbour\n"
			      "ffff800008010400 t el1h_64_irq\n"
			      "ffff800008010500 T _etext\n"
			      "ffff800000c00000 t in_xfs\t[xfs]\n"
			      "ffff800000c09000 t in_veth\t[veth]\n";

#define MAPPING(start, length, name)                                                 \
	{                                                                            \
		.type = PERF_RECORD_MMAP, .misc = PERF_RECORD_MISC_KERNEL, .mmap = { \
			start,                                                       \
			length,                                                      \
			start,                                                       \
			.path = (name)                                               \
		}                                                                    \
	}

static const struct record mappings[] = {
	MAPPING(TEXT, 0x500, "[kernel.kallsyms]_stext"),
	MAPPING(MODULES + 0x2000, 0x1000, "[veth]"),
	MAPPING(MODULES, 0x8000, "[xfs]"),
};

static void write_listing(void)
{
	AUTO_CLOSE int fd = creat("kallsyms", 0600);

	assert_true(file_write_all(fd, listing, strlen(listing)));
}

static struct profile *profile_of(struct fixture *fixture, const u64 *frames, size_t depth)
{
	struct profile *profile = profile_new();
	struct batch *batch = batch_new();
	AUTO_VEC batch_list batches = { 0 };

	write_listing();
	fixture_restart(fixture, (struct dsos_options){ .kallsyms = "kallsyms", .recorded = true });
	profile_add_event(profile, "event", NULL);
	AUTO(machine_free) struct machine *machine = machine_new(fixture->dsos, false);
	AUTO(builder_free) struct builder *builder = builder_new(profile, fixture->dsos);
	const struct batch_sample sample = { .kernel_frames = frames, .kernel_depth = depth };

	for (size_t i = 0; i < ARRAY_SIZE(mappings); i++)
		machine_follow(machine, &mappings[i]);
	batch_count(batch, batch_row(batch, machine, &sample), 0, 1, 1, 0);
	batch_seal(batch, machine);
	vec_push(&batches, batch);
	builder_add(builder, &batches);
	builder_settle(builder, true);
	return profile;
}

/* Both go from the leaf outwards. */
static void assert_stack(struct fixture *fixture, const char *expected, const u64 *frames, size_t depth)
{
	AUTO(profile_free) struct profile *profile = profile_of(fixture, frames, depth);
	AUTO_STRBUF struct strbuf names = { 0 };

	for (u32 at = profile->rows.items[0].stack; at; at = profile->stacks.items[at].callers) {
		const struct profile_frame *frame = &profile->frames.items[profile->stacks.items[at].frame];

		strbuf_format(&names, "%s%s;",
			      profile_text(profile, profile->functions.items[frame->function].name),
			      frame->offset < TEXT && frame->offset >= MODULES
				      ? profile_text(profile, profile->files.items[frame->file].path)
				      : "");
	}
	assert_string_equal(names.text, expected);
}

static void write_recording(const u64 *frames, size_t depth)
{
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN };
	AUTO_CLOSE int fd = creat("perf.data", 0600);
	AUTO_VALUE(perfdata_header_free) struct perfdata_header header = { 0 };
	AUTO(perfdata_writer_free) struct perfdata_writer *writer = NULL;
	AUTO_STRBUF struct strbuf bytes = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(mappings); i++)
		encode_record(&bytes, &mappings[i], &attr);
	size_t start = encode_start(&bytes, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL);

	encode_u64(&bytes, frames[0]);
	encode_u64(&bytes, depth + 1);
	encode_u64(&bytes, PERF_CONTEXT_KERNEL);
	strbuf_add_bytes(&bytes, frames, depth * sizeof(*frames));
	assert_true(encode_end(&bytes, start));
	vec_push(&header.events, (struct perfdata_event){ .attr = attr, .name = mem_string("event") });
	assert_ok(perfdata_writer_open((struct perfdata_destination){ fd, .name = "perf.data" }, &header,
				       &writer));
	assert_ok(perfdata_write(writer, bytes.text, bytes.length));
	assert_ok(perfdata_writer_finish(writer));
}

static void assert_script(const char *expected, const u64 *frames, size_t depth)
{
	struct script_style style = { .replay.kallsyms = "kallsyms" };
	AUTO_VALUE(stored_free) struct stored stored = { 0 };
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	write_listing();
	write_recording(frames, depth);
	assert_ok(load_stored("perf.data", true, &stored));
	assert_ok(script_fields_parse(&style.fields, "ip,sym,symoff"));
	assert_ok(script_write_stream(stored.stream, &style, out));
	fclose(out);
	assert_string_equal(text, expected);
}

static void a_call_that_ends_a_function_is_not_the_next_ones(void **state)
{
	assert_stack(*state, "do_group_exit;sys_exit_group;", (u64[]){ TEXT + 0x110, TEXT + 0x300 }, 2);
	assert_stack(*state, "do_exit;do_group_exit;sys_exit_group;",
		     (u64[]){ TEXT + 0x90, TEXT + 0x200, TEXT + 0x300 }, 3);
	assert_script("\n\tffff800008010090 do_exit+0x10\n"
		      "\tffff800008010200 do_group_exit+0x100\n"
		      "\tffff800008010300 sys_exit_group+0x100\n\n",
		      (u64[]){ TEXT + 0x90, TEXT + 0x200, TEXT + 0x300 }, 3);
}

static void an_interrupt_at_a_functions_first_instruction_is_that_functions(void **state)
{
	assert_stack(*state, "el1h_64_irq;neighbour;", (u64[]){ TEXT + 0x410, TEXT + 0x300 }, 2);
	assert_script("\n\tffff800008010410 el1h_64_irq+0x10\n\tffff800008010300 neighbour+0x0\n\n",
		      (u64[]){ TEXT + 0x410, TEXT + 0x300 }, 2);
}

static void a_module_within_anothers_size_keeps_its_code(void **state)
{
	assert_stack(*state, "in_veth[veth];in_xfs[xfs];", (u64[]){ MODULES + 0x2010, MODULES + 0x10 }, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(a_call_that_ends_a_function_is_not_the_next_ones),
		FIXTURE_TEST(an_interrupt_at_a_functions_first_instruction_is_that_functions),
		FIXTURE_TEST(a_module_within_anothers_size_keeps_its_code),
	};

	return cmocka_run_group_tests(tests, fixture_find_programs, NULL);
}
