/* Finds the processes whose memory a process has inherited: its parent, that one's parent, and so
 * on up to the one that loaded the program. These are its "forebears". Every function blocks. */
#pragma once

#include "track/files/proc.h"
#include "track/process.h"

/* Tells one run of a program from others. Processes that share it were forked from one another. */
struct program_run {
	uint64_t start_code, start_stack;
};

struct jit_forebear {
	pid_t pid;
	/* The pid is 0 if the forebear has ended in a pid namespace other than ours. */
	struct proc_identity identity;
	uint64_t born_ns;     /* It began no sooner. This is 0 if nothing is known. */
	uint64_t start_ticks; /* As /proc gives it; 0 if it has ended. */
	/* The fork that leads to the process was between these times. */
	uint64_t forked_from_ns, forked_until_ns;
};

struct jit_lineage {
	bool is_forked; /* The process has not called exec since its fork. */
	bool is_gone;   /* Then nothing below is known, and the pid in `identity` is a guess. */
	struct proc_identity identity;
	struct program_run run;
	unsigned n_forebears;
	struct jit_forebear forebears[MAX_ANCESTORS]; /* The parent comes first. */
};

/* The side band tells of forks since the recording began, and /proc of older ones whose parent
 * still runs. `start_ns` is when the process began. */
struct jit_lineage jit_lineage_find(const struct inspected *process,
				    const struct ancestors *ancestors, const struct births *births,
				    uint64_t start_ns);
/* Returns whether the forebear still runs the same program. */
bool jit_lineage_is_alive(const struct jit_lineage *l, const struct jit_forebear *f);
/* Opens the root folder of the nearest forebear that is alive, from that index on. */
int jit_lineage_open_root(const struct jit_lineage *l, unsigned first);
