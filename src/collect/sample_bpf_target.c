#include "collect/sample_bpf_target.h"

#include <bpf/bpf.h>

#include "base/file.h"
#include "collect/engine.h"

#include <sample.skel.h>

static struct error *choose(struct sample_kernel *kernel, enum chosen_kind kind, u64 id)
{
	u64 key = chosen_key(kind, id);
	u8 present = 1;

	if (bpf_map_update_elem(bpf_map__fd(kernel->skeleton->maps.chosen), &key, &present, BPF_ANY) == 0)
		return NULL;
	if (errno == E2BIG)
		return error_remedy(
			error_new(E2BIG, "cannot sample more than %d cgroups", CHOSEN_CGROUP_LIMIT),
			"Name a parent of theirs, or record with -a and filter the report.");
	return error_system(errno, "cannot tell the sampling programs what to watch");
}

static void unchoose(struct sample_kernel *kernel, enum chosen_kind kind, u64 id)
{
	u64 key = chosen_key(kind, id);

	bpf_map_delete_elem(bpf_map__fd(kernel->skeleton->maps.chosen), &key);
}

struct error *sample_target_choose_cgroups(struct sample_kernel *kernel, const struct sampler_host *host)
{
	AUTO_MAP struct map wanted = {};

	vec_for_each(id, &host->cgroups)
		map_insert(&wanted, *id);
	vec_for_each(id, &kernel->cgroups) {
		if (map_find(&wanted, *id))
			map_remove(&wanted, *id);
		else
			unchoose(kernel, CHOSEN_CGROUP, *id);
	}
	map_for_each(added, &wanted)
		TRY(choose(kernel, CHOSEN_CGROUP, added->key));
	kernel->cgroups.count = 0;
	vec_for_each(id, &host->cgroups)
		vec_push(&kernel->cgroups, *id);
	return NULL;
}

struct error *sample_target_visit(const struct sample_kernel *kernel, struct strbuf *out)
{
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(kernel->skeleton->links.tally_tasks));

	/* A read gives up with EAGAIN after a million tasks without output. */
	while (fd < 0 || !file_read_fd(fd, SIZE_MAX, out))
		if (fd < 0 || errno != EAGAIN)
			return error_system(errno, "cannot list the tasks to follow");
	return NULL;
}

static struct error *choose_target(struct sample_kernel *kernel, const struct target *target)
{
	if (target->kind == TARGET_COMMAND)
		TRY(choose(kernel, CHOSEN_PROCESS, target->launch->pid));
	vec_for_each(pid, &target->pids)
		TRY(choose(kernel, CHOSEN_PROCESS, *pid));
	vec_for_each(tid, &target->tids)
		TRY(choose(kernel, CHOSEN_THREAD, *tid));
	if (target->has_cpu_list)
		cpuset_for_each(cpu, &target->cpus)
			TRY(choose(kernel, CHOSEN_CPU, cpu));
	return NULL;
}

struct error *sample_target_follow(struct sample_kernel *kernel, const struct target *target)
{
	AUTO_STRBUF struct strbuf nothing = {};

	TRY(choose_target(kernel, target));
	if (sample_bpf__attach(kernel->skeleton))
		return engine_bpf_error(errno, "attach to the scheduler");
	return kernel->skeleton->links.tally_tasks ? sample_target_visit(kernel, &nothing) : NULL;
}
