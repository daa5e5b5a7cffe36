#include "sym/kernel_lookup.h"

#include <bpf/bpf.h>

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

bool kernel_lookup_bounds(int program_fd, struct kallsyms *table)
{
	table->text_start = address_of(program_fd, (struct symbol_query){ .text = "_stext" });
	table->text_end = address_of(program_fd, (struct symbol_query){ .text = "_etext" });
	return table->text_start && table->text_end;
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
	kallsyms_add_function(table, query.text, module, start, end);
	return end;
}

bool kernel_lookup_functions(int program_fd, const struct inquiry *inquiry, struct kallsyms *table)
{
	u64 end = 0;

	vec_for_each(question, &inquiry->questions) {
		if (question->address >= end)
			end = add_function_at(program_fd, question->address, table);
		if (!end)
			break;
	}
	kallsyms_sort(table);
	return end || !inquiry->questions.count;
}
