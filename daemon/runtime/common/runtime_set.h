/* The daemon's single interface to all runtimes. It finds runtimes in sampled processes, describes
 * those processes to BPF, keeps what the walkers send, and adds the runtimes' frames to the
 * samples' stacks. */
#pragma once

#include "kernel/program.h"
#include "runtime/common/code_catalog.h"
#include "track/user_stack.h"

#define MAX_POOLS 256

struct runtime_set {
	struct program *program;
	struct code_catalog *catalog;
	void *shared[MAX_RUNTIMES];      /* What each runtime's open() has returned. */
	size_t share_bytes;              /* The budget of each of those. */
	bool has_style[N_WALKER_STYLES]; /* Any runtime has a walker of that style. */
	bool is_wanted[MAX_RUNTIMES];    /* A sampled process runs it, so the owner should load its
					    walker. */
	bool is_refused[MAX_RUNTIMES];   /* The owner sets this while the kernel refuses that. */
	bool is_loaded[MAX_RUNTIMES];    /* The owner sets this when that is done. */
	/* Increases with each inspection. An inspection may have opened a runtime's file or read
	 * what describe() needs, so processes are searched for runtimes again after it. */
	uint64_t generation;
	uint64_t n_refused; /* Processes that BPF had no room for. */
	bool is_full;       /* BPF's map is full. The code that withdraws processes clears this. */
	/* The entries that BPF has for the children of a process. A new one replaces the oldest. */
	struct pool {
		struct runtime_key key; /* Its exec_id is 0 if the entry is unused. */
		uint64_t found_ns;      /* When its last child was described. */
	} pools[MAX_POOLS];
	unsigned n_pools_added;
};

/* `catalog_bytes` is the budget for what the walkers send, and `names_bytes` for names that are
 * read from files. */
void runtime_set_init(struct runtime_set *s, struct program *program, size_t catalog_bytes,
		      size_t names_bytes);
/* To be called only after every process has been freed. */
void runtime_set_clear(struct runtime_set *s);

/* Loads the walker of the runtime with that number, unless it is loaded. This blocks, and any
 * thread may call it. */
int runtime_set_load(struct program *program, unsigned number);
/* Loads every runtime's walker now. Otherwise each is loaded when its first process is sampled,
 * which leaves that process's frames unread for some tens of milliseconds longer. */
int runtime_set_load_all(struct program *program);

/* Looks for runtimes in a sampled process and describes them to BPF, unless `generation` is
 * unchanged since the last call for this process. Returns whether a runtime needs the process to be
 * inspected. */
bool runtime_set_discover(struct runtime_set *s, struct process *process);
/* Makes BPF forget the process's runtimes, until it is sampled again. */
void runtime_set_withdraw(struct runtime_set *s, struct process *process);
/* Makes BPF forget the pools of workers that have had no new one since that time. */
void runtime_set_expire_pools(struct runtime_set *s, uint64_t before_ns);
/* Returns the entry that BPF has for this runtime in this process. Requires
 * process->is_described, or runtime_set_can_step(). */
struct runtime_entry runtime_set_entry(const struct runtime_process *process);

/* These return whether the process has a runtime whose step runs on copied stacks, and whether
 * enough is known of the process to run it now. */
bool runtime_set_has_step(const struct process *process);
bool runtime_set_can_step(const struct process *process);
/* Sets runtime_process.is_awaited. Returns whether it has changed, and so have the mappings that
 * BPF should have. */
bool runtime_set_update_awaited(const struct runtime_set *s, struct process *process,
				uint64_t time_ns);

/* Returns whether all code in the stack is ready to be expanded. If it is not, the process's next
 * inspection reads what is missing. */
bool runtime_set_prepare(struct runtime_set *s, struct process *process,
			 const struct user_stack *stack);
/* Does the same for a stack that has not been resolved yet. */
void runtime_set_prepare_raw(struct runtime_set *s, struct process *process,
			     const struct raw_stack *raw);

/* What runtime_set_complete() reports for one style of walker. */
struct runtime_outcome {
	const struct language *unread; /* Set if a frame of this language could not be read. */
	const char *note;              /* Tells the user why the frames cannot be read; or NULL. */
};

/* Names the frames of the code that a runtime beside the native stack has compiled for itself. */
void runtime_set_claim_compiled(const struct process *process, struct user_stack *stack);
/* Adds the runtimes' frames to a sample's resolved native stack. */
void runtime_set_complete(const struct runtime_set *s, const struct process *process,
			  const struct raw_stack *raw, const struct runtime_sample *beside,
			  struct user_stack *stack,
			  struct runtime_outcome ret[static N_WALKER_STYLES]);

/* Each of these calls the function of the same name in every struct runtime that has one. */
void runtime_set_advise(struct process *process, const struct user_stack *stack,
			const char *ret[static 2]);
bool runtime_set_wants_survey(struct process *process);
bool runtime_set_is_global_lock(const struct process *process, uint64_t address);
enum futex_use runtime_set_judge_futex(const struct process *process,
				       const struct user_stack *stack);
struct thread_naming runtime_set_name_thread(const struct process *process, pid_t tid,
					     const char *kernel_name, uint64_t time_ns);
uint64_t runtime_set_count_names_missed(const struct runtime_set *s);
