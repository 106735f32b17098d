/* Builds a sample and sends it to the daemon. Both the timer's samples and the off-CPU samples that
 * are taken at the end of a wait go through here. */
#pragma once

#include "bpf/runtime/dispatch.h"
#include "bpf/select/filter.h"
#include "bpf/stack/stack_copy.h"
#include "bpf/stack/stack_ids.h"
#include "bpf/stack/walk.h"
#include "bpf/task/cgroups.h"
#include "bpf/task/owner.h"

#define NEW_PROCESS_WAKE_NS 1000000ULL
#define NEW_CODE_WAKE_NS 50000000ULL

PRIVATE __u64 next_wake_ns;

/* Returns whether to wake the daemon for this sample. It must open the files of a new process, or
 * of newly mapped code, and read generated code, while they still exist. Wake-ups are rate-limited:
 * per process for new code, and for all new processes together. */
SHARED_INLINE bool is_urgent(const struct sample_record *record, struct mapping_list *list)
{
	if (record->end == WALK_NO_USER || (list && !walk_is_unfinished(record->end)))
		return false;
	__u64 *next_ns = list ? &list->next_wake_ns : &next_wake_ns;
	if (record->time_ns < *next_ns)
		return false;
	*next_ns = record->time_ns + (list ? NEW_CODE_WAKE_NS : NEW_PROCESS_WAKE_NS);
	return true;
}

__noinline int send_sample(struct scratch *s)
{
	if (!s)
		return 0;
	struct sample_record *record = &s->record;
	/* Copied to the stack, since Linux 6.1 refuses a map key that points into the argument of a
	 * global function. */
	__u64 exec_id = record->exec_id;
	bool is_known = record->mappings_ns && !walk_is_unfinished(record->end);
	__u64 flags = ring_flags(!is_known &&
				 is_urgent(record, bpf_map_lookup_elem(&mapping_lists, &exec_id)));
	__u64 n_frames = bounded_modulo(s->first_frame, 2 * UNWIND_MAX_FRAMES);
	__u64 size = sizeof(*record) + n_frames * sizeof(__u64);
	if ((walk_is_unfinished(record->end) && copy_send(s, size, flags)) ||
	    bpf_ringbuf_output(&ring, record, size, flags) == 0) {
		stack_mark_seen(&record->kernel);
		stack_mark_seen(&record->user);
	} else {
		filter_count_loss(s);
	}
	return 0;
}

/* Resets the record's stacks and loads the task's user registers. Returns whether there is a user
 * stack to take. */
SHARED_INLINE bool start_stacks(struct scratch *s, struct task_struct *task)
{
	s->first_frame = 0;
	s->record.kernel = s->record.user = (struct stack_ref){.place = STACK_ABSENT};
	s->record.beside = (struct runtime_ref){.end = RUNTIME_NOT_WALKED};
	s->record.is_stepped = false;
	s->record.mappings_ns = 0;
	s->record.end = WALK_NO_USER;
	if (!task_has_user_space(task) || !arch_load_registers(s, task))
		return false;
	s->leaf_sp = s->copy.state.registers[UNWIND_SP];
	return true;
}

SHARED_INLINE void start_record(struct sample_record *record, struct task_struct *task)
{
	struct task_struct *leader = task->group_leader;
	record->type = RECORD_SAMPLE;
	record->pid = task_id(leader);
	record->tid = task_id(task);
	record->time_ns = bpf_ktime_get_ns();
	record->process_start_ns = leader->start_time;
	record->exec_id = task_exec_id(task);
	record->parent_exec_id = task_parent_exec_id(task);
	record->cgroup_id = task_describe_cgroup(task);
	__builtin_memcpy(record->thread_name, task->comm, COMM_SIZE);
	__builtin_memcpy(record->process_name, leader->comm, COMM_SIZE);
	owner_describe(&record->owner, task);
}

/* Records only the leaf frame, for a stack that cannot be unwound. */
SHARED_INLINE void take_user_leaf(struct scratch *s, enum walk_end end)
{
	s->record.end = end;
	*scratch_frame(s, s->first_frame) = s->copy.state.pc;
	s->n_frames = 1;
	stack_inline(s, &s->record.user, 0);
}

/* Takes the user stack of the task that is running now. `walkers` are those for the type of the
 * calling program. */
SHARED_INLINE void take_user_by_tables(void *ctx, struct walkers *walkers, struct scratch *s)
{
	if (!arch_can_unwind(s)) {
		take_user_leaf(s, WALK_NO_RULE);
		return;
	}
	const struct mapping_list *list = bpf_map_lookup_elem(&mapping_lists, &s->record.exec_id);
	s->list = list ? *list : (struct mapping_list){};
	s->record.mappings_ns = s->list.mappings_ns;
	dispatch(ctx, walkers, s, WALKER_STEPS);
	if (!s->record.is_stepped)
		walk_user_stack(s);
	dispatch(ctx, walkers, s, WALKER_BESIDE);
	stack_to_own_map(s, &s->record.user, 1);
}
