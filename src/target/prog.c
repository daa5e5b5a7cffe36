#include "target/prog.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "base/text.h"

DEFINE_AUTO(struct btf, btf__free)

struct error *prog_check_access(void)
{
	u32 id;

	if (!bpf_prog_get_next_id(0, &id) || errno == ENOENT)
		return NULL;
	return error_remedy(error_system(errno, "cannot list the BPF programs"),
			    errno == EPERM ? "Run as root, or with CAP_SYS_ADMIN."
					   : "Use a kernel built with CONFIG_BPF_SYSCALL.");
}

u32 prog_next_id(u32 id)
{
	return bpf_prog_get_next_id(id, &id) ? 0 : id;
}

static bool read_info(int fd, struct bpf_prog_info *info)
{
	u32 size = sizeof(*info);

	return !bpf_obj_get_info_by_fd(fd, info, &size);
}

static char *name_in(const struct btf *btf, u32 function)
{
	const struct btf_type *type = btf ? btf__type_by_id(btf, function) : NULL;

	return type ? mem_string(btf__name_by_offset(btf, type->name_off) ?: "") : NULL;
}

char *prog_function_name(u32 btf_id, u32 function)
{
	AUTO_CLOSE int fd = bpf_btf_get_fd_by_id(btf_id);
	char name[64] = "";
	struct bpf_btf_info info = { .name = (u64)name, .name_len = sizeof(name) };

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) }))
		return NULL;
	bool is_module = info.kernel_btf && !text_equal(name, "vmlinux");
	AUTO(btf__free) struct btf *base = is_module ? btf__load_vmlinux_btf() : NULL;
	AUTO(btf__free) struct btf *btf = btf__load_from_kernel_by_id_split(btf_id, base);

	return name_in(btf, function);
}

/* A loader may give a program another name than its function's, and then that one stands. */
static char *whole_name(const struct bpf_prog_info *info, u32 function)
{
	bool may_be_cut = strlen(info->name) == sizeof(info->name) - 1 || !info->name[0];
	AUTO_FREE char *name = may_be_cut && function ? prog_function_name(info->btf_id, function) : NULL;

	return name && text_after(name, info->name) ? MOVE(name) : mem_string(info->name);
}

static void read_lists(int fd, const struct bpf_prog_info *sizes, struct prog *prog)
{
	AUTO_FREE u64 *addresses = NEW_ARRAY(u64, sizes->nr_jited_ksyms + 1);
	AUTO_FREE u32 *lengths = NEW_ARRAY(u32, sizes->nr_jited_ksyms + 1);
	struct bpf_func_info first = { 0 };
	struct bpf_prog_info info = {
		.nr_jited_ksyms = sizes->nr_jited_ksyms,
		.jited_ksyms = (u64)addresses,
		.nr_jited_func_lens = sizes->nr_jited_ksyms,
		.jited_func_lens = (u64)lengths,
		.nr_func_info = !!sizes->nr_func_info,
		.func_info_rec_size = sizeof(first),
		.func_info = (u64)&first,
		.nr_map_ids = sizes->nr_map_ids,
		.map_ids = (u64)vec_extend(&prog->maps, sizes->nr_map_ids),
	};

	read_info(fd, &info);
	prog->function = first.type_id;
	for (u32 i = 0; addresses[i]; i++)
		vec_push(&prog->ranges, (struct prog_range){ addresses[i], addresses[i] + lengths[i] });
}

bool prog_describe(u32 id, struct prog *out)
{
	AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(id);
	struct bpf_prog_info info = { 0 };

	if (fd < 0 || !read_info(fd, &info))
		return false;
	*out = (struct prog){ .id = id, .type = info.type, .target_btf = info.attach_btf_obj_id };
	for (size_t i = 0; i < BPF_TAG_SIZE; i++)
		sprintf(out->tag + 2 * i, "%02x", info.tag[i]);
	read_lists(fd, &info, out);
	out->name = whole_name(&info, out->function);
	return true;
}

void prog_free(struct prog *prog)
{
	free(MOVE(prog->name));
	vec_free(&prog->ranges);
	vec_free(&prog->maps);
}

struct prog_statistics prog_read_statistics(int fd)
{
	struct bpf_prog_info info = { 0 };

	read_info(fd, &info);
	return (struct prog_statistics){ info.run_cnt, info.run_time_ns, info.recursion_misses };
}

u32 prog_id_of(int fd)
{
	struct bpf_prog_info info = { 0 };

	read_info(fd, &info);
	return info.id;
}

const char *prog_type_name(enum bpf_prog_type type)
{
	enum {
		NETFILTER = 32
	}; /* newer than libbpf 1.1 */

	return libbpf_bpf_prog_type_str(type) ?: (int)type == NETFILTER ? "netfilter" : "unknown";
}

bool prog_is_tracing(const struct prog *prog)
{
	switch (prog->type) {
	case BPF_PROG_TYPE_KPROBE:
	case BPF_PROG_TYPE_TRACEPOINT:
	case BPF_PROG_TYPE_PERF_EVENT:
	case BPF_PROG_TYPE_RAW_TRACEPOINT:
	case BPF_PROG_TYPE_RAW_TRACEPOINT_WRITABLE:
	case BPF_PROG_TYPE_TRACING:
	case BPF_PROG_TYPE_STRUCT_OPS:
	case BPF_PROG_TYPE_LSM:
		return true;
	default:
		return false;
	}
}
