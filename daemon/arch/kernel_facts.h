/* What the daemon needs to know of Linux on this processor. Each processor's folder has these
 * functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Older processors have system calls that newer ones lack, such as poll() beside ppoll(). This
 * gives the one that every processor has, which waits for the same kind of thing. Any other number
 * is returned as it is. */
int arch_common_system_call(int number);

/* Whether the kernel's machine code that lies at `address` calls the function at `callee`. */
bool arch_code_has_call(const uint8_t *code, size_t size, uint64_t address, uint64_t callee);
