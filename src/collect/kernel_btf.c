#include "collect/kernel_btf.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
	TYPES_A_MILESTONE = 32,
	READ_AHEAD_BYTES = 1024,
};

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

/* Linux 6.16 and later map the file. The others give a page of it to each read. */
static bool map_or_read(struct kernel_btf *btf, int fd)
{
	char *bytes = mmap(NULL, btf->size, PROT_READ, MAP_PRIVATE, fd, 0);
	size_t done = bytes == MAP_FAILED ? 0 : btf->size;

	if (!done)
		bytes = mmap(NULL, btf->size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (bytes == MAP_FAILED)
		return false;
	btf->bytes = bytes;
	for (ssize_t got; done < btf->size; done += got)
		if ((got = read(fd, bytes + done, btf->size - done)) <= 0)
			return false;
	return true;
}

bool kernel_btf_open(struct kernel_btf *btf)
{
	AUTO_CLOSE int fd = open("/sys/kernel/btf/vmlinux", O_RDONLY | O_CLOEXEC);
	struct stat status;

	*btf = (struct kernel_btf){ 0 };
	if (fd < 0 || fstat(fd, &status))
		return false;
	btf->size = status.st_size;
	if (!map_or_read(btf, fd))
		return false;
	const struct btf_header *header = (const void *)btf->bytes;

	if (header->magic != BTF_MAGIC) {
		errno = EPROTO;
		return false;
	}
	btf->types = btf->bytes + header->hdr_len + header->type_off;
	btf->types_end = btf->types + header->type_len;
	btf->names = btf->bytes + header->hdr_len + header->str_off;
	btf->names_size = header->str_len;
	return true;
}

void kernel_btf_close(struct kernel_btf *btf)
{
	if (btf->bytes)
		munmap(btf->bytes, btf->size);
	vec_free(&btf->milestones);
}

size_t kernel_btf_type_size(const struct btf_type *type)
{
	u32 kind = BTF_INFO_KIND(type->info);

	/* The commonest kind. A branch lets the CPU run ahead, where the table would make it wait. */
	if (kind == BTF_KIND_FUNC)
		return sizeof(*type);
	return sizeof(*type) + tails[kind].own + (size_t)tails[kind].member * BTF_INFO_VLEN(type->info);
}

bool kernel_btf_scan(struct kernel_btf *btf, u32 kinds, kernel_btf_visitor *visit, void *context)
{
	u32 id = 1;

	for (const char *at = btf->types, *end = btf->types_end; at < end; id++) {
		const struct btf_type *type = (const void *)at;
		u32 kind = BTF_INFO_KIND(type->info);

		if (kind >= NR_BTF_KINDS) {
			errno = EPROTO;
			return false;
		}
		if ((id - 1) % TYPES_A_MILESTONE == 0)
			vec_push(&btf->milestones, at);
		if (kinds >> kind & 1 && type->name_off &&
		    !visit(context, id, type, kernel_btf_name(btf, type->name_off)))
			kinds &= ~(1 << kind);
		__builtin_prefetch(at + READ_AHEAD_BYTES);
		at += kernel_btf_type_size(type);
	}
	return true;
}

const struct btf_type *kernel_btf_type(const struct kernel_btf *btf, u32 id)
{
	const char *at = btf->milestones.items[(id - 1) / TYPES_A_MILESTONE];

	for (u32 steps = (id - 1) % TYPES_A_MILESTONE; steps; steps--)
		at += kernel_btf_type_size((const void *)at);
	return (const void *)at;
}
