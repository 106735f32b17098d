/* The processes on the host, followed through forks, execs and exits. All of them are followed,
 * since whether one is a target's shows only at its first sample, after it has mapped its files. */
#pragma once

#include <sys/types.h>

#include "runtime/runtime.h"
#include "track/files/file_finder.h"
#include "track/space.h"

/* One program that a pid runs: an exec starts another. */
struct process {
	unsigned n_refs;
	uint64_t serial;
	pid_t pid;
	struct ancestors ancestors;
	struct space *space;
	/* While the space is incomplete: the ancestor whose mappings it was forked with. */
	struct process *origin;
	/* While the space is incomplete: the last complete one, or NULL, and how long that held. */
	struct space *former;
	uint64_t former_until_ns;
	uint64_t doubted_ns;   /* When its mappings were last dropped. */
	bool maps_tried;       /* Since the space became incomplete. */
	uint64_t maps_read_ns; /* When the last reading of /proc began. */
	/* Until then, a stack whose code BPF knew is no reason for another. */
	uint64_t next_confirming_ns;
	bool has_lost_mappings; /* For lack of room, at some time. */
	uint64_t active_ns;     /* When it was last sampled; before that, when it began. */
	bool inspecting;
	int trouble; /* What its last inspection met (track/files/trouble.h), or 0. */
	uint64_t inspection_asked_ns;
	uint64_t next_look_ns; /* When it may next be inspected although no sample needs that. */
	uint64_t exited_ns;    /* When its first thread did; or 0. */
	uint64_t replaced_ns;  /* When it was no longer what runs under its pid; or 0. */

	/* From its samples. */
	uint64_t exec_id, start_ns;

	/* What BPF has been told. */
	struct space *published;
	uint64_t published_ns;
	bool wants_publishing;

	struct runtime_process *runtimes; /* A list. */
	uint64_t runtimes_generation;     /* When its files were last searched for runtimes. */
	bool runtime_wants_inspection;
};

/* With its place in the table. */
#define PROCESS_BYTES (sizeof(struct process) + 64)

/* The best that is known of its mappings, though they may be in doubt. */
static inline struct space *process_last_space(const struct process *p)
{
	return p->former ? p->former : p->space;
}

struct process *process_ref(struct process *p);
void process_unref(struct process *p);

/* What that runtime keeps of the process. The first returns NULL if it keeps nothing yet. */
struct runtime_process *process_find_runtime(const struct process *p,
					     const struct runtime *runtime);
struct runtime_process *process_add_runtime(struct process *p, const struct runtime *runtime);
/* The runtime that has, or would have, a walker of that style in the process; or NULL. */
struct runtime_process *process_find_walker(const struct process *p, enum walker_style style);

struct processes {
	GHashTable *by_pid;
	struct object *vdso; /* Borrowed; may be NULL. */
	uint64_t n_serials, swept_ns;
	uint64_t lost_until_ns; /* No record of a later time is known to be lost. */
	/* `bytes` is the last count, and all that has been added since. */
	size_t bytes, max_bytes;
	uint64_t n_dropped; /* How often a process's mappings were dropped for lack of room. */
	/* Called for a process that has to give up what it has published. */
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
/* The process with that pid, added with an incomplete space if it is new. Borrowed. */
struct process *processes_get(struct processes *all, pid_t pid);
/* The same for a sample, which also says which program the pid runs. */
struct process *processes_sampled(struct processes *all, pid_t pid, uint64_t exec_id,
				  uint64_t time_ns);

/* Adds the mapping of `path` to a space; `range` has no file yet. Returns the file that it has got,
 * borrowed from the space, or NULL. */
struct mapped_file *processes_map(const struct processes *all, struct space **space,
				  struct mapping range, const char *path, uint64_t inode);

/* For a process that the caller takes out of the table. */
void processes_release(struct processes *all, struct process *p, uint64_t time_ns);
/* Removes them all. */
void processes_forget(struct processes *all, uint64_t time_ns);
/* Removes those that are gone, asking `exists`. */
void processes_sweep(struct processes *all, uint64_t now_ns, bool (*exists)(pid_t pid));
