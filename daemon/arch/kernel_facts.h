/* What the daemon needs to know of Linux on this processor. Each processor's folder has these
 * functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Maps a system call that only older architectures have, such as poll(), to one that all of them
 * have and that waits for the same kind of thing, such as ppoll(). Any other number is returned
 * unchanged. */
int arch_common_system_call(int number);

/* Returns whether `code`, a copy of the kernel's machine code at `address`, has a direct call to
 * the function at `callee`. */
bool arch_code_has_call(const uint8_t *code, size_t size, uint64_t address, uint64_t callee);
