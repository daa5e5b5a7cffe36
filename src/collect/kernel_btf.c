#include "collect/kernel_btf.h"

/* The bytes that follow a type: for itself, and for each of its members. */
static const struct {
	u8 own, member;
} tails[NR_BTF_KINDS] = {
	[BTF_KIND_INT] = { .own = sizeof(u32) },
	[BTF_KIND_ARRAY] = { .own = sizeof(struct btf_array) },
	[BTF_KIND_STRUCT] = { .member = sizeof(struct btf_member) },
	[BTF_KIND_UNION] = { .member = sizeof(struct btf_member) },
	[BTF_KIND_ENUM] = { .member = sizeof(struct btf_enum) },
	[BTF_KIND_FUNC_PROTO] = { .member = sizeof(struct btf_param) },
	[BTF_KIND_VAR] = { .own = sizeof(struct btf_var) },
	[BTF_KIND_DATASEC] = { .member = sizeof(struct btf_var_secinfo) },
	[BTF_KIND_DECL_TAG] = { .own = sizeof(struct btf_decl_tag) },
	[BTF_KIND_ENUM64] = { .member = sizeof(struct btf_enum64) },
};

static bool read_into(struct kernel_btf *btf, struct strbuf *out, size_t size)
{
	return !size || fread_unlocked(strbuf_extend(out, size), size, 1, btf->file);
}

static bool seek(struct kernel_btf *btf, u32 offset)
{
	return fseek(btf->file, offset, SEEK_SET) == 0;
}

bool kernel_btf_open(struct kernel_btf *btf)
{
	struct btf_header header;

	*btf = (struct kernel_btf){ .file = fopen("/sys/kernel/btf/vmlinux", "re") };
	if (!btf->file || !fread(&header, sizeof(header), 1, btf->file) || header.magic != BTF_MAGIC)
		return false;
	u32 start = header.hdr_len + header.type_off;

	btf->end = start + header.type_len;
	vec_push(&btf->starts, 0); /* void */
	vec_push(&btf->starts, start);
	return seek(btf, header.hdr_len + header.str_off) && read_into(btf, &btf->names, header.str_len) &&
	       seek(btf, start);
}

void kernel_btf_close(struct kernel_btf *btf)
{
	if (btf->file)
		fclose(btf->file);
	strbuf_free(&btf->names);
	strbuf_free(&btf->type);
	vec_free(&btf->starts);
}

static const struct btf_type *read_type(struct kernel_btf *btf)
{
	strbuf_truncate(&btf->type, 0);
	if (!read_into(btf, &btf->type, sizeof(struct btf_type)))
		return NULL;
	u32 info = ((const struct btf_type *)btf->type.text)->info, kind = BTF_INFO_KIND(info);

	if (kind >= NR_BTF_KINDS ||
	    !read_into(btf, &btf->type, tails[kind].own + (size_t)tails[kind].member * BTF_INFO_VLEN(info)))
		return NULL;
	return (const struct btf_type *)btf->type.text;
}

const struct btf_type *kernel_btf_next(struct kernel_btf *btf, u32 *id)
{
	u32 start = vec_last(&btf->starts);
	const struct btf_type *type = start < btf->end ? read_type(btf) : NULL;

	*id = btf->starts.count - 1;
	if (type)
		vec_push(&btf->starts, start + btf->type.length);
	return type;
}

const struct btf_type *kernel_btf_type(struct kernel_btf *btf, u32 id)
{
	return id < btf->starts.count - 1 && seek(btf, btf->starts.items[id]) ? read_type(btf) : NULL;
}
