#include "live/own_cost.h"

#include "base/file.h"
#include "base/text.h"
#include "target/prog_holders.h"

static u64 resident_bytes(void)
{
	AUTO_FREE char *sizes = file_read("/proc/self/statm");
	const char *resident = sizes ? strchr(sizes, ' ') : NULL;

	return resident ? strtoull(resident, NULL, 10) * getpagesize() : 0;
}

/* Older kernels leave a ring's pages out of `memlock`. */
static u64 map_bytes(const char *descriptor)
{
	AUTO_FREE char *fdinfo = file_read("/proc/self/fdinfo/%s", descriptor);

	if (text_field(fdinfo, "map_type") == BPF_MAP_TYPE_RINGBUF)
		return text_field(fdinfo, "max_entries");
	return text_field(fdinfo, "memlock");
}

struct own_holdings own_holdings(void)
{
	struct own_holdings holdings = { .resident_bytes = resident_bytes() };
	AUTO_CLOSEDIR DIR *folder = opendir("/proc/self/fd");

	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		char what[32] = "";

		if (readlinkat(dirfd(folder), entry->d_name, what, sizeof(what) - 1) < 0)
			continue;
		holdings.descriptors++;
		if (text_equal(what, "anon_inode:bpf-map"))
			holdings.map_bytes += map_bytes(entry->d_name);
	}
	return holdings;
}

prog_ids own_programs(void)
{
	AUTO_PROG_HOLDERS prog_holders holders = { 0 };
	prog_ids ids = { 0 };

	prog_holders_of_process(getpid(), &holders);
	vec_for_each(holder, &holders) {
		vec_remove_value(&ids, holder->prog_id);
		vec_push(&ids, holder->prog_id);
	}
	return ids;
}
