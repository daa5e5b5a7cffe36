#include "collect/kernel_types.h"

#include <bpf/btf.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"
#include "collect/kernel_btf.h"

#include "bpf/cast.h"

enum {
	KIND_SHIFT = 24 /* in a type's `info` */
};

DEFINE_AUTO(struct bpf_object, bpf_object__close)

struct selection {
	struct kernel_btf kernel;
	struct strbuf types, names; /* the two sections of the copy */
	struct map new_ids;	    /* by the kernel's */
	VEC(u32) old_ids;	    /* by the new, less one */
};

static void selection_free(struct selection *selection)
{
	kernel_btf_close(&selection->kernel);
	strbuf_free(&selection->types);
	strbuf_free(&selection->names);
	map_free(&selection->new_ids);
	vec_free(&selection->old_ids);
}

/* Of a struct, union, enum or typedef, less any "___variant". 0 for the rest. */
static u64 name_hash(const struct btf_type *type, const char *name)
{
	if (!(btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type)) || !*name)
		return 0;
	const char *variant = strstr(name + 1, "___");

	return hash_bytes(name, variant ? (size_t)(variant - name) : strlen(name)) | 1;
}

/* The type that a member of `type`, or `type` itself, is made of. NULL past the last. */
static u32 *part_of(struct btf_type *type, u32 index)
{
	if (btf_is_composite(type))
		return index < btf_vlen(type) ? &btf_members(type)[index].type : NULL;
	if (btf_is_array(type))
		return index == 0 ? &btf_array(type)->type : index == 1 ? &btf_array(type)->index_type : NULL;
	return index == 0 && (btf_is_typedef(type) || btf_is_mod(type)) ? &type->type : NULL;
}

/* The name of a member of `type`. NULL past the last. */
static u32 *member_name(struct btf_type *type, u32 index)
{
	if (index >= btf_vlen(type))
		return NULL;
	return btf_is_composite(type) ? &btf_members(type)[index].name_off
	       : btf_is_enum(type)    ? &btf_enum(type)[index].name_off
	       : btf_is_enum64(type)  ? &btf_enum64(type)[index].name_off
				      : NULL;
}

/* Gives the id that the copy is to have. */
static u32 choose(struct selection *selection, u32 id)
{
	struct map_entry *known = map_insert(&selection->new_ids, id);

	if (id && !known->number) {
		vec_push(&selection->old_ids, id);
		known->number = selection->old_ids.count;
	}
	return known->number;
}

static void copy_name(struct selection *selection, u32 *offset)
{
	const char *name = kernel_btf_name(&selection->kernel, *offset);

	*offset = *name ? selection->names.length : 0;
	if (*name)
		strbuf_add_bytes(&selection->names, name, strlen(name) + 1);
}

/* Chooses all that it contains. A relocation follows no pointer and enters no function, so those are void. */
static bool copy_type(struct selection *selection, u32 id)
{
	const struct btf_type *original = kernel_btf_type(&selection->kernel, id);

	if (!original)
		return false;
	size_t size = btf_is_func_proto(original) ? sizeof(*original) : selection->kernel.type.length;
	struct btf_type *type = memcpy(strbuf_extend(&selection->types, size), original, size);

	if (btf_is_ptr(type) || btf_is_func_proto(type))
		*type = (struct btf_type){ .info = btf_kind(type) << KIND_SHIFT };
	copy_name(selection, &type->name_off);
	for (u32 i = 0; member_name(type, i); i++)
		copy_name(selection, member_name(type, i));
	for (u32 i = 0; part_of(type, i); i++)
		*part_of(type, i) = choose(selection, *part_of(type, i));
	return true;
}

static void choose_namesakes(struct selection *selection, const struct btf *ours, struct kernel_types *types)
{
	AUTO_MAP struct map wanted = { 0 };
	const struct btf_type *type;

	for (u32 id = 1; id < btf__type_cnt(ours); id++) {
		type = btf__type_by_id(ours, id);
		map_insert(&wanted, name_hash(type, btf__name_by_offset(ours, type->name_off)));
	}
	for (u32 id; (type = kernel_btf_next(&selection->kernel, &id));) {
		const char *name = kernel_btf_name(&selection->kernel, type->name_off);
		u64 hash = name_hash(type, name);

		if (hash && map_find(&wanted, hash))
			choose(selection, id);
		if (!types->cast_id && btf_is_func(type) && text_equal(name, "bpf_rdonly_cast"))
			types->cast_id = (int)id;
		if (!types->event_id && btf_is_struct(type) && text_equal(name, "perf_event"))
			types->event_id = (int)id;
	}
}

static bool write_copy(struct selection *selection, int fd)
{
	const struct strbuf *types = &selection->types, *names = &selection->names;

	strbuf_add_char(&selection->names, '\0');
	for (size_t i = 0; i < selection->old_ids.count; i++)
		if (!copy_type(selection, selection->old_ids.items[i]))
			return false;
	const struct btf_header header = { .magic = BTF_MAGIC,
					   .version = BTF_VERSION,
					   .hdr_len = sizeof(header),
					   .type_len = types->length,
					   .str_off = types->length,
					   .str_len = names->length };

	return file_write_all(fd, &header, sizeof(header)) &&
	       file_write_all(fd, types->text, types->length) &&
	       file_write_all(fd, names->text, names->length);
}

void kernel_types_select(struct kernel_types *types, const void *object, size_t size)
{
	AUTO(bpf_object__close) struct bpf_object *programs = bpf_object__open_mem(object, size, NULL);
	AUTO_VALUE(selection_free) struct selection selection = { 0 };

	*types = (struct kernel_types){ .fd = memfd_create("btf", MFD_CLOEXEC),
					.options.sz = sizeof(types->options) };
	if (!programs || !kernel_btf_open(&selection.kernel))
		return;
	choose_namesakes(&selection, bpf_object__btf(programs), types);
	snprintf(types->path, sizeof(types->path), "/proc/self/fd/%d", types->fd);
	if (kernel_btf_is_whole(&selection.kernel) && write_copy(&selection, types->fd) &&
	    access(types->path, R_OK) == 0)
		types->options.btf_custom_path = types->path;
}

u32 kernel_types_link_casts(const struct kernel_types *types, struct bpf_object *programs)
{
	struct bpf_program *program;

	if (types->cast_id <= 0 || types->event_id <= 0)
		return 0;
	bpf_object__for_each_program(program, programs) {
		struct bpf_insn *code = (struct bpf_insn *)bpf_program__insns(program);

		for (struct bpf_insn *each = code; each < code + bpf_program__insn_cnt(program); each++) {
			if (each->code != (BPF_JMP | BPF_CALL) || each->imm != CAST_PLACEHOLDER)
				continue;
			each->src_reg = BPF_PSEUDO_KFUNC_CALL;
			each->imm = types->cast_id;
		}
	}
	return types->event_id;
}

void kernel_types_close(struct kernel_types *types)
{
	if (types->fd >= 0)
		close(types->fd);
}
