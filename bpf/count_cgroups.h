/* Cgroups as owners: tells user space of those that come and go, and follows tasks that move. */
#pragma once

#include "bpf/count_cuts.h"
#include "bpf/count_settle.h"

enum {
	UNTOLD_DEPTH = 64
};

/*
 * The first cgroup whose birth user space could not be told of, or 0. Ids only grow. Until user space has
 * caught up, those from here on may go without a trace, so where rows are subtrees they count as an older
 * ancestor.
 */
u64 first_untold;

struct ascent {
	struct cgroup *cgroup;
	u64 id;
};

static __always_inline bool needs_ancestor(u64 id)
{
	/* For 0 this wraps around, and no id is above it. */
	return config.sums_subtrees && id > READ_ONCE(first_untold) - 1;
}

static long ascend(u32 step, struct ascent *ascent)
{
	struct cgroup *child = ascent->cgroup, *parent = BPF_CORE_READ(child, self.parent, cgroup);

	ascent->cgroup = parent;
	ascent->id = BPF_CORE_READ(parent, kn, id);
	return !needs_ancestor(ascent->id);
}

static __always_inline u64 told_ancestor_id(struct cgroup *cgroup)
{
	struct ascent ascent = { .cgroup = cgroup };

	bpf_loop(UNTOLD_DEPTH, ascend, &ascent, 0);
	return ascent.id;
}

static __always_inline u64 cgroup_owner(struct task_struct *task)
{
	u64 id = task_cgroup_id(task, config.cgroup_v1);

	if (needs_ancestor(id))
		id = told_ancestor_id(task_cgroup(task, config.cgroup_v1));
	return id & COUNT_OWNER_MASK;
}

static __always_inline int report_cgroup(struct cgroup *cgroup, enum count_notice_kind kind)
{
	struct count_notice notice;

	if ((u32)cgroup->root->hierarchy_id != config.hierarchy_id)
		return 0;
	notice.kind = kind;
	notice.owner = cgroup->kn->id;
	notice.parent = cgroup->self.parent->cgroup->kn->id;
	/* The name, since the tracepoint's path is cut at 1,024 bytes. */
	u64 size = bpf_probe_read_kernel_str(notice.name, sizeof(notice.name), cgroup->kn->name);

	if (size <= sizeof(notice.name) &&
	    !send_notice(&notice, offsetof(struct count_notice, name) + size) && kind == COUNT_NOTICE_MKDIR &&
	    !first_untold)
		first_untold = notice.owner;
	return 0;
}

SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(tally_mkdir, struct cgroup *cgroup)
{
	return report_cgroup(cgroup, COUNT_NOTICE_MKDIR);
}

SEC("tp_btf/cgroup_rmdir")
int BPF_PROG(tally_rmdir, struct cgroup *cgroup)
{
	return report_cgroup(cgroup, COUNT_NOTICE_RMDIR);
}

struct move {
	u64 task;
	u64 cgroup_id;
	int tgid; /* 0 if only one thread moves */
};

static long cut_if_moved(u32 cpu, struct move *move)
{
	struct count_cpu *state = cpu_state(cpu);

	if (!state || cpu == bpf_get_smp_processor_id())
		return 0;
	struct task_struct *task = (void *)READ_ONCE(state->task);

	if ((u64)task == move->task || (move->tgid && BPF_CORE_READ(task, tgid) == move->tgid))
		post_cut(cpu, state, task, move->cgroup_id, false);
	return 0;
}

/*
 * Fires with interrupts off on the CPU of whoever wrote to cgroup.procs, while the moved threads may be
 * running anywhere. A task that moves itself is charged on the spot.
 */
SEC("raw_tp/cgroup_attach_task")
int BPF_PROG(tally_move, struct cgroup *destination, const char *path, struct task_struct *task,
	     bool whole_process)
{
	struct count_cpu *here = cpu_state(bpf_get_smp_processor_id());

	if (!here || (u32)BPF_CORE_READ(destination, root, hierarchy_id) != config.hierarchy_id)
		return 0;
	u64 id = BPF_CORE_READ(destination, kn, id);

	if (needs_ancestor(id))
		id = told_ancestor_id(destination);
	struct move move = { (u64)task, id & COUNT_OWNER_MASK,
			     whole_process ? BPF_CORE_READ(task, tgid) : 0 };

	bpf_loop(config.cpus, cut_if_moved, &move, 0);
	settle(ctx, here, COUNT_CATCH_UP);
	return 0;
}
