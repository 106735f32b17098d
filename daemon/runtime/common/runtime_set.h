/* The daemon's dealings with all runtimes together: finds them in sampled processes, tells BPF of
 * those, keeps what their walkers send, and completes the samples' stacks. */
#pragma once

#include "kernel/program.h"
#include "runtime/common/code_catalog.h"
#include "track/user_stack.h"

struct runtime_set {
	struct program *program;
	struct code_catalog *catalog;
	void *shared[MAX_RUNTIMES];    /* What each runtime's open() has returned. */
	bool is_refused[MAX_RUNTIMES]; /* The kernel would not load its walker. */
	/* Counts the inspections. Each may have opened a runtime's file, or read what describe()
	 * needs. */
	uint64_t generation;
	uint64_t n_refused; /* Processes that BPF had no room for. */
	bool is_full;       /* Until some processes are withdrawn. Whoever does that clears it. */
};

/* The first budget is for what the walkers send, the second for names that are read from files. */
void runtime_set_init(struct runtime_set *s, struct program *program, size_t catalog_bytes,
		      size_t names_bytes);
/* Every process has been freed. */
void runtime_set_clear(struct runtime_set *s);

/* Loads every runtime's walker now. Otherwise each is loaded when its first process is sampled,
 * whose frames are unread for some tens of milliseconds longer. */
int runtime_set_load_all(struct program *program);

/* Looks for runtimes in a sampled process and tells BPF of them, unless nothing was inspected since
 * the last time. Returns whether one of them asks for an inspection. */
bool runtime_set_discover(struct runtime_set *s, struct process *process);
/* Has BPF forget the process, until it is sampled again. */
void runtime_set_withdraw(struct runtime_set *s, struct process *process);
/* What BPF has been told of that runtime in a process, for one that it has been told of. */
struct runtime_entry runtime_set_entry(const struct runtime_process *process);

/* For each style of walker. */
struct runtime_outcome {
	const struct language *unread; /* Set if a frame of this language could not be read. */
	const char *note;              /* For the user, or NULL. */
};

/* Adds the runtimes' frames to a sample's resolved native stack. */
void runtime_set_complete(const struct runtime_set *s, const struct process *process,
			  const struct raw_stack *raw, const struct runtime_sample *beside,
			  struct user_stack *stack,
			  struct runtime_outcome ret[static N_WALKER_STYLES]);

/* These ask each runtime that has the function of that name in its row. */
void runtime_set_advise(struct process *process, const struct user_stack *stack,
			const char *ret[static 2]);
bool runtime_set_wants_survey(struct process *process);
bool runtime_set_is_global_lock(const struct process *process, uint64_t address);
uint64_t runtime_set_count_names_missed(const struct runtime_set *s);
