#include <bpf/bpf.h>

#include "sym/kernel.h"
#include "tests/unit/sym/fixture.h"

#include "bpf/symbol.h"

#define TEXT 0xffff800008010000
#define MODULES 0xffff800000c00000

/* As on arm64, where modules lie below the kernel. */
static const char listing[] = "0000000000000000 A fixed_percpu_data\n"
			      "ffff800008010000 T _stext\n"
			      "ffff800008010100 t __do_sys_getpid\n"
			      "ffff800008010100 T __arm64_sys_getpid\r\n"
			      "ffff800008010200 W weak_hook\n"
			      "ffff800008010280 T __ia32_sys_fork\n"
			      "ffff800008010280 T __x64_sys_fork\n"
			      "ffff800008010300 T _etext\n"
			      "ffff800008020000 D some_data\n"
			      "ffff800000c00100 t second\t[xfs]\n"
			      "ffff800000c00000 t first\t[xfs]\n"
			      "ffff800000c00000 t $x\t[xfs]\n"
			      "ffff800000c09000 t other\t[veth]\n";

static struct dso *kernel_with(struct fixture *fixture, const char *text)
{
	AUTO_CLOSE int fd = creat("kallsyms", 0600);

	assert_true(file_write_all(fd, text, strlen(text)));
	fixture_restart(fixture, (struct dsos_options){ .kallsyms = "kallsyms" });
	return dsos_kernel(fixture->dsos);
}

static void test_kernel_and_modules(void **state)
{
	AUTO(dso_release) struct dso *kernel = kernel_with(*state, listing);
	struct place own = ask(*state, kernel, (struct place){ .offset = TEXT + 0x1ff });
	struct place module = ask(*state, kernel, (struct place){ .offset = MODULES + 0xff });

	assert_string_equal(own.name, "__arm64_sys_getpid");
	assert_string_equal(own.object, "[kernel.kallsyms]");
	assert_int_equal(own.object_offset, 0x1ff);
	assert_int_equal(own.size, 0x100);
	assert_string_equal(name_at(*state, kernel, own.object_offset), own.name);
	assert_string_equal(module.name, "first");
	assert_string_equal(module.object, "[xfs]");
	assert_string_equal(name_at(*state, kernel, TEXT + 0x200), "weak_hook");
	assert_string_equal(name_at(*state, kernel, TEXT + 0x280), "__x64_sys_fork");
	assert_string_equal(name_at(*state, kernel, MODULES + 0x110), "second");
	assert_null(kernel_advice(kernel));
}

static void test_no_neighbour_names_a_gap(void **state)
{
	static const u64 gaps[] = { 0x300,	  MODULES - 1, MODULES + 0x5000, MODULES + 0x20000,
				    TEXT + 0x300, UINT64_MAX };
	AUTO(dso_release) struct dso *kernel = kernel_with(*state, listing);

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
		assert_string_equal(name_at(*state, kernel, gaps[i]), "(none)");
}

/* Stands in for libbpf's, as a kernel that answers for two functions of the listing. */
int answer_query(int program_fd, struct bpf_test_run_opts *opts) __asm__("__wrap_bpf_prog_test_run_opts");
int answer_query(int program_fd, struct bpf_test_run_opts *opts)
{
	struct symbol_query *query = (void *)opts->ctx_in;
	u64 offset = query->address - TEXT;

	if (!query->address)
		query->address = TEXT + (text_equal(query->text, "_stext")   ? 0
					 : text_equal(query->text, "_etext") ? 0x300
									     : 0x280);
	else if (offset - 0x100 < 0x100)
		sprintf(query->text, "__do_sys_getpid+0x%llx/0x100", offset - 0x100);
	else if (offset - 0x280 < 0x80)
		sprintf(query->text, "__ia32_sys_fork+0x%llx/0x80", offset - 0x280);
	return 0;
}

static void test_a_name_stays_once_kallsyms_is_read(void **state)
{
	AUTO(dso_release) struct dso *kernel = kernel_with(*state, listing);

	kernel_look_up_with(kernel, STDERR_FILENO);
	assert_string_equal(name_at(*state, kernel, TEXT + 0x110), "__do_sys_getpid");
	assert_string_equal(name_at(*state, kernel, MODULES), "first");
	assert_string_equal(name_at(*state, kernel, TEXT + 0x120), "__do_sys_getpid");
	assert_string_equal(name_at(*state, kernel, TEXT + 0x290), "__x64_sys_fork");
}

static void test_hidden_addresses(void **state)
{
	AUTO(dso_release)
	struct dso *kernel = kernel_with(*state, "0000000000000000 T _stext\n0000000000000000 T schedule\n");

	assert_string_equal(name_at(*state, kernel, TEXT), "(none)");
	assert_contains(kernel_advice(kernel), "no addresses");
}

static struct place ask_during(struct fixture *fixture, struct dso *kernel, u64 first, u64 last)
{
	return ask(fixture, kernel,
		   (struct place){ .offset = 0x5004, .first_time = first, .last_time = last });
}

static void test_generated_code_by_time(void **state)
{
	AUTO(dso_release) struct dso *kernel = kernel_with(*state, listing);

	kernel_code_added(kernel, 0x5000, 16, "bpf_prog_1_first", 100);
	kernel_code_removed(kernel, 0x5000, 200);
	kernel_code_added(kernel, 0x5000, 32, "bpf_prog_2_second", 300);
	assert_string_equal(ask_during(*state, kernel, 110, 190).object, "bpf_prog_1_first");
	assert_string_equal(ask_during(*state, kernel, 310, 900).name, "bpf_prog_2_second");
	assert_null(ask_during(*state, kernel, 10, 90).name);
	assert_null(ask_during(*state, kernel, 210, 290).name);
	assert_true(ask_during(*state, kernel, 110, 310).ambiguous);
	kernel_forget_before(kernel, 250);
	assert_null(ask_during(*state, kernel, 110, 190).name);
	assert_non_null(ask_during(*state, kernel, 310, 900).name);
}

static void test_running_kernel(void **state)
{
	struct fixture *fixture = *state;
	AUTO_STRVEC strvec found = lines_of("grep -m 1 ' T schedule$' /proc/kallsyms");
	u64 address = strtoull(found.items[0], NULL, 16);
	AUTO(dso_release) struct dso *kernel = dsos_kernel(fixture->dsos);

	kernel_start_reading(kernel);
	assert_string_equal(name_at(fixture, kernel, address + 1), address ? "schedule" : "(none)");
	assert_int_equal(!kernel_advice(kernel), address != 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_kernel_and_modules), FIXTURE_TEST(test_no_neighbour_names_a_gap),
		FIXTURE_TEST(test_hidden_addresses),   FIXTURE_TEST(test_generated_code_by_time),
		FIXTURE_TEST(test_running_kernel),     FIXTURE_TEST(test_a_name_stays_once_kallsyms_is_read),
	};

	return cmocka_run_group_tests(tests, fixture_find_programs, NULL);
}
