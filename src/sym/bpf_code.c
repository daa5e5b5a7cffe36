#include "sym/bpf_code.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "base/cursor.h"
#include "sym/times.h"

DEFINE_AUTO(struct btf, btf__free)

/* What the kernel tells of a program. The arrays have one entry for each function, or for each line. */
struct program {
	struct bpf_prog_info info;
	u8 *code;
	u64 *addresses;
	u32 *sizes;
	u8 (*tags)[BPF_TAG_SIZE];
	struct bpf_func_info *functions;
	struct bpf_line_info *lines;
	u64 *line_addresses;
};

static void program_free(struct program *program)
{
	free(program->code);
	free(program->addresses);
	free(program->sizes);
	free(program->tags);
	free(program->functions);
	free(program->lines);
	free(program->line_addresses);
}

#define ASK_FOR(array, count) ((uintptr_t)((array) = mem_alloc(count, sizeof(*(array)))))

/* The first call gives the counts and the second fills the arrays. Hidden addresses come back as null. */
static bool read_program(int fd, struct program *program)
{
	struct bpf_prog_info counts = { 0 };
	u32 size = sizeof(counts);

	if (bpf_obj_get_info_by_fd(fd, &counts, &size))
		return false;
	program->info = (struct bpf_prog_info){
		.jited_prog_len = counts.jited_prog_len,
		.jited_prog_insns = ASK_FOR(program->code, counts.jited_prog_len),
		.nr_jited_ksyms = counts.nr_jited_ksyms,
		.jited_ksyms = ASK_FOR(program->addresses, counts.nr_jited_ksyms),
		.nr_jited_func_lens = counts.nr_jited_ksyms,
		.jited_func_lens = ASK_FOR(program->sizes, counts.nr_jited_ksyms),
		.nr_prog_tags = counts.nr_jited_ksyms,
		.prog_tags = ASK_FOR(program->tags, counts.nr_jited_ksyms),
		.nr_func_info = counts.nr_func_info,
		.func_info_rec_size = sizeof(struct bpf_func_info),
		.func_info = ASK_FOR(program->functions, counts.nr_func_info),
		.nr_line_info = counts.nr_line_info,
		.line_info_rec_size = sizeof(struct bpf_line_info),
		.line_info = ASK_FOR(program->lines, counts.nr_line_info),
		.nr_jited_line_info = counts.nr_jited_line_info,
		.jited_line_info_rec_size = sizeof(u64),
		.jited_line_info = ASK_FOR(program->line_addresses, counts.nr_jited_line_info),
	};
	return counts.jited_prog_len && !bpf_obj_get_info_by_fd(fd, &program->info, &size) &&
	       program->info.jited_ksyms && program->info.jited_prog_insns;
}

static char *spell_name(const u8 *tag, const char *name)
{
	const struct build_id id = build_id_from(tag, BPF_TAG_SIZE);

	return mem_format("bpf_prog_%s%s%s", build_id_format(&id).text, name[0] ? "_" : "", name);
}

/*
 * The main function of a program with subprograms has the program's tag in kallsyms. It also has one of its
 * own, which perf uses, and so do the records of older kernels.
 */
static void name_function(const struct program *program, const struct btf *btf, u32 number, struct code *code)
{
	const struct btf_type *type = btf && number < program->info.nr_func_info
					      ? btf__type_by_id(btf, program->functions[number].type_id)
					      : NULL;
	const char *name = type ? btf__name_by_offset(btf, type->name_off) : NULL;

	if (!number)
		code->name = spell_name(program->info.tag, name ?: program->info.name);
	/* The kernel calls the functions of a program without BTF "F". */
	if (program->info.nr_jited_ksyms > 1)
		*(number ? &code->name : &code->alias) = spell_name(program->tags[number], name ?: "F");
}

static void add_lines(const struct program *program, const struct btf *btf, struct bpf_function *function)
{
	for (u32 i = 0; btf && i < MIN(program->info.nr_line_info, program->info.nr_jited_line_info); i++) {
		const struct bpf_line_info *line = &program->lines[i];
		u64 offset = program->line_addresses[i] - function->address;

		if (offset >= function->size)
			continue;
		const char *file = btf__name_by_offset(btf, line->file_name_off) ?: "";
		const char *text = btf__name_by_offset(btf, line->line_off) ?: "";

		code_add_line(&function->code, offset, file, BPF_LINE_INFO_LINE_NUM(line->line_col));
		if (*text)
			code_add_text(&function->code, file, BPF_LINE_INFO_LINE_NUM(line->line_col), text);
	}
}

