/* The table of the host's processes, which follows forks, execs and exits through perf's side band
 * records. Every process is followed, because whether it belongs to a target shows only at its
 * first sample, after it has mapped its files. */
#pragma once

#include <sys/types.h>

#include "runtime/runtime.h"
#include "track/files/file_finder.h"
#include "track/space.h"

/* The forks through which a process has come by its program, as far as the side band has shown. */
struct births {
	unsigned n_forks; /* So many of its `ancestors` ran the same program. */
	/* When it began, and then each of those, by a fork or an exec. 0 if that is not known. */
	uint64_t times_ns[MAX_ANCESTORS + 1];
};

/* A process between two execs. An exec replaces the struct with a new one for the same pid. */
struct process {
	unsigned n_refs;
	/* Unlike the pid, this number is never reused. */
	uint64_t serial;
	pid_t pid;
	struct ancestors ancestors;
	struct births births;
	struct space *space;
	/* While the space is incomplete: the ancestor whose mappings it was forked with. */
	struct process *origin;
	/* While the space is incomplete: the last complete space, or NULL, and until when it was
	 * valid. */
	struct space *former;
	uint64_t former_until_ns;
	uint64_t doubted_ns; /* When its mappings were last dropped. */
	bool maps_tried;     /* /proc has been read, or tried, since the space became incomplete. */
	uint64_t maps_read_ns; /* When the last reading of /proc began. */
	/* Before this time, a stack that BPF could unwind by itself does not cause another read of
	 * /proc. */
	uint64_t next_confirming_ns;
	/* Its mappings have been dropped for lack of memory at least once. */
	bool has_lost_mappings;
	uint64_t active_ns; /* When it was last sampled; before that, when it began. */
	bool inspecting;
	int trouble; /* The transient error of its last inspection (track/files/trouble.h), or 0. */
	uint64_t inspection_asked_ns;
	uint64_t next_look_ns; /* When it may next be inspected although no sample needs that. */
	uint64_t exited_ns;    /* When its main thread exited, or 0. */
	uint64_t replaced_ns;  /* When it left the table, as after an exec or an exit, or 0. */

	/* These come from its samples. exec_id is 0 until it is first sampled. */
	uint64_t exec_id, parent_exec_id, start_ns;

	/* The mappings that were last published to BPF, and their time. */
	struct space *published;
	uint64_t published_ns;
	bool wants_publishing;

	struct runtime_process *runtimes; /* A linked list of what each runtime keeps for it. */
	/* The runtime set's generation when its files were last searched for runtimes. */
	uint64_t runtimes_generation;
	bool runtime_wants_inspection;
	uint64_t stepping_ns; /* When its batch began, or 0 (service/sample/step_batches.h). */
};

/* Returns whether the pid may have stood for another program by that time, and perhaps for one with
 * more rights. What was read through it until then must not be shown. */
static inline bool process_was_replaced(const struct process *p, uint64_t time_ns)
{
	return p->replaced_ns && p->replaced_ns < time_ns;
}

/* The memory that a process takes, including its entry in the hash table. */
#define PROCESS_BYTES (sizeof(struct process) + 64)

/* Returns the best known mappings of the process, which may be out of date. */
static inline struct space *process_last_space(const struct process *p)
{
	return p->former ? p->former : p->space;
}

struct process *process_ref(struct process *p);
void process_unref(struct process *p);

/* These return the state that a runtime keeps for the process. If there is none yet,
 * process_find_runtime() returns NULL and process_add_runtime() creates it. */
struct runtime_process *process_find_runtime(const struct process *p,
					     const struct runtime *runtime);
struct runtime_process *process_add_runtime(struct process *p, const struct runtime *runtime);
/* Returns the state of the runtime that has, or would have, a walker of that style in the process,
 * or NULL if there is none. */
struct runtime_process *process_find_walker(const struct process *p, enum walker_style style);

/* Returns whether the mapping has code that the step of the process's runtime unwinds. */
static inline bool runtime_steps_in(const struct runtime_process *stepper, const struct mapping *m)
{
	const struct object *o = mapping_object(m);
	return mapping_is_jit(m) || (o && o->runtime == stepper->file && o->runtime->stepped_end);
}

/* Returns why the runtime's frames cannot be read in this process, or NULL. */
static inline const char *runtime_note(const struct runtime_process *found)
{
	return *found->file->note ? found->file->note : *found->note ? found->note : NULL;
}

struct processes {
	GHashTable *by_pid;
	struct object *vdso; /* Borrowed; may be NULL. */
	uint64_t n_serials, swept_ns;
	uint64_t lost_until_ns; /* Side band records may have been lost up to this time. */
	/* `bytes` estimates the memory in use: the last exact count, plus all that has been added
	 * since. */
	size_t bytes, max_bytes;
	uint64_t n_dropped; /* How often a process's mappings were dropped for lack of room. */
	/* Called when a process must give up the mappings that it has published to BPF, to save
	 * memory. */
	void (*on_shedding)(void *context, struct process *p);
	/* Called when a process leaves the table. */
	void (*on_removal)(void *context, struct process *p);
	void *context;
};

/* The table has no limit until max_bytes and on_shedding are set. */
void processes_init(struct processes *all, struct object *vdso,
		    void (*on_removal)(void *context, struct process *p), void *context);
void processes_clear(struct processes *all);

void processes_fork(struct processes *all, pid_t parent, pid_t child, uint64_t time_ns);
void processes_exec(struct processes *all, pid_t pid, uint64_t time_ns);
void processes_exit(struct processes *all, pid_t pid, uint64_t time_ns);
/* Returns the process with that pid, as a borrowed pointer. A new one gets an incomplete space. */
struct process *processes_get(struct processes *all, pid_t pid);
/* Like processes_get(), for a sample. If the sample's exec id is not the process's, we have missed
 * an exec or a reuse of the pid, and the process is replaced. */
struct process *processes_sampled(struct processes *all, pid_t pid, uint64_t exec_id,
				  uint64_t time_ns);

/* Adds a mapping of `path` to a space. range.file need not be set. Returns the mapping's new file,
 * which is borrowed from the space, or NULL for anonymous memory. */
struct mapped_file *processes_map(const struct processes *all, struct space **space,
				  struct mapping range, const char *path, uint64_t inode);

/* Drops the table's reference to a process, and calls on_removal. The caller removes the entry. */
void processes_release(struct processes *all, struct process *p, uint64_t time_ns);
/* Removes every process from the table. */
void processes_forget(struct processes *all, uint64_t time_ns);
/* Removes the processes that have exited. `exists` says whether a pid is still in use. */
void processes_sweep(struct processes *all, uint64_t now_ns, bool (*exists)(pid_t pid));
