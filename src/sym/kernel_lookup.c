#include "sym/kernel_lookup.h"

#include <bpf/bpf.h>

#include "base/text.h"

#include "bpf/symbol.h"

static bool ask(int program_fd, struct symbol_query *query)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = query, .ctx_size_in = sizeof(*query));

	return !bpf_prog_test_run_opts(program_fd, &run);
}

static u64 address_of(int program_fd, struct symbol_query query)
{
	return ask(program_fd, &query) ? query.address : 0;
}

void kernel_lookup_bounds(int program_fd, struct kallsyms *table)
{
	table->text_start = address_of(program_fd, (struct symbol_query){ .text = "_stext" });
	table->text_end = address_of(program_fd, (struct symbol_query){ .text = "_etext" });
}

/* Newer kernels give a system call without arguments its 32-bit name, though both kinds share the code. */
static void prefer_native_name(int program_fd, char *name, u64 start)
{
	const char *call = text_after(name, "__ia32_sys_");
	struct symbol_query native = { 0 };

	if (!call)
		return;
	snprintf(native.text, sizeof(native.text), "__x64_sys_%.200s", call);
	if (address_of(program_fd, native) == start)
		memcpy(name, native.text, strlen(native.text) + 1);
}

/* Returns where the function ends, or 0. */
static u64 add_function_at(int program_fd, u64 address, struct kallsyms *table)
{
	struct symbol_query query = { .address = address };
	char *rest = ask(program_fd, &query) ? strchr(query.text, '+') : NULL;

	if (!rest)
		return 0;
	*rest = '\0';
	u64 start = address - strtoull(rest + 1, &rest, 16);
	u64 end = start + (*rest == '/' ? strtoull(rest + 1, &rest, 16) : 0);
	const char *module = rest + strspn(rest, " ");

	if (end <= address || !(module[0] || kallsyms_is_text(table, address)))
		return 0;
	prefer_native_name(program_fd, query.text, start);
	kallsyms_add_function(table, query.text, module, start, end);
	return end;
}

void kernel_lookup_functions(int program_fd, const struct inquiry *inquiry, struct kallsyms *table)
{
	u64 end = 0;

	vec_for_each(question, &inquiry->questions)
		if (question->address >= end)
			end = add_function_at(program_fd, question->address, table);
	kallsyms_sort(table);
}
