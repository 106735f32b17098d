/* Reads a task's registers on x86-64, from inside the kernel. */
#pragma once

#include "bpf/maps.h"

#define USER32_CS 0x23
#define SYSCALL_EXECVE 59
#define SYSCALL_EXECVEAT 322
#define KERNEL_STACK_SIZE (16 << 10)

/* The ucontext_t of a signal frame: the offsets of uc_stack.ss_sp and of the saved rsp. */
#define SIGNAL_CONTEXT_ALIGNMENT 64
#define SIGNAL_CONTEXT_STACK 16
#define SIGNAL_CONTEXT_SP 160
#define SIGNAL_FRAME_MAX_SIZE (12 << 10) /* Includes AMX's tile registers. */

SHARED_INLINE bool arch_in_kernel(struct bpf_perf_event_data *ctx)
{
	return (ctx->regs.cs & 3) == 0;
}

/* Copies the user registers as they were when the task entered the kernel. */
SHARED_INLINE void arch_read_entry(struct pt_regs *regs, struct task_struct *task)
{
	bpf_probe_read_kernel(regs, sizeof(*regs), (void *)bpf_task_pt_regs(task));
}

/* Starts the unwind state from the user registers, which the kernel saved on entry, whether for
 * this interrupt or earlier. Returns false for a task that has none, such as an io_uring worker. */
SHARED_INLINE bool arch_load_registers(struct scratch *s, struct task_struct *task)
{
	const struct pt_regs *r = &s->regs;
	arch_read_entry(&s->regs, task);

	/* In a system call the saved pc is past the instruction, which may be its function's last.
	 */
	bool in_syscall = (long)r->orig_rax >= 0 && r->rcx == r->rip;
	struct unwind_state *state = &s->copy.state;
	state->pc = r->rip - in_syscall;
	state->known = UNWIND_ALL_KNOWN;
	__u64 *to = state->registers;
	to[0] = r->rax, to[1] = r->rdx, to[2] = r->rcx, to[3] = r->rbx;
	to[4] = r->rsi, to[5] = r->rdi, to[6] = r->rbp, to[7] = r->rsp;
	to[8] = r->r8, to[9] = r->r9, to[10] = r->r10, to[11] = r->r11;
	to[12] = r->r12, to[13] = r->r13, to[14] = r->r14, to[15] = r->r15;

	/* Exec clears the old program's registers a little before it sets the new one's. */
	bool in_exec = r->orig_rax == SYSCALL_EXECVE || r->orig_rax == SYSCALL_EXECVEAT;
	return r->rip != 0 && !(in_exec && r->rcx == 0 && r->rsp != task->mm->start_stack);
}

SHARED_INLINE bool arch_can_unwind(const struct scratch *s)
{
	return (s->regs.cs & 0xffff) != USER32_CS;
}

struct task_struct___arch {
	struct {
		unsigned long fsbase;
	} thread;
} RELOCATED;

/* Returns what pthread_self() would in the task. With glibc and musl, that is the thread
 * pointer. */
SHARED_INLINE __u64 arch_pthread_self(struct task_struct *task)
{
	return ((struct task_struct___arch *)task)->thread.fsbase;
}

/* Returns the top of the thread's own stack. glibc and musl put the control block of each thread
 * that they create just above its stack. */
SHARED_INLINE __u64 arch_stack_top(struct task_struct *task)
{
	return task->pid == task->tgid ? task->mm->start_stack : arch_pthread_self(task);
}

SHARED_INLINE __u64 arch_user_pc(const struct scratch *s)
{
	return s->regs.rip;
}

/* Returns the address of the probed instruction. Valid only in a uprobe's handler. */
SHARED_INLINE __u64 arch_probe_address(const struct pt_regs *regs)
{
	return regs->rip;
}

SHARED_INLINE void arch_describe_call(const struct pt_regs *regs, struct wait_info *wait)
{
	/* A 32-bit program's system calls have different numbers. */
	bool is_foreign = (regs->cs & 0xffff) == USER32_CS && (long)regs->orig_rax >= 0;
	wait->system_call = is_foreign ? __INT_MAX__ : (__s32)regs->orig_rax;
	wait->arguments[0] = regs->rdi;
	wait->arguments[1] = regs->rsi;
	wait->arguments[2] = regs->rdx;
}

SHARED_INLINE bool arch_same_place(const struct pt_regs *a, const struct pt_regs *b)
{
	return a->rip == b->rip && a->rsp == b->rsp;
}

/* Returns whether a tracepoint, whose arguments are at `args`, was hit by the task itself and not
 * by an interrupt. An interrupt of kernel code runs on a separate stack, and an interrupt of user
 * code leaves no system call number in the saved registers. */
SHARED_INLINE bool arch_is_own_work(struct task_struct *task, const void *args)
{
	const struct pt_regs *entry = (void *)bpf_task_pt_regs(task);
	/* The verifier of Linux 6.1 allows subtracting one pointer from another, but not
	 * subtracting a number that may be large from a pointer. */
	__u64 depth = (__u64)entry - (__u64)args;
	return depth < KERNEL_STACK_SIZE &&
	       ((long)entry->orig_rax >= 0 || (task->flags & PF_KTHREAD));
}
