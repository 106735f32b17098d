/* Says why a thread was blocked, from the system call that it was in and how the kernel had it
 * sleep. */
#pragma once

#include <stdint.h>

#include "bpf/records.h"

/* One of WAIT_REASON_*. A futex from gil_start up to gil_end is the interpreter's. */
const char *wait_reason(const struct wait_info *wait, uint64_t gil_start, uint64_t gil_end);
