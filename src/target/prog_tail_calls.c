#include "target/prog_tail_calls.h"

#include <bpf/bpf.h>

void prog_array_members(u32 map_id, prog_ids *out)
{
	AUTO_CLOSE int fd = bpf_map_get_fd_by_id(map_id);
	struct bpf_map_info info = { 0 };
	u32 member;

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) }) ||
	    info.type != BPF_MAP_TYPE_PROG_ARRAY)
		return;
	for (u32 index = 0; index < info.max_entries; index++)
		if (!bpf_map_lookup_elem(fd, &index, &member))
			vec_push(out, member);
}

/* The id of the program that a link replaces a function of, or 0. */
static u32 extended_by(u32 link_id)
{
	AUTO_CLOSE int fd = bpf_link_get_fd_by_id(link_id);
	struct bpf_link_info link = { 0 };
	AUTO_PROG struct prog prog = { 0 };

	/* Probes are ruled out first, since there can be thousands. */
	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &link, &(u32){ sizeof(link) }) ||
	    link.type != BPF_LINK_TYPE_TRACING || link.tracing.attach_type == BPF_TRACE_FENTRY ||
	    link.tracing.attach_type == BPF_TRACE_FEXIT || !prog_describe(link.prog_id, &prog))
		return 0;
	return prog.type == BPF_PROG_TYPE_EXT ? link.tracing.target_obj_id : 0;
}

void prog_tail_calls_scan(struct prog_tail_calls *calls)
{
	prog_tail_calls_free(calls);
	for (u32 id = 0; !bpf_link_get_next_id(id, &id);) {
		u32 extended = extended_by(id);

		if (extended)
			map_insert(&calls->extended, extended);
	}
	for (u32 id = 0; !bpf_map_get_next_id(id, &id);) {
		AUTO_VEC prog_ids members = { 0 };

		prog_array_members(id, &members);
		vec_for_each(member, &members) {
			map_insert(&calls->callees, *member)->number = id;
			map_insert(&calls->arrays, id);
		}
	}
}

void prog_tail_calls_free(struct prog_tail_calls *calls)
{
	map_free(&calls->callees);
	map_free(&calls->arrays);
	map_free(&calls->extended);
}

bool prog_makes_tail_calls(const struct prog_tail_calls *calls, const struct prog *prog)
{
	vec_for_each(id, &prog->maps)
		if (map_find(&calls->arrays, *id))
			return true;
	return map_find(&calls->extended, prog->id);
}
