/* The interface between the daemon and a runtime: an interpreter, a virtual machine, or a way to
 * name generated code. Each runtime defines a struct runtime and fills in the functions that it
 * needs.
 *
 * The functions are called in this order. profd-elf recognizes the runtime's file (examiner.h), and
 * check_facts() takes what it has found. When a process maps that file, the inspector may read the
 * live process, and then describe() tells the BPF walker where to look. The walker sends a record
 * for each piece of code that it meets, which decode() parses. Finally expand() turns each of the
 * walker's frames into named frames.
 *
 * Everything that comes from a file or a process must be treated as hostile. The functions run on
 * the event loop's thread and must not block, unless their comment says otherwise. */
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

struct code_catalog;
struct elf_options;
struct file_finder;
struct process;
struct scratch;
struct space;
struct user_frame;
struct user_stack;

/* One build of a runtime: the program or library that holds it. It never changes once it is made,
 * and is shared by reference (track/runtime_file.h). */
struct runtime_file {
	const struct runtime *runtime;
	char note[160]; /* Why its frames cannot be read, for the user; or "". */
	/* The file offset of a chosen point in the runtime's machine code. The mapping that holds
	 * it shows where the runtime is loaded in a process. */
	uint64_t anchor;
	/* For WALKER_STEPS: the file offsets between which the step unwinds the file's own code,
	 * such as builtins. Both are 0 if it unwinds only generated code. */
	uint64_t stepped_start, stepped_end;
	/* For WALKER_BESIDE: the size of the evaluator, if that is one piece from the anchor on. */
	uint64_t evaluator_bytes;
	uint64_t own[]; /* The runtime's struct of `file_size` bytes. */
};

static inline bool runtime_file_steps_at(const struct runtime_file *file, uint64_t offset)
{
	return offset >= file->stepped_start && offset < file->stepped_end;
}

/* One runtime in one process. */
struct runtime_process {
	struct runtime_process *next; /* The next runtime in the same process. */
	const struct runtime *runtime;
	struct runtime_file *file; /* NULL for a runtime that has no files. */
	/* The mapping that holds the file's anchor, and the anchor's address. */
	uint64_t text_start, text_end, anchor;
	bool is_on_server; /* Reading the file's pages may wait for NFS or FUSE. */
	bool is_described; /* The process has been described to BPF's walker. */
	/* For WALKER_STEPS: BPF cannot step yet, so it is not told of the runtime's code, and sends
	 * copies of the stacks that have any. */
	bool is_awaited;
	uint64_t found_ns; /* When the daemon first knew that the process runs it. */
	/* Why this process's frames cannot be read, if only an inspection could tell; or "". */
	char note[160];
	void *own; /* The runtime's private state, or NULL. */
};

/* A function that a runtime has named. Its strings are UTF-8, except that a path may contain other
 * bytes. */
struct runtime_function {
	const struct language *language; /* NULL for generated code of an unknown language. */
	const char *name, *file;
	uint32_t first_line;
	const char *detail; /* Tells it from others of its name, as a signature does; or NULL. */
};

/* A piece of code that the walker has described. It is the first member of the runtime's own
 * struct, which comes from g_rc_box_new(). */
struct runtime_code {
	const struct runtime *runtime;
	uint64_t id;
	size_t bytes;    /* The memory that it takes. */
	bool is_claimed; /* A sample in the backlog has already been charged for `bytes`. */
};

/* A process that a worker thread has opened for an inspection. */
struct inspected {
	pid_t pid, tid;
	int proc_fd, root_fd;
	int64_t start_wall_ns;
	int first_scarce_fd; /* Descriptors with this number or a higher one should not be kept. */
	const struct file_finder *finder;
};

/* A runtime's part in an inspection of a process (track/inspection.h). */
struct runtime_inspector {
	/* Returns a job for the functions below, or NULL if there is nothing to do. `shared` is
	 * what open() has returned. */
	void *(*begin)(void *shared, struct process *p, const struct space *space);
	/* Runs on the worker thread, may block, and touches only the job. */
	void (*run)(void *job, const struct inspected *process);
	/* Applies the job's results and frees it. If `had_trouble`, the results may be
	 * incomplete. */
	void (*finish)(void *job, struct process *p, uint64_t started_ns, bool had_trouble);
	/* Optional: follows run() on the worker thread, for slow work that needs no process. */
	void (*digest)(void *job, const struct elf_options *options);
};

/* How `profctl calls` counts the functions of an interpreter that has a static probe at the start
 * of each. The probe's first two arguments are the function's file and its name. */
struct runtime_entry_probe {
	const char *provider, *name;
	const char *if_absent; /* Explains to the user why a file may lack the probe. */
	const char *naming;    /* A sentence on how the probe names functions. */
	/* Returns why the file's calls cannot be counted, or NULL. */
	const char *(*find_obstacle)(const struct runtime_file *file);
	/* Fills in the offsets for the probe at that offset in the file. */
	void (*describe)(const struct runtime_file *file, uint64_t offset, struct entry_probe *ret);
};

/* What a runtime's thread waits on a futex for. */
enum futex_use {
	FUTEX_TO_LOCK, /* A lock or a condition, or it is not known. */
	FUTEX_TO_SLEEP,
	FUTEX_TO_JOIN, /* For another thread to end. */
	FUTEX_FOR_GLOBAL_LOCK,
};

/* What a runtime knows of a thread's name. */
struct thread_naming {
	/* The whole name as UTF-8, or NULL. It is valid until an inspection next finishes. */
	const char *name;
	bool is_due;      /* An inspection should read the names again. */
	bool should_wait; /* That may yield this name, so the sample should wait for it. */
};

