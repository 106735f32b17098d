/* Some kernels can deadlock when BPF reads a process's memory from an interrupt: their
 * copy_from_user_nofault() takes a lock that the interrupted code may hold. Trying it would hang
 * the host, so a kernel must show that it has the fix, Linux's commit d319f344561d. */
#pragma once

#include <stdbool.h>

/* Whether every kernel with this `uname -r` and `uname -v` has the fix. Others may have it too. */
bool freeze_fixed_in_release(const char *release, const char *version);
/* 1 if the running kernel's machine code has the fix, 0 if not, or why that cannot be seen. */
int freeze_fixed_in_code(void);
