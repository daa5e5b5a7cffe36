/* Who is running: the labels that start every message, and whether its cgroup is chosen. */
#pragma once

#include "bpf/sample_state.h"

enum {
	CGROUP_DEPTH_LIMIT = 1024
};

static __always_inline struct pid_view our_pid_view(void)
{
	return (struct pid_view){ settings.in_pid_namespace ? pid_namespace_level : 0,
				  pid_namespace_address };
}

/* Starts a message with the task's labels. */
static __always_inline void describe_task(struct walk *walk, struct task_struct *task, u16 event)
{
	struct sample_message *message = &walk->message;
	const u64 *comm = (u64 *)message->comm;
	struct pid_view view = our_pid_view();

	*message = (struct sample_message){
		.time = bpf_ktime_get_ns(),
		.cgroup = task_cgroup_id(task, settings.cgroups_v1),
		.pid = task_pid_in(task, &view),
		.tid = task_tid_in(task, &view),
		.cpu = bpf_get_smp_processor_id(),
		.event = event,
		.result = UNWIND_WHOLE,
	};
	__builtin_memcpy(message->comm, task->comm, sizeof(message->comm));

	/* Idle CPUs have one stack, and would all fight over its row. */
	u64 cpu = settings.by_cpu || !task->pid ? message->cpu : 0;
	u64 key = sample_mix(settings.seed, cpu << 48 | (u64)event << 32 | (u32)task->pid);

	key = sample_mix(sample_mix(key, task->start_time), message->cgroup);
	message->key = sample_mix(sample_mix(key, comm[0]), comm[1]);
}

/* Stands for this process, until its next exec. Never 0. */
static __always_inline u64 process_key(struct task_struct *task)
{
	u64 key = sample_mix(sample_mix(settings.seed, task->tgid), task->group_leader->start_time);

	return sample_mix(key, task->self_exec_id) | 1;
}

struct cgroup_search {
	struct cgroup *cgroup;
	bool found;
};

static long try_cgroup(u32 depth, struct cgroup_search *search)
{
	struct cgroup *cgroup = search->cgroup;

	search->found = is_chosen(CHOSEN_CGROUP, BPF_CORE_READ(cgroup, kn, id));
	search->cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	return search->found || !search->cgroup ? 1 : 0;
}

static __always_inline bool in_chosen_cgroup(struct task_struct *task)
{
	if (!settings.by_cgroup)
		return true;

	struct cgroup_search search = { task_cgroup(task, settings.cgroups_v1), false };

	bpf_loop(CGROUP_DEPTH_LIMIT, try_cgroup, &search, 0);
	return search.found;
}
