/* The sampling program. It runs in each CPU's timer interrupt, where it can wait for nothing. */
#include "bpf/membership.h"
#include "bpf/python_walk.h"
#include "bpf/stack_copy.h"
#include "bpf/stack_map.h"
#include "bpf/walk.h"

/* The kernel keeps the helpers that read memory and stacks for programs under this licence. */
char LICENSE[] SEC("license") = "GPL";

#define NEW_IMAGE_WAKE_NS 1000000ULL
#define NEW_CODE_WAKE_NS 50000000ULL

/* The daemon has to open a new process's files while they are still there. */
SHARED_INLINE bool is_urgent(const struct sample_record *record, struct image_entry *image)
{
	if (record->end == WALK_NO_USER || (image && record->end != WALK_UNKNOWN_CODE))
		return false;
	__u64 *next_ns = image ? &image->next_wake_ns : &next_wake_ns;
	if (record->time_ns < *next_ns)
		return false;
	*next_ns = record->time_ns + (image ? NEW_CODE_WAKE_NS : NEW_IMAGE_WAKE_NS);
	return true;
}

__noinline int send_sample(struct scratch *s)
{
	if (!s)
		return 0;
	struct sample_record *record = &s->record;
	/* Linux 6.1 takes no key from a global function's argument. */
	__u64 image = record->image;
	__u64 flags = ring_flags(is_urgent(record, bpf_map_lookup_elem(&images, &image)));
	__u64 size = sizeof(*record) + s->first_frame % (2 * UNWIND_MAX_FRAMES) * sizeof(__u64);
	if ((record->end == WALK_UNKNOWN_CODE && copy_send(s, size, flags)) ||
	    bpf_ringbuf_output(&ring, record, size, flags) == 0) {
		stack_mark_seen(&record->kernel);
		stack_mark_seen(&record->user);
	} else {
		filter_count_loss(s);
	}
	return 0;
}

/* Returns whether there is a user stack to take. */
SHARED_INLINE bool start_stacks(struct scratch *s, struct task_struct *task)
{
	s->first_frame = 0;
	s->record.kernel = s->record.user = (struct stack_ref){.place = STACK_ABSENT};
	s->record.python = (struct python_ref){.end = PYTHON_NOT_WALKED};
	s->record.mappings_ns = 0;
	s->record.end = WALK_NO_USER;
	return task_has_user_space(task) && arch_load_registers(s, task);
}

SHARED_INLINE void take_by_tables(struct scratch *s, struct bpf_perf_event_data *ctx,
				  struct task_struct *task)
{
	bool has_user_stack = start_stacks(s, task);
	if (arch_in_kernel(ctx)) {
		stack_from_kernel(s, ctx, 0);
		stack_to_own_map(s, &s->record.kernel, 0);
	}
	if (has_user_stack && !arch_can_unwind(s)) {
		s->record.end = WALK_NO_RULE;
		*scratch_frame(s, s->first_frame) = s->copy.state.pc;
		s->n_frames = 1;
		stack_inline(s, &s->record.user, 0);
	} else if (has_user_stack) {
		const struct image_entry *image = bpf_map_lookup_elem(&images, &s->record.image);
		s->image = image ? *image : (struct image_entry){};
		s->record.mappings_ns = s->image.mappings_ns;
		walk_user_stack(s);
		python_take_stack(s);
		stack_to_own_map(s, &s->record.user, 1);
	}
	send_sample(s);
}

SHARED_INLINE void take_by_frame_pointers(struct scratch *s, struct bpf_perf_event_data *ctx,
					  struct task_struct *task)
{
	bool has_user_stack = start_stacks(s, task);
	if (arch_in_kernel(ctx))
		stack_to_kernel_map(s, ctx, &s->record.kernel, 0);
	if (has_user_stack) {
		s->record.end = WALK_BY_KERNEL;
		stack_to_kernel_map(s, ctx, &s->record.user, BPF_F_USER_STACK);
		python_take_stack(s);
	}
	send_sample(s);
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scratch *s = scratch_get();
	if (!s || task->pid == 0)
		return 0;
	filter_targets(s, task);
	if (target_set_empty(&s->targets))
		return 0;

	struct sample_record *record = &s->record;
	struct task_struct *leader = task->group_leader;
	record->type = RECORD_SAMPLE;
	record->pid = task_id(leader);
	record->tid = task_id(task);
	record->time_ns = bpf_ktime_get_ns();
	record->process_start_ns = leader->start_time;
	record->image = task_image(task);
	__builtin_memcpy(record->thread_name, task->comm, COMM_SIZE);
	__builtin_memcpy(record->process_name, leader->comm, COMM_SIZE);

	record->targets = s->targets;
	target_set_remove(&record->targets, &control.frame_pointers);
	if (!target_set_empty(&record->targets))
		take_by_tables(s, ctx, task);

	record->targets = s->targets;
	target_set_keep(&record->targets, &control.frame_pointers);
	if (!target_set_empty(&record->targets))
		take_by_frame_pointers(s, ctx, task);

	/* 0 tells perf to write no sample of its own. */
	return 0;
}

/* The kernel's own look-up knows every module and BPF program, however late it was loaded, and
 * saves the daemon a copy of /proc/kallsyms. Gives "name" or "name [module]"; or "0x..." for no
 * symbol. */
SEC("syscall")
int name_kernel_address(struct kernel_name_request *request)
{
	__u64 address = request->address;
	bpf_snprintf(kernel_name, sizeof(kernel_name), "%ps", &address, sizeof(address));
	return 0;
}
