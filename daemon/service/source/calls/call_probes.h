/* Keeps a plan's probes in the target's processes, and in no others. A probe for a whole file would
 * be simpler and miss no new process, but it is put into every process on the host that starts the
 * file, and kills those that copy their code (service/source/calls/call_roster.h).
 *
 * A debugger that sets a breakpoint where a probe is takes the probe for the program's own
 * instruction, and writes it back later. If the probe is gone by then, the program dies there. So a
 * process that is being traced gets no probes. If a tracer comes later, each probe is replaced by a
 * guard (kernel/calls/uprobe.h), which stays until the tracer has left.
 *
 * Any one thread may use this at a time. Every call blocks, but for the first two. */
#pragma once

#include "kernel/calls/call_counter.h"
#include "track/calls/call_plan.h"

/* Each probe counts once for each process that has it. The kernel is slow to remove them. */
#define CALL_MAX_PLACED 256

struct call_probes;

struct call_counter *call_probes_counter(const struct call_probes *p);
bool call_probes_has_guards(const struct call_probes *p);

int call_probes_load(const struct program *program, unsigned target_id, struct call_probes **ret);
/* Takes out whatever is left, even under a debugger. */
void call_probes_free(struct call_probes *p);
DEFINE_AUTO_FREE(call_probes)

/* Appends the target's processes, as uint32_t. */
int call_probes_list(struct call_probes *p, GArray *pids);

/* Lists them again, and returns whether one of the first is not yet ready for probes. */
bool call_probes_are_settling(struct call_probes *p);
/* NULL, or a sentence on why not all those that were last listed can have their probes. The caller
 * g_free()s it. */
char *call_probes_find_obstacle(const struct call_probes *p, const struct call_plan *plan);

/* What one round of call_probes_follow() has found. The caller g_free()s the sentences. */
struct call_coverage {
	uint64_t n_starts; /* The forks and execs that it has taken account of. */
	bool had_gaps;     /* Some calls may have been missed since the round before. */
	bool has_gaps;     /* Some may be missed from now on. */
	char *obstacle;    /* Why a process cannot have its probes, or NULL. */
	char *danger;      /* Why the count cannot go on, or NULL. */
};

/* Puts probes into the processes that are ready for them, and removes some of those whose processes
 * have ended or left. The plan is the same each time, and outlives call_probes_remove(). */
struct call_coverage call_probes_follow(struct call_probes *p, const struct call_plan *plan);
/* Removes all probes, the one with the most hits first. This may leave guards. */
void call_probes_remove(struct call_probes *p);
/* Removes the guards, unless they are still needed. */
void call_probes_release_guards(struct call_probes *p);
