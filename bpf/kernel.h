/* What tally's BPF programs read from the kernel, behind accessors that hide how kernels differ. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/cast.h"
#include "bpf/pid_view.h"

enum {
	TASK_DEAD = 0x80
};

#define READ_ONCE(place) (*(volatile typeof(place) *)&(place))
#define WRITE_ONCE(place, value) (*(volatile typeof(place) *)&(place) = (value))

/*
 * A task's cgroup in the hierarchy that perf events follow: v1's perf_event hierarchy where one is mounted,
 * else v2. `task` must be a pointer that the verifier knows the type of.
 */
static __always_inline struct cgroup *task_cgroup(struct task_struct *task, bool v1)
{
	struct css_set *set = task->cgroups;
	struct cgroup_subsys_state *state = NULL;

	if (!v1)
		return set->dfl_cgrp;
	bpf_probe_read_kernel(&state, sizeof(void *),
			      set->subsys + bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id));
	return BPF_CORE_READ(state, cgroup);
}

/* The inode number of that cgroup's directory. */
static __always_inline u64 task_cgroup_id(struct task_struct *task, bool v1)
{
	if (!v1)
		return task->cgroups->dfl_cgrp->kn->id;
	struct cgroup *cgroup = task_cgroup(task, true);

	return BPF_CORE_READ(cgroup, kn, id);
}

static __always_inline struct upid *pid_number_at(struct pid *pid, u64 level)
{
	return (void *)pid->numbers + level * bpf_core_type_size(struct upid);
}

/* The namespace of the calling task: run it from tally's own system call. */
static __always_inline struct pid_view current_pid_view(void)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	u64 level = BPF_CORE_READ(pid, level);
	struct upid *number = pid_number_at(pid, level);

	return (struct pid_view){ level, (u64)BPF_CORE_READ(number, ns) };
}

/* The thread id that `view` has for a task, or 0 if it cannot see the task. */
static __always_inline u32 task_tid_in(struct task_struct *task, const struct pid_view *view)
{
	if (!view->level)
		return task->pid;
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *number = pid_number_at(pid, view->level);

	if (BPF_CORE_READ(pid, level) < view->level ||
	    (u64)BPF_CORE_READ(number, ns) != view->namespace_address)
		return 0;
	return BPF_CORE_READ(number, nr);
}

/* The same for the task's process. */
static __always_inline u32 task_pid_in(struct task_struct *task, const struct pid_view *view)
{
	return view->level ? task_tid_in(task->group_leader, view) : (u32)task->tgid;
}

/* Changes whenever a mapping may have. 0 on a kernel that does not count. */
static __always_inline u64 mm_change_count(struct mm_struct *mm)
{
	struct mm_struct___seqcount *newer = (void *)mm;

	if (bpf_core_field_exists(newer->mm_lock_seq.sequence))
		return newer->mm_lock_seq.sequence + 1ULL;
	return bpf_core_field_exists(mm->mm_lock_seq) ? (u32)mm->mm_lock_seq + 1ULL : 0;
}

/* The run queue of a task's cgroup on its CPU, or 0 on a kernel without CPU quotas. */
static __always_inline u64 task_quota_queue(struct task_struct *task)
{
	return bpf_core_field_exists(((struct cfs_rq *)0)->throttle_count)
		       ? (u64)BPF_CORE_READ(task, se.cfs_rq)
		       : 0;
}

/* How long a quota, its own or an ancestor's, has held that queue back so far, in ns. */
static __always_inline u64 queue_throttled_time(u64 address)
{
	struct cfs_rq *queue = (void *)address;

	if (!bpf_core_field_exists(queue->throttle_count))
		return 0;
	if (bpf_core_field_exists(queue->throttled_clock_self)) {
		u64 since = BPF_CORE_READ(queue, throttled_clock_self);

		return BPF_CORE_READ(queue, throttled_clock_self_time) +
		       (since ? BPF_CORE_READ(queue, rq, clock) - since : 0);
	}
	u64 time = BPF_CORE_READ(queue, throttled_clock_pelt_time);

	if (BPF_CORE_READ(queue, throttle_count))
		time += BPF_CORE_READ(queue, rq, clock_pelt) - BPF_CORE_READ(queue, rq, lost_idle_time) -
			BPF_CORE_READ(queue, throttled_clock_pelt);
	return time;
}

/* The field's size differs between kernels. */
static __always_inline bool task_is_on_cpu(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD(task, on_cpu);
}

static __always_inline u32 task_last_cpu(struct task_struct *task)
{
	return task->thread_info.cpu;
}

/* Whether cpu-migrations will count when this task, which is about to run, arrives. True if unknown. */
static __always_inline bool task_counts_migration_on_arrival(struct task_struct *task)
{
	return !bpf_core_field_exists(task->sched_migrated) || BPF_CORE_READ_BITFIELD(task, sched_migrated);
}

/* An array that user space sizes and maps. */
#define MAPPED_ARRAY(name) MAPPED_ARRAY_OF(name, u64)
#define MAPPED_ARRAY_OF(name, item)                \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__uint(key_size, sizeof(u32));     \
		__uint(value_size, sizeof(item));  \
		__uint(max_entries, 1);            \
	} name SEC(".maps")

/* What is behind a descriptor of the calling task's, such as a struct perf_event. */
static __always_inline void *own_file_object(int fd)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct file **files = BPF_CORE_READ(task, files, fdt, fd), *file = NULL;

	bpf_probe_read_kernel(&file, sizeof(void *), files + fd);
	return BPF_CORE_READ(file, private_data);
}

/*
 * Lets what is at a kernel address be read with plain loads. `type` is from struct kernel_types, and not 0.
 * It is not for functions that are not inlined.
 */
static __always_inline void *cast_to(void *address, u32 type)
{
	void *(*const cast)(void *address, u32 type) = (void *)CAST_PLACEHOLDER;

	return cast(address, type);
}

/*
 * A software event's count is always current, and reading it costs a tenth of what the helper does. With a
 * `type` for cast_to(), it is one load.
 */
static __always_inline void read_software_event(u64 address, u64 *count, u32 type)
{
	if (address && type)
		*count = *(u64 *)&((struct perf_event *)cast_to((void *)address, type))->count;
	else if (address)
		bpf_core_read(count, sizeof(*count), &((struct perf_event *)address)->count);
}
