/* Looks into the running kernel's machine code, for a fix that shows nowhere else. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* 1 if the first KiB of the function `caller` calls `callee` directly, and 0 if not. -ENOENT if the
 * kernel has no such functions. It needs the privilege to load BPF, and walks all symbols. */
int kernel_code_calls(const char *caller, const char *callee);
