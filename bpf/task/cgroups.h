/* Describes cgroups to the daemon, which names services by them. A record refers to a cgroup by its
 * id, and the cgroup's name and parent are sent before the first record that does. They come from
 * here and not from the file system, where a short-lived cgroup would be gone by the time that the
 * daemon looked. */
#pragma once

#include "bpf/maps.h"

/* Describing a cgroup at depth n takes up to n * n / 2 turns. A deeper one is finished by later
 * samples. */
#define MAX_DESCRIBING_TURNS 1024

/* The cgroups that the daemon knows. One that drops out is merely described again. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, __u8);
} described_cgroups SEC(".maps");

SHARED_INLINE __u64 cgroup_id_of(struct cgroup *cgroup)
{
	return BPF_CORE_READ(cgroup, kn, id);
}

SHARED_INLINE bool cgroup_is_described(__u64 id)
{
	return bpf_map_lookup_elem(&described_cgroups, &id);
}

/* The daemon is woken, since a container's name must be read while the container is there. */
SHARED_INLINE bool cgroup_report(enum cgroup_event event, __u64 id, __u64 parent_id,
				 const char *name)
{
	struct cgroup_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
	if (!record) {
		__sync_fetch_and_add(&control.n_cgroup_news_lost, 1);
		return false;
	}
	record->type = RECORD_CGROUP;
	record->event = event;
	record->id = id;
	record->parent_id = parent_id;
	record->time_ns = bpf_ktime_get_ns();
	record->name[0] = '\0';
	if (name)
		bpf_probe_read_kernel_str(record->name, sizeof(record->name), name);
	bpf_ringbuf_submit(record, ring_flags(event != CGROUP_REMOVED));
	return true;
}

struct describing {
	struct cgroup *leaf, *at;
};

/* Climbs to the topmost cgroup that is not described, sends it, and starts again from the leaf. So
 * a parent always comes before its children, whatever other CPUs do meanwhile. */
LOOP_CALLBACK(describe_next_cgroup, __u32 unused, struct describing *d)
{
	struct cgroup *at = d->at, *parent = BPF_CORE_READ(at, self.parent, cgroup);
	__u64 id = cgroup_id_of(at), parent_id = cgroup_id_of(parent);
	if (parent_id && !cgroup_is_described(parent_id)) {
		d->at = parent;
		return false;
	}
	__u8 yes = 1;
	d->at = d->leaf;
	return !cgroup_report(CGROUP_DESCRIBED, id, parent_id, BPF_CORE_READ(at, kn, name)) ||
	       bpf_map_update_elem(&described_cgroups, &id, &yes, BPF_ANY) != 0 ||
	       cgroup_is_described(cgroup_id_of(d->leaf));
}

/* Returns the cgroup's id, after describing the cgroup if the daemon does not know it. */
__noinline __u64 cgroup_describe(__u64 cgroup)
{
	struct describing d = {(struct cgroup *)cgroup, (struct cgroup *)cgroup};
	__u64 id = cgroup_id_of(d.leaf);
	if (id && !cgroup_is_described(id))
		bpf_loop(MAX_DESCRIBING_TURNS, describe_next_cgroup, &d, 0);
	return id;
}

/* Returns what a record has as the task's cgroup_id. A kernel thread that was put into a cgroup
 * works for that cgroup, and is accounted to it. */
SHARED_INLINE __u64 task_describe_cgroup(struct task_struct *task)
{
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	if ((task->flags & PF_KTHREAD) && !BPF_CORE_READ(cgroup, self.parent))
		return CGROUP_OF_KERNEL;
	return cgroup_describe((__u64)cgroup);
}

SEC("tp_btf/cgroup_notify_populated")
int on_cgroup_populated(__u64 *args)
{
	struct cgroup *cgroup = (void *)args[0];
	if (cgroup->root->hierarchy_id != 0)
		return 0;
	/* self.cgroup is the cgroup itself, but as a number, which a global function can take. */
	__u64 id = cgroup_describe((__u64)BPF_CORE_READ(cgroup, self.cgroup));
	cgroup_report((int)args[2] ? CGROUP_FILLED : CGROUP_EMPTIED, id, 0, 0);
	return 0;
}

SEC("tp_btf/cgroup_rmdir")
int on_cgroup_rmdir(__u64 *args)
{
	struct cgroup *cgroup = (void *)args[0];
	if (cgroup->root->hierarchy_id == 0)
		cgroup_report(CGROUP_REMOVED, cgroup_id_of(cgroup), 0, 0);
	return 0;
}
