#include "collect/kernel_types.h"

#include <bpf/btf.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/map.h"

#include "bpf/cast.h"

DEFINE_AUTO(struct btf, btf__free)
DEFINE_AUTO(struct bpf_object, bpf_object__close)

struct selection {
	const struct btf *kernel;
	struct btf *chosen;
	struct map new_ids; /* by the kernel's */
};

/* Of a struct, union, enum or typedef, less any "___variant". 0 for the rest. */
static u64 name_hash(const struct btf *btf, const struct btf_type *type)
{
	if (!type->name_off || !(btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type)))
		return 0;
	const char *name = btf__name_by_offset(btf, type->name_off), *variant = strstr(name + 1, "___");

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

/* Adding a type moves the others, so they are found afresh each time. */
static struct btf_type *chosen_type(const struct selection *selection, u32 id)
{
	return (struct btf_type *)btf__type_by_id(selection->chosen, id);
}

/* Copies a type with all that it contains. A relocation follows no pointer, so those lead to void. */
static u32 copy_type(struct selection *selection, u32 id)
{
	const struct map_entry *known = map_find(&selection->new_ids, id);

	if (!id || known)
		return known ? known->number : 0;
	int copy =
		btf__add_type(selection->chosen, selection->kernel, btf__type_by_id(selection->kernel, id));

	if (copy < 0)
		return 0;
	map_insert(&selection->new_ids, id)->number = copy;
	if (btf_is_ptr(chosen_type(selection, copy)))
		chosen_type(selection, copy)->type = 0;
	for (u32 i = 0; part_of(chosen_type(selection, copy), i); i++) {
		u32 part = copy_type(selection, *part_of(chosen_type(selection, copy), i));

		*part_of(chosen_type(selection, copy), i) = part;
	}
	return copy;
}

static void copy_namesakes(struct selection *selection, const struct btf *ours)
{
	AUTO_MAP struct map wanted = { 0 };
	u32 count = btf__type_cnt(selection->kernel);

	for (u32 id = 1; id < btf__type_cnt(ours); id++)
		map_insert(&wanted, name_hash(ours, btf__type_by_id(ours, id)));
	for (u32 id = 1; id < count; id++) {
		u64 hash = name_hash(selection->kernel, btf__type_by_id(selection->kernel, id));

		if (hash && map_find(&wanted, hash))
			copy_type(selection, id);
	}
	map_free(&selection->new_ids);
}

void kernel_types_select(struct kernel_types *types, const void *object, size_t size)
{
	AUTO(bpf_object__close) struct bpf_object *programs = bpf_object__open_mem(object, size, NULL);
	AUTO(btf__free) struct btf *kernel = btf__load_vmlinux_btf();
	AUTO(btf__free) struct btf *chosen = btf__new_empty();
	u32 length;

	*types = (struct kernel_types){ .fd = memfd_create("btf", MFD_CLOEXEC),
					.options.sz = sizeof(types->options) };
	if (!programs || !kernel || !chosen)
		return;
	types->cast_id = btf__find_by_name_kind(kernel, "bpf_rdonly_cast", BTF_KIND_FUNC);
	types->event_id = btf__find_by_name_kind(kernel, "perf_event", BTF_KIND_STRUCT);
	copy_namesakes(&(struct selection){ .kernel = kernel, .chosen = chosen }, bpf_object__btf(programs));
	const void *bytes = btf__raw_data(chosen, &length);

	snprintf(types->path, sizeof(types->path), "/proc/self/fd/%d", types->fd);
	if (bytes && file_write_all(types->fd, bytes, length) && access(types->path, R_OK) == 0)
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
