/* Says why a thread was blocked, from the system call that it was in and how the kernel had it
 * sleep. */
#pragma once

#include <stdint.h>

#include "bpf/shared/records.h"
#include "service/slot/kernel_names.h"

/* One of WAIT_REASON_*. A futex from gil_start up to gil_end is the interpreter's. */
const char *wait_reason(const struct wait_info *wait, uint64_t gil_start, uint64_t gil_end);

/* After a stop, a freeze or a debugger's visit, a thread goes on waiting in restart_syscall(). This
 * puts back the call that it had made, which the kernel's stack tells. */
void wait_reason_undo_restart(struct wait_info *wait, const uint64_t *kernel_frames,
			      uint32_t n_frames, struct kernel_names *names);
