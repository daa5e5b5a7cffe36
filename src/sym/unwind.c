#include "sym/unwind.h"

#include "sym/dso_private.h"

enum {
	OPEN_FILES = 32,
	CACHED_RULE_BITS = 14,
	NOT_SAMPLED = 0xff,
};

struct open_file {
	u32 dso; /* its number; 0 for a free slot */
	u64 last_use;
	struct unwind_rules *rules; /* or NULL */
};

struct cached_rule {
	u64 offset;
	u32 dso;
	struct unwind_rule rule;
};

struct unwinder {
	struct open_file files[OPEN_FILES];
	u64 uses;
	struct map given_up; /* the numbers of dsos */
	unwind_rows rows;
	struct cached_rule cache[1 << CACHED_RULE_BITS];
};

struct unwind_memory {
	const struct unwind_request *request;
};

/* The order of registers in perf's samples. */
static const struct perf_registers {
	u8 pc;
	u8 count;
	u8 dwarf_numbers[UNWIND_REGISTERS];
} perf_registers[] = {
	[UNWIND_X86_64] = { 8,
			    24,
			    { 0, 3, 2, 1, 4, 5, 6, 7, [8 ... 15] = NOT_SAMPLED, 8, 9, 10, 11, 12, 13, 14,
			      15 } },
	[UNWIND_ARM64] = { 32, 32, { 0,	 1,  2,	 3,  4,	 5,  6,	 7,  8,	 9,  10, 11, 12, 13, 14, 15,
				     16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 } },
};

struct unwinder *unwinder_new(void)
{
	return NEW(struct unwinder);
}

void unwinder_close_files(struct unwinder *unwinder)
{
	for (size_t i = 0; i < OPEN_FILES; i++) {
		unwind_rules_close(unwinder->files[i].rules);
		unwinder->files[i] = (struct open_file){};
	}
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	unwinder_close_files(unwinder);
	map_free(&unwinder->given_up);
	vec_free(&unwinder->rows);
	free(unwinder);
}

struct unwind_rules *unwinder_rules(struct unwinder *unwinder, struct dso *dso)
{
	struct open_file *file = unwinder->files;
	u32 number = dso_number(dso);

	for (size_t i = 1; i < OPEN_FILES && file->dso != number; i++)
		if (unwinder->files[i].dso == number || unwinder->files[i].last_use < file->last_use)
			file = &unwinder->files[i];
	if (file->dso != number) {
		AUTO(elf_file_release) struct elf_file *elf = dso_elf(dso);

		/* It takes no slot, since a copy may bring it within reach at any moment. */
		if (!elf)
			return NULL;
		unwind_rules_close(file->rules);
		file->dso = number;
		file->rules = map_find(&unwinder->given_up, number) ? NULL : unwind_rules_open(elf);
	}
	if (file->rules && unwind_rules_gave_up(file->rules)) {
		dso_note_effort(dso, "its callers are found by frame pointers alone");
		map_insert(&unwinder->given_up, number);
		unwind_rules_close(MOVE(file->rules));
	}
	file->last_use = ++unwinder->uses;
	return file->rules;
}

static struct unwind_rule find_rule(struct unwinder *unwinder, struct dso *dso, u64 offset)
{
	u32 number = dso_number(dso);
	u64 hash = (offset + ((u64)number << 32)) * 0x9e3779b97f4a7c15;
	struct cached_rule *cached = &unwinder->cache[hash >> (64 - CACHED_RULE_BITS)];

	if (cached->dso != number || cached->offset != offset) {
		struct unwind_rules *rules = unwinder_rules(unwinder, dso);

		if (!rules)
			return (struct unwind_rule){ .kind = UNWIND_FRAME_POINTER };
		unwind_rules_read(rules, offset, offset + 1, &unwinder->rows);
		*cached = (struct cached_rule){ offset, number, unwinder->rows.items[0].rule };
	}
	return cached->rule;
}

static bool read_copy(struct unwind_memory *memory, u64 address, u64 *word)
{
	const struct unwind_request *request = memory->request;
	u64 offset = address - request->stack_address;

	if (offset > request->stack_size || request->stack_size - offset < sizeof(*word))
		return false;
	memcpy(word, (const u8 *)request->stack + offset, sizeof(*word));
	return true;
}

enum unwind_result unwinder_walk(struct unwinder *unwinder, const struct unwind_request *request,
				 struct unwind_stack *out)
{
	struct unwind_memory memory = { request };
	struct unwind_frame frame = request->frame;
	struct unwind_code code = {};
	enum unwind_result result = UNWIND_MORE;

	while (result == UNWIND_MORE) {
		struct unwind_rule rule = { .kind = UNWIND_FRAME_POINTER };
		u64 address = unwind_address(&frame);

		if (out->depth == UNWIND_DEPTH)
			return UNWIND_TOO_DEEP;
		if ((address < code.start || address >= code.end) &&
		    !request->locate(request->context, address, &code)) {
			if (frame.calling)
				return UNWIND_BROKEN;
			code = (struct unwind_code){};
		}
		if (code.dso && !request->frame_pointers_only)
			rule = find_rule(unwinder, code.dso, address - code.start + code.offset);
		out->frames[out->depth++] = unwind_stored_address(&frame, &rule);
		result = unwind_step(request->arch, &frame, &rule, read_copy, &memory);
	}
	return result;
}

const char *unwind_result_text(enum unwind_result result)
{
	switch (result) {
	case UNWIND_WHOLE:
		return NULL;
	case UNWIND_UNREADABLE:
		return "stack not readable";
	case UNWIND_TOO_DEEP:
		return "too deep";
	default:
		return "no way to the caller";
	}
}

u64 unwind_perf_registers(enum unwind_arch arch)
{
	const struct perf_registers *layout = &perf_registers[arch];
	u64 mask = 1ULL << layout->pc;

	for (u8 i = 0; i < layout->count; i++)
		if (layout->dwarf_numbers[i] != NOT_SAMPLED)
			mask |= 1ULL << i;
	return mask;
}

bool unwind_frame_from_perf(enum unwind_arch arch, u64 mask, const u64 *values, struct unwind_frame *out)
{
	const struct perf_registers *layout = &perf_registers[arch];

	*out = (struct unwind_frame){};
	for (u64 left = mask; left; left &= left - 1, values++) {
		int index = __builtin_ctzll(left);

		if (index == layout->pc) {
			out->pc = *values;
		} else if (index < layout->count && layout->dwarf_numbers[index] != NOT_SAMPLED) {
			out->registers[layout->dwarf_numbers[index]] = *values;
			out->known |= 1U << layout->dwarf_numbers[index];
		}
	}
	return mask >> layout->pc & 1 && out->known >> unwind_machine(arch).sp & 1;
}
