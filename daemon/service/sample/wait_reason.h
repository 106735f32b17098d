/* Classifies an off-CPU wait (sleep, lock, poll, disk and so on) by the system call that the thread
 * was in and the way the kernel put it to sleep. */
#pragma once

#include <stdint.h>

#include "bpf/shared/records.h"
#include "runtime/runtime.h"
#include "service/slot/kernel_names.h"

/* Returns one of WAIT_REASON_*. `is_global_lock` says whether the system call's first argument is
 * the address of an interpreter's global lock. */
const char *wait_reason(const struct wait_info *wait, bool is_global_lock);

/* Returns the reason for a wait that looks like one for a lock. */
const char *wait_reason_of_futex(enum futex_use use);

/* A thread that was stopped, frozen or attached to by a debugger resumes its wait in
 * restart_syscall(). This restores wait->system_call to the original call, which it infers from the
 * kernel stack. */
void wait_reason_undo_restart(struct wait_info *wait, const uint64_t *kernel_frames,
			      uint32_t n_frames, struct kernel_names *names);
