/* The sampling program. on_sample() runs in each CPU's timer interrupt, where it cannot wait for
 * anything. It finds the targets that want the running task, takes its stacks and sends them to the
 * daemon through the ring. The headers below add the program's hooks and iterators. */
#include "bpf/sample.h"
#include "bpf/select/deaths.h"
#include "bpf/select/isolated_cpus.h"
#include "bpf/select/membership.h"
#include "bpf/select/programs.h"
#include "bpf/select/thinning.h"
#include "bpf/stack/mapping_hook.h"
#include "bpf/task/mapped_inode.h"
#include "bpf/wait/wait_hooks.h"
#include "bpf/wait/wait_scan.h"

/* The helpers that read memory and stacks are available only to GPL-compatible programs. */
char LICENSE[] SEC("license") = "GPL";

SHARED_INLINE void take_by_tables(struct scratch *s, struct bpf_perf_event_data *ctx,
				  struct task_struct *task)
{
	bool has_user_stack = start_stacks(s, task);
	if (arch_in_kernel(ctx)) {
		stack_from_kernel(s, ctx, 0);
		stack_to_own_map(s, &s->record.kernel, 0);
	}
	if (has_user_stack)
		take_user_by_tables(ctx, &tick_walkers, s);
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
		dispatch(ctx, &tick_walkers, s, WALKER_BESIDE);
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
	if (target_set_empty(&s->targets) || !thin_targets(s))
		return 0;

	struct sample_record *record = &s->record;
	start_record(record, task);
	record->wait.off_ns = 0;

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

PRIVATE char kernel_name[KERNEL_NAME_SIZE];

/* Writes the symbol at a kernel address to kernel_name, as "name" or "name [module]", or as "0x..."
 * if there is no symbol. The kernel's own lookup knows every module and BPF program, however late
 * it was loaded, and saves the daemon from keeping a copy of /proc/kallsyms. */
SEC("syscall")
int name_kernel_address(struct kernel_name_request *request)
{
	__u64 address = request->address;
	bpf_snprintf(kernel_name, sizeof(kernel_name), "%ps", &address, sizeof(address));
	return 0;
}
