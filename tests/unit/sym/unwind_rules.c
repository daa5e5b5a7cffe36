/* The rules of real files against libdw's reading of the same call frame information. */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <sys/auxv.h>

#include "sym/eh_frame.h"
#include "sym/unwind_rules.h"
#include "tests/unit/unit.h"

enum {
	RANGE = 1 << 16
};

static struct elf_file *open_file_of(const void *address)
{
	Dl_info where;

	assert_true(dladdr(address, &where));
	return elf_file_open(open(where.dli_fname, O_RDONLY | O_CLOEXEC));
}

static struct unwind_rule rule_at(struct unwind_rules *rules, u64 offset)
{
	AUTO_VEC unwind_rows rows = {};

	unwind_rules_read(rules, offset, offset + 1, &rows);
	assert_int_equal(rows.count, 1);
	return rows.items[0].rule;
}

/* libdw gives "saved at CFA + N" as an expression. */
static bool saved_at_cfa(Dwarf_Frame *frame, int number, s64 *offset)
{
	Dwarf_Op storage[3], *operations;
	size_t count;

	assert_int_equal(dwarf_frame_register(frame, number, storage, &operations, &count), 0);
	*offset = count == 2 ? (s64)operations[1].number : 0;
	return count && operations[0].atom == DW_OP_call_frame_cfa &&
	       (count == 1 || (count == 2 && operations[1].atom == DW_OP_plus_uconst));
}

/* Returns whether the rule is of the plain kind, which is all that is compared. */
static bool compare_with_libdw(Dwarf_CFI *cfi, u64 address, struct unwind_rule rule)
{
	struct unwind_machine machine = unwind_machine(UNWIND_NATIVE);
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *cfa;
	size_t count;
	bool is_signal;
	s64 offset;

	if (dwarf_cfi_addrframe(cfi, address, &frame))
		return false;

	int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);

	assert_int_equal(rule.kind == UNWIND_SIGNAL, is_signal);
	assert_int_equal(dwarf_frame_cfa(frame, &cfa, &count), 0);
	if (is_signal || count != 1 || cfa->atom != DW_OP_bregx ||
	    !saved_at_cfa(frame, return_register, &offset))
		return false;
	assert_int_equal(rule.kind, UNWIND_OFFSET);
	assert_int_equal(rule.base, cfa->number);
	assert_int_equal(rule.cfa, (s64)cfa->number2);
	assert_int_equal(rule.ra, offset);
	assert_int_equal(!!(rule.flags & UNWIND_FP_SAVED), saved_at_cfa(frame, machine.fp, &offset));
	assert_int_equal(rule.fp, offset);
	assert_int_equal(!!(rule.flags & UNWIND_EXTRA_SAVED), saved_at_cfa(frame, machine.extra, &offset));
	assert_int_equal(rule.extra, offset);
	return true;
}

/* Checks the first and last byte of each row. A lookup of one address must agree with its range. */
static size_t compare_range(struct unwind_rules *rules, Dwarf_CFI *cfi, u64 start, u64 end, u64 shift)
{
	AUTO_VEC unwind_rows rows = {};
	size_t compared = 0;

	unwind_rules_read(rules, start, end, &rows);
	assert_int_equal(rows.items[0].start, start);
	vec_for_each(row, &rows) {
		u64 last = (row == &vec_last(&rows) ? end : row[1].start) - 1;
		struct unwind_rule alone = rule_at(rules, last);

		assert_in_range(row->start, start, last);
		assert_memory_equal(&alone, &row->rule, sizeof(alone));
		compared += compare_with_libdw(cfi, row->start + shift, row->rule);
		compare_with_libdw(cfi, last + shift, row->rule);
	}
	return compared;
}

static size_t compare_file(struct elf_file *file)
{
	AUTO(unwind_rules_close) struct unwind_rules *rules = unwind_rules_open(file);
	Elf *elf = elf_file_begin(file);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
	size_t compared = 0;

	vec_for_each(segment, &file->segments) {
		u64 end = segment->p_offset + segment->p_filesz;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		for (u64 at = segment->p_offset; at < end; at += RANGE)
			compared += compare_range(rules, cfi, at, MIN(at + RANGE, end),
						  segment->p_vaddr - segment->p_offset);
	}
	dwarf_cfi_end(cfi);
	elf_end(elf);
	return compared;
}

static void the_c_library_reads_as_libdw_reads_it(void **state)
{
	AUTO(elf_file_release) struct elf_file *file = open_file_of(dlsym(RTLD_NEXT, "gnu_get_libc_version"));

	assert_true(compare_file(file) > 5000);
}

static void the_loader_reads_as_libdw_reads_it_and_has_an_entry(void **state)
{
	AUTO(elf_file_release) struct elf_file *file = open_file_of((void *)getauxval(AT_BASE));
	AUTO(unwind_rules_close) struct unwind_rules *rules = unwind_rules_open(file);
	u64 entry;

	assert_true(compare_file(file) > 300);
	assert_true(elf_file_offset_of(file, file->header.e_entry, &entry));
	assert_int_equal(rule_at(rules, entry + 8).kind, UNWIND_ENTRY);
}

extern const char marked_as_signal_frame[];
__asm__(".pushsection .text\n"
	".balign 4\n"
	"marked_as_signal_frame:\n"
	".cfi_startproc\n"
	".cfi_signal_frame\n"
	".cfi_def_cfa_offset 48\n"
	".skip 32\n"
	".cfi_endproc\n"
	".popsection");

static void only_a_trampoline_is_a_signal_frame(void **state)
{
	AUTO(elf_file_release) struct elf_file *file = elf_file_open(open("/proc/self/exe", O_RDONLY));
	AUTO(unwind_rules_close) struct unwind_rules *rules = unwind_rules_open(file);
	u64 address = (uintptr_t)marked_as_signal_frame - getauxval(AT_ENTRY) + file->header.e_entry, offset;

	assert_true(elf_file_offset_of(file, address, &offset));
	assert_int_equal(rule_at(rules, offset).kind, UNWIND_OFFSET);
	assert_int_equal(rule_at(rules, offset).cfa, 48);
}

/* Whatever bytes a file holds, the rows are in order and within the range. */
static void damaged_tables_give_rows_in_order(void **state)
{
	AUTO(elf_file_release) struct elf_file *whole = open_file_of((void *)getauxval(AT_BASE));
	const GElf_Shdr *table = elf_file_section(whole, ".eh_frame");
	AUTO_FREE u8 *bytes = elf_file_copy(whole, 0, whole->status.st_size);
	AUTO_VEC unwind_rows rows = {};
	unsigned int seed = 1;

	for (int round = 0; round < 200; round++) {
		for (int i = 0; i < 20; i++)
			bytes[table->sh_offset + rand_r(&seed) % table->sh_size] = rand_r(&seed);

		AUTO(elf_file_release)
		struct elf_file *file = elf_file_from_memory(bytes, whole->status.st_size);
		AUTO(unwind_rules_close) struct unwind_rules *rules = unwind_rules_open(file);

		unwind_rules_read(rules, RANGE / 2, 2 * RANGE, &rows);
		assert_int_equal(rows.items[0].start, RANGE / 2);
		for (size_t i = 1; i < rows.count; i++)
			assert_in_range(rows.items[i].start, rows.items[i - 1].start + 1, 2 * RANGE - 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_c_library_reads_as_libdw_reads_it),
		cmocka_unit_test(the_loader_reads_as_libdw_reads_it_and_has_an_entry),
		cmocka_unit_test(only_a_trampoline_is_a_signal_frame),
		cmocka_unit_test(damaged_tables_give_rows_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
