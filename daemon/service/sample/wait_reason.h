/* Says why a thread was blocked, from the system call that it was in and how the kernel had it
 * sleep. */
#pragma once

#include <stdint.h>

#include "bpf/shared/records.h"
#include "service/slot/kernel_names.h"

/* One of WAIT_REASON_*. `is_global_lock` says whether the call's first argument is the address of
 * an interpreter's global lock. */
const char *wait_reason(const struct wait_info *wait, bool is_global_lock);

/* After a stop, a freeze or a debugger's visit, a thread goes on waiting in restart_syscall(). This
 * puts back the call that it had made, which the kernel's stack tells. */
void wait_reason_undo_restart(struct wait_info *wait, const uint64_t *kernel_frames,
			      uint32_t n_frames, struct kernel_names *names);
