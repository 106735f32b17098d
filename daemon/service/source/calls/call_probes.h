/* Keeps the uprobes of a call plan in the target's processes, and in no others. A probe for a whole
 * file would be simpler and would miss no new process. But the kernel puts such a probe into every
 * process on the host that runs the file, and it kills those that copy their code
 * (service/source/calls/call_roster.h).
 *
 * A debugger that sets a breakpoint on top of a probe mistakes the probe for the program's own
 * instruction, and writes it back later. If the probe has been removed by then, the program dies
 * there. So a process that is being traced gets no probes. If a tracer attaches later, each probe
 * is replaced by a guard (kernel/calls/uprobe.h), which stays until the tracer has detached.
 *
 * Any thread may use a struct call_probes, but only one at a time. All functions except the first
 * two block. */
#pragma once

#include "kernel/calls/call_counter.h"
#include "track/calls/call_plan.h"

/* The most probes in place at once, counting each once for every process that has it. The limit
 * exists because the kernel is slow to remove probes. */
#define CALL_MAX_PLACED 256

struct call_probes;

struct call_counter *call_probes_counter(const struct call_probes *p);
bool call_probes_has_guards(const struct call_probes *p);

int call_probes_load(const struct program *program, unsigned target_id, struct call_probes **ret);
/* Removes all remaining probes and guards, even if a debugger is still attached. */
void call_probes_free(struct call_probes *p);
DEFINE_AUTO_FREE(call_probes)

/* Appends the pids of the target's processes to `pids`, as uint32_t. */
int call_probes_list(struct call_probes *p, GArray *pids);

/* Lists the processes again. Returns whether any of those that call_probes_list() found is not yet
 * ready for probes. */
bool call_probes_are_settling(struct call_probes *p);
/* Returns a sentence on why some process of the last listing cannot have its probes, or NULL if all
 * can. The caller g_free()s it. */
char *call_probes_find_obstacle(const struct call_probes *p, const struct call_plan *plan);

/* What one round of call_probes_follow() has found. The caller g_free()s the sentences. */
struct call_coverage {
	uint64_t n_starts; /* The number of forks and execs that the round covers. */
	bool had_gaps;     /* Some calls may have been missed since the round before. */
	bool has_gaps;     /* Some calls may be missed from now on. */
	char *obstacle;    /* Why a process cannot have its probes, or NULL. */
	char *danger;      /* Why the count cannot go on, or NULL. */
	bool is_traced;    /* The danger is a debugger. */
};

/* Does one round: puts probes into the processes that are ready for them, and removes some of the
 * probes whose processes have exited or left the target. `plan` must be the same each time, and
 * must stay valid until call_probes_remove() has returned. */
struct call_coverage call_probes_follow(struct call_probes *p, const struct call_plan *plan);
/* Removes all probes, the one with the most hits first. This may leave guards. */
void call_probes_remove(struct call_probes *p);
/* Removes the guards, unless a debugger that may have seen a probe is still attached. */
void call_probes_release_guards(struct call_probes *p);
