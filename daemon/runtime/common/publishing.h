/* The resolver's part in reading Python: tells BPF which processes run an interpreter, keeps what
 * BPF sends about their code, and completes their stacks. */
#pragma once

#include "kernel/program.h"
#include "runtime/common/code_catalog.h"
#include "track/user_stack.h"

struct python {
	struct program *program;
	struct python_catalog *catalog;
	/* Counts the times that files were opened, and so may have turned out to be interpreters.
	 */
	uint64_t generation;
	uint64_t n_refused; /* Interpreters that BPF had no room for. */
	bool is_full;       /* Until some processes are forgotten. Whoever does that clears it. */
};

void python_init(struct python *py, struct program *program, size_t budget_bytes);
void python_clear(struct python *py);

/* Looks for an interpreter in the process, unless nothing was opened since the last time. */
void python_discover(struct python *py, struct process *process);
/* Returns whether BPF has been told of an interpreter in the process, and if so, what. */
bool python_describe(const struct process *process, struct python_process *ret);
/* For one that has: whether reading the interpreter's own data may wait for a server. */
bool python_may_stall(const struct process *process);
/* It is looked at again if it is sampled again. */
void python_forget(struct python *py, struct process *process);

struct python_outcome {
	bool has_unread;
	const char *note; /* For the user, or NULL. */
};

/* Adds the sample's Python frames to its resolved native stack. */
struct python_outcome python_complete(const struct process *process,
				      const struct python_sample *sample, struct user_stack *stack);

/* To be called when the ring has been emptied of all that was sent before now_ns. */
void python_tidy(struct python *py, uint64_t now_ns);
