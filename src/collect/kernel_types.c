#include "collect/kernel_types.h"

#include <bpf/btf.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"
#include "collect/engine.h"
#include "collect/kernel_btf.h"
#include "collect/kernel_load.h"

#include "bpf/cast.h"

#define CAST_FUNCTION "bpf_rdonly_cast"

enum {
	KIND_SHIFT = 24, /* in a type's `info` */
	MOST_COPY_BYTES = 1 << 20,
	RELOCATED_KINDS = 1 << BTF_KIND_STRUCT | 1 << BTF_KIND_UNION | 1 << BTF_KIND_ENUM |
			  1 << BTF_KIND_ENUM64 | 1 << BTF_KIND_TYPEDEF,
};

struct selection {
	struct kernel_btf kernel;
	struct map wanted;	     /* by key_of(): the kernel's first id for it, or 0 */
	u32 kinds_by_initials[1024]; /* a bit for each kind in `wanted`. It spares hashing most names. */
	size_t functions_missing;
	struct strbuf types, names; /* the two sections of the copy */
	struct map new_ids;	    /* by the kernel's */
	VEC(u32) old_ids;	    /* by the new, less one */
};

static void selection_free(struct selection *selection)
{
	kernel_btf_close(&selection->kernel);
	map_free(&selection->wanted);
	strbuf_free(&selection->types);
	strbuf_free(&selection->names);
	map_free(&selection->new_ids);
	vec_free(&selection->old_ids);
}

static u32 kind_of(const struct btf_type *type)
{
	return btf_is_enum64(type) ? BTF_KIND_ENUM : btf_kind(type);
}

static u64 key_of(u32 kind, const char *name)
{
	return hash_bytes(name, strlen(name)) + kind;
}

/* `name` is not empty. */
static u32 *kinds_wanted(struct selection *selection, const char *name)
{
	return &selection->kinds_by_initials[(name[0] & 31) << 5 | (name[1] & 31)];
}

static void want(struct selection *selection, u32 kind, const char *name)
{
	*kinds_wanted(selection, name) |= 1 << kind;
	selection->functions_missing += kind == BTF_KIND_FUNC;
	map_insert(&selection->wanted, key_of(kind, name));
}

