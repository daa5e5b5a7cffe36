/* Kernel stacks of a recording, from its records to their names in a profile. */
#include "records/builder.h"
#include "records/machine.h"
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

static void tell_mapping(struct machine *machine, u64 start, u64 length, const char *path)
{
	machine_follow(machine, &(struct record){ .type = PERF_RECORD_MMAP,
						  .misc = PERF_RECORD_MISC_KERNEL,
						  .mmap = { start, length, start, .path = path } });
}

static struct profile *profile_of(struct fixture *fixture, const u64 *frames, size_t depth)
{
	AUTO_CLOSE int fd = creat("kallsyms", 0600);
	struct profile *profile = profile_new();
	struct batch *batch = batch_new();
	AUTO_VEC batch_list batches = { 0 };

	assert_true(file_write_all(fd, listing, strlen(listing)));
	fixture_restart(fixture, (struct dsos_options){ .kallsyms = "kallsyms", .recorded = true });
	profile_add_event(profile, "event", NULL);
	AUTO(machine_free) struct machine *machine = machine_new(fixture->dsos, false);
	AUTO(builder_free) struct builder *builder = builder_new(profile, fixture->dsos);
	const struct batch_sample sample = { .kernel_frames = frames, .kernel_depth = depth };

	tell_mapping(machine, TEXT, 0x500, "[kernel.kallsyms]_stext");
	tell_mapping(machine, MODULES + 0x2000, 0x1000, "[veth]");
	tell_mapping(machine, MODULES, 0x8000, "[xfs]");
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

static void a_call_that_ends_a_function_is_not_the_next_ones(void **state)
{
	assert_stack(*state, "do_group_exit;sys_exit_group;", (u64[]){ TEXT + 0x110, TEXT + 0x300 }, 2);
	assert_stack(*state, "do_exit;do_group_exit;sys_exit_group;",
		     (u64[]){ TEXT + 0x90, TEXT + 0x200, TEXT + 0x300 }, 3);
}

static void an_interrupt_at_a_functions_first_instruction_is_that_functions(void **state)
{
	assert_stack(*state, "el1h_64_irq;neighbour;", (u64[]){ TEXT + 0x410, TEXT + 0x300 }, 2);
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
