/*
 * The kernel's types, with only the fields that tally's BPF programs use. CO-RE finds each field's real
 * offset at load time, so order and gaps do not matter here, and the build needs no kernel's BTF.
 */
#pragma once

#include "uapi.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
	const char *name;
	u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

enum cgroup_subsys_id {
	perf_event_cgrp_id
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct inode {
	unsigned long i_ino;
	u32 i_generation;
	unsigned int i_nlink;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

typedef struct {
	long counter;
} local64_t;

struct sched_info {
	unsigned long pcount;
	unsigned long long run_delay;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	struct mm_struct *vm_mm;
	unsigned long vm_pgoff;
	struct file *vm_file;
	const struct vm_operations_struct *vm_ops;
};

struct maple_tree {
	void *ma_root;
};

struct mm_struct {
	unsigned long exec_vm;
	unsigned long start_code;
	unsigned long start_stack;
	struct maple_tree mm_mt; /* from 6.1 */
	int mm_lock_seq;	 /* from 6.4 */
};

/* From 6.14. */
struct mm_struct___seqcount {
	struct seqcount {
		unsigned int sequence;
	} mm_lock_seq;
};

struct thread_struct {
	unsigned long fsbase; /* x86-64 */
	struct {
		unsigned long tp_value;
	} uw; /* arm64 */
};

struct thread_info {
	u32 cpu;
};

struct rq {
	u64 clock;
	u64 clock_pelt;
	unsigned long lost_idle_time;
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
	u64 throttled_clock_pelt;
	u64 throttled_clock_pelt_time;
	u64 throttled_clock_self; /* these two from 6.6 */
	u64 throttled_clock_self_time;
};

struct sched_entity {
	u64 sum_exec_runtime;
	struct cfs_rq *cfs_rq;
};

struct perf_event_attr {
	u64 sig_data;
};

struct perf_event {
	local64_t count;
	struct perf_event_attr attr;
};

typedef struct {
	s64 counter;
} atomic64_t;

struct bpf_map {
	u32 id;
};

struct bpf_prog_aux {
	atomic64_t refcnt;
};

struct bpf_prog {
	struct bpf_prog_aux *aux;
};

struct bpf_perf_event_data_kern {
	struct perf_event *event;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct task_struct {
	void *stack;
	struct thread_info thread_info;
	unsigned int __state;
	int exit_state;
	unsigned int flags;
	int on_cpu;
	unsigned int in_iowait : 1;
	unsigned int sched_migrated : 1;
	struct sched_entity se;
	const struct sched_class *sched_class;
	struct mm_struct *mm;
	u64 self_exec_id;
	struct thread_struct thread;
	int pid;
	int tgid;
	char comm[16];
	u64 start_time;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct css_set *cgroups;
	struct files_struct *files;
	struct sched_info sched_info;
};

#pragma clang attribute pop
