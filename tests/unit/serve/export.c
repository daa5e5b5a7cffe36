#include "serve/export.h"

#include "tests/unit/unit.h"

#define KERNEL 0xffffffff9a000000ULL

static void add(struct profile *profile, const char *path, const char *name, u64 start, const char *container)
{
	u32 file = profile_file(profile, &(struct profile_file){ .path = profile_string(profile, path),
								 .cpumode = start >= KERNEL });
	u32 frame = profile_frame(profile, file, start + 8, 0);
	struct label label = label_text(profile, LABEL_CONTAINER, container);

	profile->frames.items[frame].function = profile_function(profile, name, NULL, start);
	profile_add(profile, profile_stack(profile, &frame, 1), profile_labels(profile, &label, 1), 0, 1, 1);
}

static void addresses_are_hidden_and_offsets_in_files_kept(void **state)
{
	static const u64 starts[] = { 0x101, 1, 1, 0x4000 };
	AUTO(profile_free) struct profile *whole = profile_new();
	AUTO_VALUE(filter_free) struct filter filter = { 0 };

	profile_add_event(whole, "cpu-clock", NULL);
	add(whole, "[kernel.kallsyms]", "schedule", KERNEL + 0x100, "web");
	add(whole, "[kernel.kallsyms]", "read", KERNEL, "web");
	add(whole, "[JIT] tid 7", "render", 0x7f0000001000, "web");
	add(whole, "/bin/web", "main", 0x4000, "web");
	add(whole, "/bin/db", "private", 0x4000, "db");
	vec_push(&filter.containers, mem_string("web"));
	AUTO(profile_free) struct profile *part = export_profile(whole, &filter);

	assert_int_equal(part->rows.count, ARRAY_SIZE(starts));
	assert_int_equal(part->events.items[0].left_out, 1);
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		const struct profile_frame *frame =
			&part->frames.items[part->stacks.items[part->rows.items[i].stack].frame];

		assert_int_equal(part->functions.items[frame->function].start, starts[i]);
		assert_int_equal(frame->offset, starts[i] + 8);
	}
	assert_int_equal(intern_find(&part->strings, "private", strlen("private")), INTERN_ABSENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		addresses_are_hidden_and_offsets_in_files_kept) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
