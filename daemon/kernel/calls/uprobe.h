/* Opens uprobes, the kernel's breakpoints at an offset in a file, as perf events. Each is a
 * descriptor, so it is removed when the daemon exits, even by a crash. Return probes are not used:
 * they replace return addresses, which aborts a program that throws exceptions or moves its stacks.
 *
 * Any thread may call these functions. They block, and so does closing the descriptors that they
 * return. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct uprobe_place {
	int fd;
	uint64_t offset;
	uint64_t semaphore; /* The file offset of a static probe's semaphore, or 0. */
};

/* Puts a breakpoint into the memory of the thread's process. It stays for as long as that
 * particular thread lives, even across exec. A child inherits the breakpoint but not the event, and
 * the kernel removes it at the child's first hit. Returns the descriptor. */
int uprobe_open(const struct uprobe_place *place, pid_t tid);

/* Opens a guard: a probe that is active in no process. It protects a process from a debugger that
 * has read our breakpoint and may write it back after the real probe is gone.
 *
 * While the guard is open, and when it is closed, the kernel treats any breakpoint at that place as
 * a leftover of ours and restores the instruction, in each process that has had a probe. Open the
 * guard only while a real probe is in place, because that is when the kernel learns the original
 * instruction. Returns the descriptor. */
int uprobe_open_guard(const struct uprobe_place *place);
