/* Detects kernels that can deadlock when BPF reads a process's memory from an interrupt. Their
 * copy_from_user_nofault() takes a lock that the interrupted code may hold. Testing for the bug
 * would hang the host, so a kernel must show by its version or its machine code that it has the
 * fix, Linux commit d319f344561d. */
#pragma once

#include <stdbool.h>

/* Whether every kernel with this `uname -r` and `uname -v` has the fix. Others may have it too. */
bool freeze_fixed_in_release(const char *release, const char *version);
/* Returns 1 if the running kernel's machine code has the fix, 0 if it does not, or a negative errno
 * if the code cannot be checked. */
int freeze_fixed_in_code(void);
