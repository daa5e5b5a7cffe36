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

void prog_tail_calls_scan(struct prog_tail_calls *calls)
{
	prog_tail_calls_free(calls);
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
}

bool prog_makes_tail_calls(const struct prog_tail_calls *calls, const struct prog *prog)
{
	vec_for_each(id, &prog->maps)
		if (map_find(&calls->arrays, *id))
			return true;
	return false;
}
