/* Inspects the running kernel's machine code, to detect a bug fix that is visible in no other
 * way. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns 1 if the first KiB of the function `caller` calls `callee` directly, 0 if it does not,
 * and -ENOENT if the kernel lacks either function. Needs the privilege to load BPF, and iterates
 * over all kernel symbols. */
int kernel_code_calls(const char *caller, const char *callee);
