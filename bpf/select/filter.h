/* Finds the targets that want a sample of the running task. This runs for every task on the host,
 * so it is kept cheap: a task that no target wants costs one hash lookup, and one more per cgroup
 * level if there are cgroup targets. */
#pragma once

#include "bpf/maps.h"

#define MAX_CGROUP_DEPTH 32

SHARED_INLINE void filter_add_matches(struct target_set *set, enum selector_type type, __u64 value)
{
	struct selector_key key = {.type = type, .value = value};
	const struct target_set *matches = bpf_map_lookup_elem(&selectors, &key);
	if (matches)
		target_set_add(set, matches);
}

/* Returns the entry of the task's process in `members`, or NULL. The start time is compared because
 * the entry may belong to an earlier process with the same pid. */
SHARED_INLINE struct member *filter_member(struct task_struct *task)
{
	__u32 tgid = task->tgid;
	struct member *member = bpf_map_lookup_elem(&members, &tgid);
	return member && member->start_ns == task->group_leader->start_time ? member : 0;
}

LOOP_CALLBACK(match_cgroup_level, __u32 level, struct scratch **s)
{
	__u64 id = bpf_get_current_ancestor_cgroup_id(level);
	if (id)
		filter_add_matches(&(*s)->targets, MATCH_CGROUP_ID, id);
	return !id;
}

/* Sets s->targets to the recording targets that select the current task. */
SHARED_INLINE void filter_targets(struct scratch *s, struct task_struct *task)
{
	s->targets = control.everything;
	if (!target_set_empty(&control.by_member)) {
		const struct member *member = filter_member(task);
		if (member)
			target_set_add(&s->targets, &member->targets);
	}
	if (!target_set_empty(&control.by_cgroup))
		bpf_loop(MAX_CGROUP_DEPTH, match_cgroup_level, &s, 0);
	target_set_keep(&s->targets, &control.recording);
}

LOOP_CALLBACK(count_next_loss, __u32 unused, struct scratch **s)
{
	__u64 id = target_set_pop(&(*s)->left);
	if (id >= MAX_TARGETS)
		return true;
	__sync_fetch_and_add(&bounded_at(control.n_lost, id), 1);
	return false;
}

/* Counts a lost sample for each target of s->record. */
SHARED_INLINE void filter_count_loss(struct scratch *s)
{
	s->left = s->record.targets;
	bpf_loop(MAX_TARGETS, count_next_loss, &s, 0);
}