struct runtime {
	const struct language *language;

	/* The smallest file that can hold the runtime, and the sizes of its examiner's facts and of
	 * runtime_file.own. Smaller files are not examined, so most libraries start no helper. */
	size_t min_file_bytes, facts_size, file_size;
	/* Fills in `file` from what the examiner has found. It runs on a worker thread. */
	void (*check_facts)(const void *facts, struct runtime_file *file);

	/* Optional: create and free the state that all processes share, within a memory budget. */
	void *(*open)(size_t budget_bytes);
	void (*close)(void *shared);
	/* Optional, for one runtime. That one is opened with the budgets of all, and gives up each
	 * other's when a sampled process first runs that. */
	void (*give_up)(void *shared, size_t bytes);
	const struct runtime_inspector *inspector; /* Optional. */
	void (*free_process)(void *own);           /* Frees runtime_process.own. */

	/* The runtime's BPF walker, and how it finds frames. */
	const struct walker_object *walker;
	enum walker_style style;
	/* Fills in runtime_entry.description. Returns false if the process must be inspected
	 * first. */
	bool (*describe)(const struct runtime_process *process, void *description);
	/* Parses a struct runtime_code_record and what follows it. Returns NULL if the record is
	 * damaged. The caller fills in the result's `runtime` and `id`. Code that the record refers
	 * to is taken from the catalog, with code_catalog_hold(). */
	struct runtime_code *(*decode)(struct cursor *record, const struct code_catalog *catalog);
	void (*clear_code)(void *code);
	/* Writes the frames that a place in the code stands for, innermost first, and returns their
	 * number. That is more than 1 where functions are inlined, and at most `room`, which is not
	 * 0. The frames borrow from the code. A frame with no function is shown and counted as
	 * unread. */
	uint32_t (*expand)(const struct runtime_code *code, int32_t place,
			   struct user_frame *frames, uint32_t room);

	/* For WALKER_STEPS: stepper_step(), compiled with runtime/common/host_stepper.h. Returns an
	 * enum unwind_result. This is called on a worker thread, and also with registers that are
	 * only a guess, whose frames are then dropped. */
	int (*step)(struct scratch *s);
	/* Optional: the functions that stepper_add_label() stands for. */
	const struct runtime_function *labels;
	uint32_t n_labels;

	/* Optional, for WALKER_STEPS: returns whether the code is ready for expand(). If it is not,
	 * the sample waits while the inspector reads what is missing. So that frames usually cost
	 * nothing, this is called only while has_unready_code() holds. */
	bool (*prepare_code)(void *shared, struct runtime_process *process,
			     const struct runtime_code *code);
	bool (*has_unready_code)(void);

	/* For WALKER_BESIDE, unless `evaluator_bytes` says it: whether that offset in the file is
	 * in the evaluator. */
	bool (*is_evaluator)(const struct runtime_file *file, uint64_t offset);
	/* For WALKER_BESIDE: whether frames are linked some time before the evaluator is called for
	 * them, and unlinked after it has returned. The two stacks are then matched from the root.
	 */
	bool is_linked_early;
	bool nests_evaluator; /* It may call that again for the same group, to catch exceptions. */
	/* Optional, for WALKER_BESIDE: what stands for the code that the runtime's JIT compiler has
	 * made, with LANGUAGE_STUB_FILE as its file. Such code keeps no line for the innermost
	 * frame. */
	const struct runtime_function *compiled_code;
	bool compiled_is_evaluator; /* That code runs in the place of the evaluator. */
	/* Optional, for WALKER_BESIDE: whether the library at that path starts coroutines. Their
	 * frames end there, though the native stack goes on into the code that started them. */
	bool (*starts_coroutines)(const char *path);
	/* Optional, for WALKER_BESIDE: runs the walker's code for a thread that is waiting. This is
	 * called on a worker thread, through runtime/common/host_walker.h. */
	struct runtime_ref (*walk_waiting)(const struct runtime_entry *process, uint64_t salt,
					   const struct waiting_stack *thread);
	/* Optional: returns whether the futex at that address belongs to a global interpreter
	 * lock. */
	bool (*is_global_lock)(const struct runtime_process *process, uint64_t address);
	/* Optional: judges a wait on a futex by its stack, whose frames have been expanded. */
	enum futex_use (*judge_futex)(const struct user_stack *stack);
	/* Optional: finds the runtime's own name for a thread that the kernel called `kernel_name`
	 * at that time. */
	struct thread_naming (*name_thread)(struct runtime_process *process, pid_t tid,
					    const char *kernel_name, uint64_t time_ns);
	const struct runtime_entry_probe *entry_probe; /* Optional. */

	/* The rest is for a runtime that names generated code by its address. */
	/* Names the frame if it can. Returns false if an inspection could tell more. */
	bool (*name_frame)(struct process *p, struct user_frame *frame, uint64_t time_ns);
	/* Returns whether name_frame() should see all of the process's samples in the backlog now
	 * (a "survey"), so that one inspection can serve them all. */
	bool (*wants_survey)(struct process *p);
	/* Is called for each recorded stack. May set ret[0] to advice for the user on missing
	 * names, and ret[1] to advice on cut stacks. */
	void (*advise)(struct process *p, const struct user_stack *stack,
		       const char *ret[static 2]);
	uint64_t (*count_names_missed)(const void *shared);
};

/* All runtimes, in the order of runtime_list.h. A runtime's number is its index here. Ends with
 * NULL. */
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
