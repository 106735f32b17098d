/* The few fields of the kernel's structures that we read. libbpf relocates each to the running
 * kernel's layout, so order and gaps do not matter. */
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RELOCATED __attribute__((preserve_access_index))

#define TASK_UNINTERRUPTIBLE 0x0002
#define TASK_STOPPED_OR_TRACED 0x000c
#define TASK_WAKING 0x0200
#define TASK_NOLOAD 0x0400

#define PF_EXITING 0x00000004
#define PF_FORKNOEXEC 0x00000040
#define PF_KTHREAD 0x00200000

struct qstr {
	const unsigned char *name;
} RELOCATED;

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
} RELOCATED;

struct vfsmount {
	struct dentry *mnt_root;
} RELOCATED;

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
} RELOCATED;

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
} RELOCATED;

struct file {
	struct path f_path;
} RELOCATED;

struct mm_struct {
	unsigned long start_code, start_stack;
	struct file *exe_file;
} RELOCATED;

struct ns_common {
	unsigned int inum;
} RELOCATED;

struct pid_namespace {
	struct ns_common ns;
} RELOCATED;

struct upid {
	int nr;
	struct pid_namespace *ns;
} RELOCATED;

struct pid {
	unsigned int level;
	struct upid numbers[1];
} RELOCATED;

typedef struct {
	int counter;
} RELOCATED atomic_t;

struct signal_struct {
	atomic_t live;
	int nr_threads, group_exit_code;
	struct mm_struct *oom_mm;
	unsigned long long sum_sched_runtime;
} RELOCATED;

struct rq {
	__u64 clock;
} RELOCATED;

struct cfs_rq {
	struct rq *rq;
} RELOCATED;

struct sched_entity {
	__u64 sum_exec_runtime, nr_migrations;
	unsigned char sched_delayed;
	struct cfs_rq *cfs_rq;
} RELOCATED;

struct sched_info {
	unsigned long long run_delay, last_queued;
} RELOCATED;

struct task_struct {
	unsigned int __state; /* NOLINT(*-reserved-identifier): the kernel's name for it. */
	unsigned int flags;
	unsigned int in_iowait : 1, frozen : 1;
	int on_cpu;
	struct css_set *cgroups;
	int pid, tgid;
	char comm[16];
	__u64 start_time, self_exec_id;
	unsigned long sas_ss_sp, sas_ss_size;
	struct task_struct *group_leader, *real_parent;
	struct mm_struct *mm;
	struct pid *thread_pid;
	struct signal_struct *signal;
	struct sched_entity se;
	struct sched_info sched_info;
} RELOCATED;

struct kernfs_node {
	__u64 id;
	const char *name;
} RELOCATED;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
} RELOCATED;

struct css_set {
	struct cgroup *dfl_cgrp;
} RELOCATED;

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
} RELOCATED;

struct cgroup_root {
	int hierarchy_id;
} RELOCATED;

struct vm_unmapped_area_info {
	unsigned long length;
} RELOCATED;

struct bpf_iter_meta {
	struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
} RELOCATED;
