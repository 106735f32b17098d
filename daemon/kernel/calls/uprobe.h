/* The kernel's breakpoints at a place in a file, as perf events. Each is a descriptor, so it goes
 * when the daemon does, however that ends. There are no return probes: they replace return
 * addresses, which aborts a program that throws or moves its stacks.
 *
 * Any thread may call these. They block, and so does closing what they return. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct uprobe_place {
	int fd;
	uint64_t offset;
	uint64_t semaphore; /* An offset in the file too, or 0. */
};

/* Puts a breakpoint into the memory of that thread's process, for as long as that very thread
 * lives, across exec too. A child inherits the breakpoint but not the event, and the kernel takes
 * it out at the child's first hit. Returns the descriptor. */
int uprobe_open(const struct uprobe_place *place, pid_t tid);

/* A guard is a probe in no process. While it is open, and when it is closed, the kernel takes any
 * breakpoint at that place for a leftover of ours and restores the instruction, in each process
 * that has had a probe. Open it only while a real probe is there: that is when the kernel learns
 * the instruction. Returns the descriptor. */
int uprobe_open_guard(const struct uprobe_place *place);
