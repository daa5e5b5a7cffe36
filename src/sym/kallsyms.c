#include "sym/kallsyms.h"

#include <elf.h>

#include "base/log.h"
#include "base/text.h"
#include "sym/hex.h"

enum {
	SYMBOL_LIMIT = 8 << 20,
	NAMES_LIMIT = 256 << 20,
	SMALLEST_PAGE = 4096,
	MODULE_FUNCTION_LIMIT = 256 << 10,
};

static u8 binding_of(char type)
{
	return type == 'T' ? STB_GLOBAL : type == 't' ? STB_LOCAL : STB_WEAK;
}

/* Name 0 is none, and module 0 is the kernel itself. */
static void reserve_zeros(struct kallsyms *table)
{
	intern_string(&table->modules, "");
	strbuf_add_char(&table->names, '\0');
}

static u16 module_number(struct kallsyms *table, const char *module)
{
	return MIN(intern_string(&table->modules, module), UINT16_MAX);
}

void kallsyms_add_function(struct kallsyms *table, const char *name, const char *module, u64 start, u64 end)
{
	if (!table->names.length)
		reserve_zeros(table);
	u16 number = module_number(table, module);

	vec_push(&table->symbols, (struct kernel_symbol){ start, table->names.length, number, STB_GLOBAL });
	vec_push(&table->symbols, (struct kernel_symbol){ .address = end, .module = number });
	strbuf_add_bytes(&table->names, name, strlen(name) + 1);
}

/* "ADDRESS TYPE NAME", and for a module a tab and "[MODULE]". */
static void add_line(struct kallsyms *table, char *line)
{
	struct kernel_symbol symbol = { 0 };
	const char *rest = hex_read(line, &symbol.address);

	if (!symbol.address || rest[0] != ' ' || !rest[1] || rest[2] != ' ' || rest[3] == '$')
		return;
	char type = rest[1], *name = line + (rest - line) + 3;
	size_t length = strcspn(name, " \t\r\n");
	const char *module = name[length] ? text_trim(name + length + 1) : "";

	name[length] = '\0';
	if (module[0])
		symbol.module = module_number(table, module);
	else if (text_equal(name, "_stext"))
		table->text_start = symbol.address;
	else if (text_equal(name, "_etext"))
		table->text_end = symbol.address;
	else if (text_equal(name, "_edata"))
		table->data_end = symbol.address;
	if (strchr("tTwW", type) && !text_equal(name, "_etext") && !text_equal(name, "_einittext")) {
		symbol.name = table->names.length;
		/* Where a 32-bit system call shares its code, the 64-bit name is the one to show. */
		symbol.binding = text_after(name, "__ia32_sys_") ? STB_WEAK : binding_of(type);
		strbuf_add_bytes(&table->names, name, length + 1);
	} else if (!symbol.module && (!table->symbols.count || !vec_last(&table->symbols).name)) {
		return; /* the kernel's own come in order, so this data bounds no code */
	}
	vec_push(&table->symbols, symbol);
}

static int compare_symbols(const void *a, const void *b)
{
	const struct kernel_symbol *first = a, *second = b;

	return COMPARE(first->address, second->address) ?: COMPARE(first->name, second->name);
}

/* Modules follow the kernel's own symbols in no order, and on arm64 lie below them. */
void kallsyms_sort(struct kallsyms *table)
{
	struct kernel_symbol *symbols = table->symbols.items;
	size_t count = table->symbols.count, sorted = MIN(count, 1);

	while (sorted < count && symbols[sorted - 1].address <= symbols[sorted].address)
		sorted++;
	for (size_t i = sorted; i < count; i++)
		while (sorted && symbols[sorted - 1].address > symbols[i].address)
			sorted--;
	if (sorted < count)
		qsort(symbols + sorted, count - sorted, sizeof(*symbols), compare_symbols);
}

/* A copy may have passed through another system's shell or editor. */
static bool add_first_line(struct kallsyms *table, char *line, const char *path)
{
	const char *carriage_return = strchr(line, '\r');

	if (text_after(line, "\xff\xfe") || text_after(line, "\xfe\xff") ||
	    (carriage_return && !strchr("\r\n", carriage_return[1]))) {
		log_note("%s is UTF-16, or its lines end in CR alone; save it as UTF-8, with LF or CRLF",
			 path);
		return false;
	}
	add_line(table, line + (text_after(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
	return true;
}

void kallsyms_read(struct kallsyms *table, const char *path, const bool *stop)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char line[1024];

	kallsyms_free(table);
	reserve_zeros(table);
	if (!file)
		return;
	/* For /proc, stdio would read 1 KiB at a time. */
	char buffer[16 << 10];

	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	bool is_text = fgets_unlocked(line, sizeof(line), file) && add_first_line(table, line, path);

	while (is_text && !__atomic_load_n(stop, __ATOMIC_RELAXED) && table->symbols.count < SYMBOL_LIMIT &&
	       table->names.length < NAMES_LIMIT && fgets_unlocked(line, sizeof(line), file))
		add_line(table, line);
	fclose(MOVE(file));
	kallsyms_sort(table);
}

static const struct kernel_symbol *best_alias(const struct kallsyms *table, size_t count)
{
	const struct kernel_symbol *best = &table->symbols.items[count - 1];
	const char *names = table->names.text;

	while (--count && table->symbols.items[count - 1].address == best->address) {
		const struct kernel_symbol *alias = &table->symbols.items[count - 1];

		if (alias->name && (!best->name || !alias_is_better(names + best->name, best->binding,
								    names + alias->name, alias->binding)))
			best = alias;
	}
	return best;
}

/* No sizes are given. A symbol reaches to the next one; the last of a module, to the end of its page. */
static u64 symbol_end(const struct kernel_symbol *symbol, const struct kernel_symbol *next,
		      const char *module)
{
	u64 page_end = (symbol->address | (SMALLEST_PAGE - 1)) + 1;
	bool is_scattered = text_equal(module, "[bpf]") || text_after(module, "[__builtin__");

	if (!next)
		return page_end;
	if (next->module != symbol->module || is_scattered ||
	    (symbol->module && next->address - symbol->address > MODULE_FUNCTION_LIMIT))
		return MIN(next->address, page_end);
	return next->address;
}

static void name_question(const struct kallsyms *table, const struct inquiry *inquiry,
			  const struct question *question, bool with_bpf)
{
	size_t count = vec_count_up_to(&table->symbols, address, question->address);
	struct place *place = question->place;

	if (!count)
		return;
	const struct kernel_symbol *symbol = best_alias(table, count);
	const char *name = table->names.text + symbol->name,
		   *module = intern_text(&table->modules, symbol->module);
	u64 end = symbol_end(symbol, count < table->symbols.count ? &table->symbols.items[count] : NULL,
			     module);
	bool is_bpf = text_equal(module, "[bpf]");

	if (!symbol->name || question->address >= end ||
	    (is_bpf && !with_bpf && text_after(name, "bpf_prog_")))
		return;
	question_answer(question, inquiry_keep(inquiry, name), symbol->address, end - symbol->address);
	if (symbol->module) {
		place->object = is_bpf ? place->name : inquiry_keep(inquiry, module);
		place->object_id = (struct build_id){ 0 };
	}
}

void kallsyms_name(const struct kallsyms *table, struct inquiry *inquiry, bool with_bpf)
{
	vec_for_each(question, &inquiry->questions)
		name_question(table, inquiry, question, with_bpf);
}

void kallsyms_free(struct kallsyms *table)
{
	vec_free(&table->symbols);
	strbuf_free(&table->names);
	intern_free(&table->modules);
	*table = (struct kallsyms){ 0 };
}