static bpf_functions split_functions(const struct program *program, const struct btf *btf)
{
	struct cursor code = cursor_over(program->code, program->info.jited_prog_len);
	bpf_functions functions = { 0 };

	for (u32 i = 0; i < program->info.nr_jited_ksyms; i++) {
		const void *bytes = cursor_take(&code, program->sizes[i]);

		if (!bytes)
			break;
		struct bpf_function *function = vec_extend(&functions, 1);

		function->address = program->addresses[i];
		function->size = program->sizes[i];
		function->load_time = time_from_boot_time(program->info.load_time);
		name_function(program, btf, i, &function->code);
		strbuf_add_bytes(&function->code.bytes, bytes, function->size);
		add_lines(program, btf, function);
	}
	return functions;
}

bpf_functions bpf_code_read(u32 program_id)
{
	AUTO_VALUE(program_free) struct program program = { 0 };
	AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(program_id);

	if (fd < 0 || !read_program(fd, &program))
		return (bpf_functions){ 0 };
	AUTO(btf__free)
	struct btf *btf = program.info.btf_id ? btf__load_from_kernel_by_id(program.info.btf_id) : NULL;

	return split_functions(&program, btf);
}

static void *copy_array(struct cursor *data, u64 offset, u32 count, size_t item_size)
{
	if (!count)
		return NULL;
	cursor_seek(data, offset);
	const void *bytes = cursor_take(data, (u64)count * item_size);

	return bytes ? mem_copy(bytes, count * item_size) : NULL;
}

#define COPY_ARRAY(array, offset, count) ((array) = copy_array(&data, offset, count, sizeof(*(array))))

/* The sizes of the info and of the data, a mask of arrays, and those two. The info's pointers are offsets. */
static bool take_program(struct cursor *in, struct program *program)
{
	struct bpf_prog_info *info = &program->info;
	u32 info_size = cursor_u32(in), data_size = cursor_u32(in);

	cursor_u64(in);
	const void *stored = cursor_take(in, info_size);
	struct cursor data = cursor_over(cursor_take(in, data_size), data_size);

	if (in->failed)
		return false;
	memcpy(info, stored, MIN(info_size, sizeof(*info)));
	if (info->func_info_rec_size != sizeof(struct bpf_func_info))
		info->nr_func_info = 0;
	if (info->line_info_rec_size != sizeof(struct bpf_line_info))
		info->nr_line_info = 0;
	COPY_ARRAY(program->code, info->jited_prog_insns, info->jited_prog_len);
	COPY_ARRAY(program->addresses, info->jited_ksyms, info->nr_jited_ksyms);
	COPY_ARRAY(program->sizes, info->jited_func_lens, info->nr_jited_ksyms);
	COPY_ARRAY(program->tags, info->prog_tags, info->nr_jited_ksyms);
	COPY_ARRAY(program->functions, info->func_info, info->nr_func_info);
	COPY_ARRAY(program->lines, info->line_info, info->nr_line_info);
	COPY_ARRAY(program->line_addresses, info->jited_line_info, info->nr_jited_line_info);
	info->name[sizeof(info->name) - 1] = '\0';
	return !data.failed && program->code;
}

/* A count, then the id, size and bytes of each. */
static struct btf *find_btf(struct cursor in, u32 wanted)
{
	for (u32 left = cursor_u32(&in); left && !in.failed; left--) {
		u32 id = cursor_u32(&in), size = cursor_u32(&in);
		const void *bytes = cursor_take(&in, size);

		if (bytes && id == wanted)
			return btf__new(bytes, size);
	}
	return NULL;
}

static bool has_tag(const char *name, const u8 *tag)
{
	const struct build_id id = build_id_from(tag, BPF_TAG_SIZE);

	return strstr(name, build_id_format(&id).text);
}

bpf_functions bpf_code_recorded(const struct bpf_recording *recording, u64 address, const char *name)
{
	struct cursor in = recording->programs;

	for (u32 left = cursor_u32(&in); left && !in.failed; left--) {
		AUTO_VALUE(program_free) struct program program = { 0 };
		u32 count = take_program(&in, &program) ? program.info.nr_jited_ksyms : 0;

		for (u32 i = 0; i < count; i++) {
			if (address - program.addresses[i] >= program.sizes[i] ||
			    !(has_tag(name, program.tags[i]) || (!i && has_tag(name, program.info.tag))))
				continue;
			AUTO(btf__free) struct btf *btf = find_btf(recording->types, program.info.btf_id);

			return split_functions(&program, btf);
		}
	}
	return (bpf_functions){ 0 };
}
