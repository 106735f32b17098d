/* What the daemon asks of a runtime: an interpreter, a virtual machine, or a way to name generated
 * code. A runtime is a row of functions, of which it fills in those that it needs.
 *
 * They are called in this order. profd-elf recognises the runtime's file, and check_facts() takes
 * what it has found. When a process maps that file, the inspector may read the live process, and
 * then describe() tells the BPF walker where to look. The walker sends a record for each piece of
 * code that it meets, which decode() takes, and each of its frames is turned into named ones by
 * expand().
 *
 * All that comes from a file or a process is hostile. The functions run on the event loop's thread,
 * and must not block, unless their comment says otherwise. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cursor.h"
#include "bpf/shared/call_records.h"
#include "bpf/shared/records.h"
#include "runtime/language.h"
#include "runtime/walker_object.h"

struct file_finder;
struct process;
struct space;
struct user_frame;
struct user_stack;

/* One build of a runtime: the program or library that holds it. It never changes once it is made,
 * and is shared by reference (track/runtime_file.h). */
struct runtime_file {
	const struct runtime *runtime;
	char note[160];  /* Why its frames cannot be read, for the user; or "". */
	uint64_t anchor; /* The file offset of some of its machine code. */
	uint64_t own[];  /* The runtime's struct of `file_size` bytes. */
};

/* One runtime in one process. */
struct runtime_process {
	struct runtime_process *next; /* In the same process. */
	const struct runtime *runtime;
	struct runtime_file *file; /* NULL for a runtime that has no files. */
	/* The mapping that holds the file's anchor, and the anchor's address. */
	uint64_t text_start, text_end, anchor;
	bool is_on_server; /* Reading the file's pages may wait for NFS or FUSE. */
	bool is_described; /* BPF has been told of it. */
	void *own;         /* The runtime's, or NULL. */
};

/* A function that a runtime has named. Its texts are UTF-8, but for bytes of a path that are not.
 */
struct runtime_function {
	const struct language
		*language; /* NULL if all that is known is that it is generated code. */
	const char *name, *file;
	uint32_t first_line;
};

/* A piece of code that the walker has described. It is the first member of the runtime's own
 * struct, which comes from g_rc_box_new(). */
struct runtime_code {
	const struct runtime *runtime;
	uint64_t id;
	size_t bytes;    /* The memory that it takes. */
	bool is_claimed; /* A waiting sample has counted that. */
};

/* A process, as a worker thread has it open. */
struct inspected {
	pid_t pid, tid;
	int proc_fd, root_fd;
	int64_t start_wall_ns;
	int first_scarce_fd; /* A descriptor with a number from this on should not be kept. */
	const struct file_finder *finder;
};

/* A runtime's part in an inspection of a process (track/inspection.h). */
struct runtime_inspector {
	/* Returns a job for the functions below, or NULL if there is nothing to do. `shared` is
	 * what open() has returned. */
	void *(*begin)(void *shared, struct process *p, const struct space *space);
	/* Optional. Whether a mapped file is not code but the runtime's data. take_file() then
	 * takes over its descriptor. Both run on the worker thread. */
	bool (*wants_file)(const char *path);
	void (*take_file)(void *job, int fd, const struct inspected *process);
	/* Runs on the worker thread, may block, and touches only the job. */
	void (*run)(void *job, const struct inspected *process);
	/* Applies the job and frees it. After trouble, what it has read may be incomplete. */
	void (*finish)(void *job, struct process *p, uint64_t started_ns, bool had_trouble);
};

/* How `profctl calls` counts the functions of an interpreter that has a static probe at the start
 * of each. The probe's first two arguments are the function's file and its name. */
struct runtime_entry_probe {
	const char *provider, *name;
	const char *if_absent; /* Why a file has no such probe. */
	const char *naming;    /* A sentence on how the probe names functions. */
	/* Returns why the file's calls cannot be counted, or NULL. */
	const char *(*find_obstacle)(const struct runtime_file *file);
	/* Fills in the offsets for the probe at that offset in the file. */
	void (*describe)(const struct runtime_file *file, uint64_t offset, struct entry_probe *ret);
};

struct runtime {
	const struct language *language;

	/* Its files. Smaller ones are not examined, so that most libraries start no helper. */
	size_t min_file_bytes, facts_size, file_size;
	/* Fills in `file` from what the examiner has found. It runs on a worker thread. */
	void (*check_facts)(const void *facts, struct runtime_file *file);

	/* Optional: state for all processes, within a budget. */
	void *(*open)(size_t budget_bytes);
	void (*close)(void *shared);
	const struct runtime_inspector *inspector; /* Optional. */
	void (*free_process)(void *own);           /* For runtime_process.own. */

	/* Its BPF walker. */
	const struct walker_object *walker;
	enum walker_style style;
	/* Fills in runtime_entry.description. Returns false if that takes an inspection first. */
	bool (*describe)(const struct runtime_process *process, void *description);
	/* Takes a whole struct runtime_code_record. Returns NULL if it is damaged. The caller fills
	 * in the result's `runtime` and `id`. */
	struct runtime_code *(*decode)(struct cursor *record);
	void (*clear_code)(void *code);
	/* Writes the frames that a place in the code stands for, innermost first, and returns their
	 * number. That is more than 1 where functions are inlined, and at most `room`, which is not
	 * 0. The frames borrow from the code. */
	uint32_t (*expand)(const struct runtime_code *code, int32_t place,
			   struct user_frame *frames, uint32_t room);

	/* For WALKER_BESIDE: whether that offset in the file is in the evaluator. */
	bool (*is_evaluator)(const struct runtime_file *file, uint64_t offset);
	/* Optional, for WALKER_BESIDE: runs the walker's code for a thread that is waiting. This is
	 * called on a worker thread, through runtime/common/host_walker.h. */
	struct runtime_ref (*walk_waiting)(const struct runtime_entry *process, uint64_t salt,
					   const struct waiting_stack *thread);
	/* Optional: whether the futex at that address is the lock that lets one thread run at a
	 * time. */
	bool (*is_global_lock)(const struct runtime_process *process, uint64_t address);
	const struct runtime_entry_probe *entry_probe; /* Optional. */

	/* The rest is for a runtime that names generated code by its address. */
	/* Names the frame if it can. Returns false if an inspection could tell more. */
	bool (*name_frame)(struct process *p, struct user_frame *frame, uint64_t time_ns);
	/* Whether name_frame() wants to see all of the process's waiting samples now, so that one
	 * inspection can serve them. */
	bool (*wants_survey)(struct process *p);
	/* Sees each recorded stack. May set a sentence for the user on names, and one on stacks. */
	void (*advise)(struct process *p, const struct user_stack *stack,
		       const char *ret[static 2]);
	uint64_t (*count_names_missed)(const void *shared);
};

/* In the order of runtime_list.h, which gives each its number. Ends with NULL. */
extern const struct runtime *const runtimes[MAX_RUNTIMES + 1];

static inline unsigned runtime_number(const struct runtime *runtime)
{
	unsigned number = 0;
	while (runtimes[number] != runtime)
		number++;
	return number;
}

/* NULL if there is no runtime of that number. */
static inline const struct runtime *runtime_by_number(uint64_t number)
{
	return number < MAX_RUNTIMES ? runtimes[number] : NULL;
}