static u32 found_id(const struct selection *selection, u32 kind, const char *name)
{
	const struct map_entry *entry = map_find(&selection->wanted, key_of(kind, name));

	return entry ? entry->number : 0;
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
static void copy_type(struct selection *selection, u32 id)
{
	const struct btf_type *original = kernel_btf_type(&selection->kernel, id);
	size_t size = btf_is_func_proto(original) ? sizeof(*original) : kernel_btf_type_size(original);
	struct btf_type *type = memcpy(strbuf_extend(&selection->types, size), original, size);

	if (btf_is_ptr(type) || btf_is_func_proto(type))
		*type = (struct btf_type){ .info = btf_kind(type) << KIND_SHIFT };
	copy_name(selection, &type->name_off);
	for (u32 i = 0; member_name(type, i); i++)
		copy_name(selection, member_name(type, i));
	for (u32 i = 0; part_of(type, i); i++)
		*part_of(type, i) = choose(selection, *part_of(type, i));
}

static bool choose_if_wanted(void *context, u32 id, const struct btf_type *type, const char *name)
{
	struct selection *selection = context;
	struct map_entry *entry = *kinds_wanted(selection, name) >> kind_of(type) & 1
					  ? map_find(&selection->wanted, key_of(kind_of(type), name))
					  : NULL;

	if (!entry)
		return true;
	bool first = !entry->number;

	if (first)
		entry->number = id;
	/* Most of what has a name is a function. */
	if (btf_is_func(type))
		return first ? --selection->functions_missing : true;
	choose(selection, id);
	return true;
}

static void want_namesakes(struct selection *selection, const struct btf *ours)
{
	for (u32 id = 1; id < btf__type_cnt(ours); id++) {
		const struct btf_type *type = btf__type_by_id(ours, id);

		if (!(RELOCATED_KINDS >> btf_kind(type) & 1) || !type->name_off)
			continue;
		AUTO_FREE char *name = mem_string(btf__name_by_offset(ours, type->name_off));
		char *variant = strstr(name + 1, "___");

		if (variant)
			*variant = '\0';
		want(selection, kind_of(type), name);
	}
}

static bool write_copy(struct selection *selection, int fd)
{
	const struct strbuf *types = &selection->types, *names = &selection->names;

	strbuf_add_char(&selection->names, '\0');
	for (size_t i = 0; i < selection->old_ids.count; i++)
		copy_type(selection, selection->old_ids.items[i]);
	const struct btf_header header = { .magic = BTF_MAGIC,
					   .version = BTF_VERSION,
					   .hdr_len = sizeof(header),
					   .type_len = types->length,
					   .str_off = types->length,
					   .str_len = names->length };
	const struct iovec parts[] = { { (void *)&header, sizeof(header) },
				       { types->text, types->length },
				       { names->text, names->length } };

	return writev(fd, parts, ARRAY_SIZE(parts)) ==
	       (ssize_t)(sizeof(header) + types->length + names->length);
}

/* The name of the type that a program attaches to, for the caller to free. NULL if it needs none. */
static char *hook_of(const struct bpf_program *program, u32 *kind)
{
	const char *tracepoint = text_after(bpf_program__section_name(program), "tp_btf/");
	const char *iterator = text_after(bpf_program__section_name(program), "iter/");

	*kind = iterator ? BTF_KIND_FUNC : BTF_KIND_TYPEDEF;
	return tracepoint ? mem_format("btf_trace_%s", tracepoint)
	       : iterator ? mem_format("bpf_iter_%s", iterator)
			  : NULL;
}

/* libbpf could link the call, but where the kernel lacks it would search every module, as only root may. */
static void link_casts(struct bpf_program *program, u32 function)
{
	struct bpf_insn *code = (struct bpf_insn *)bpf_program__insns(program);

	for (struct bpf_insn *each = code; each < code + bpf_program__insn_cnt(program); each++) {
		if (each->code != (BPF_JMP | BPF_CALL) || each->imm != CAST_PLACEHOLDER)
			continue;
		each->src_reg = BPF_PSEUDO_KFUNC_CALL;
		each->imm = (s32)function;
	}
}

void kernel_types_open(struct kernel_types *types)
{
	struct rlimit limit;

	engine_prepare_libbpf();
	*types = (struct kernel_types){ .fd = memfd_create("btf", MFD_CLOEXEC),
					.options.sz = sizeof(types->options) };
	snprintf(types->path, sizeof(types->path), "/proc/self/fd/%d", types->fd);
	/* Where there can be no copy, libbpf relocates in its own slow way. */
	if (access(types->path, R_OK) == 0 && !getrlimit(RLIMIT_FSIZE, &limit) &&
	    limit.rlim_cur >= MOST_COPY_BYTES)
		types->options.btf_custom_path = types->path;
}

static struct error *select_types(struct selection *selection, struct bpf_object *programs)
{
	struct bpf_program *program;

	want_namesakes(selection, bpf_object__btf(programs));
	want(selection, BTF_KIND_FUNC, CAST_FUNCTION);
	bpf_object__for_each_program(program, programs) {
		u32 kind;
		AUTO_FREE char *hook = hook_of(program, &kind);

		if (hook)
			want(selection, kind, hook);
	}
	if (kernel_btf_open(&selection->kernel) &&
	    kernel_btf_scan(&selection->kernel, RELOCATED_KINDS | 1 << BTF_KIND_FUNC, choose_if_wanted,
			    selection))
		return NULL;
	return engine_bpf_error(errno, "read the kernel's types");
}

struct error *kernel_types_link(struct kernel_types *types, struct bpf_object *programs)
{
	AUTO_VALUE(selection_free) struct selection selection = { 0 };
	struct bpf_program *program;

	TRY(select_types(&selection, programs));
	if (types->options.btf_custom_path && !write_copy(&selection, types->fd))
		return error_system(errno, "cannot copy the kernel's types");
	u32 cast = found_id(&selection, BTF_KIND_FUNC, CAST_FUNCTION);

	types->event_type = cast ? found_id(&selection, BTF_KIND_STRUCT, "perf_event") : 0;
	types->task_type = cast ? found_id(&selection, BTF_KIND_STRUCT, "task_struct") : 0;
	bpf_object__for_each_program(program, programs) {
		u32 kind;
		AUTO_FREE char *hook = hook_of(program, &kind);

		if (hook)
			kernel_load_set_hook(program, found_id(&selection, kind, hook));
		if (cast)
			link_casts(program, cast);
	}
	return NULL;
}

void kernel_types_close(struct kernel_types *types)
{
	if (types->fd >= 0)
		close(types->fd);
}
