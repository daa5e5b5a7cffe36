#include "collect/prog_pointers.h"

#include "base/thread.h"
#include "collect/engine.h"

#include <prog_pointers.skel.h>

bool prog_pointers_open(struct prog_pointers *pointers, u32 cpus)
{
	struct prog_pointers_bpf *skeleton = prog_pointers_bpf__open();

	if (!skeleton || bpf_map__set_max_entries(skeleton->maps.kept_events, cpus) ||
	    prog_pointers_bpf__load(skeleton) || prog_pointers_bpf__attach(skeleton)) {
		prog_pointers_bpf__destroy(skeleton);
		return false;
	}
	*pointers = (struct prog_pointers){ .skeleton = skeleton,
					    .map_fd = bpf_map__fd(skeleton->maps.kept_events) };
	return true;
}

static void *detach(void *skeleton)
{
	prog_pointers_bpf__detach(skeleton);
	return NULL;
}

void prog_pointers_detach(struct prog_pointers *pointers)
{
	pointers->has_detacher =
		pointers->skeleton && thread_start(&pointers->detacher, detach, pointers->skeleton);
}

static void wait_for_detacher(struct prog_pointers *pointers)
{
	if (MOVE_LEAVING(pointers->has_detacher, false))
		pthread_join(pointers->detacher, NULL);
}

void prog_pointers_close(struct prog_pointers *pointers)
{
	wait_for_detacher(pointers);
	prog_pointers_bpf__destroy(MOVE(pointers->skeleton));
}

struct error *prog_pointers_keep(struct prog_pointers *pointers, int cpu, u32 index, int fd, u64 address)
{
	char no_room;

	wait_for_detacher(pointers);
	if (!pointers->skeleton->links.tally_probe_keep && prog_pointers_bpf__attach(pointers->skeleton))
		return engine_bpf_error(errno, "hand a counter to the probes");
	pointers->skeleton->bss->wanted_cpu = cpu;
	pointers->skeleton->bss->wanted_index = index;
	pointers->skeleton->bss->wanted = (void *)address; // NOLINT(performance-no-int-to-ptr)
	/* It gets far enough before it fails. */
	if (read(fd, &no_room, sizeof(no_room)) < 0 && !pointers->skeleton->bss->wanted)
		return NULL;
	return error_new(EIO, "cannot hand a counter to the probes");
}
