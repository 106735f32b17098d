/* The engine runs the recording of all targets together. It gives each target the number by which
 * BPF knows it, starts and stops the sample sources as the targets need them, and ends all targets'
 * slots at the same boundaries.
 *
 * The engine knows a target only by its intake. Calls therefore go one way, from a target through
 * the engine to the sources and the intakes. None of the functions below may be called while the
 * ring is being drained. */
#pragma once

#include "service/engine/usage.h"
#include "service/sample/resolver.h"
#include "service/sample/sampling_needs.h"
#include "service/slot/intake.h"

/* The daemon's own resource use and counters since it started. */
struct engine_totals {
	struct usage usage;
	struct resolver_totals resolver;
};

struct engine;

struct engine *engine_new(const struct daemon_parts *parts);
/* Applies the current settings in `parts`, and loads the BPF program if profiling is enabled. On
 * failure nothing has changed, and *ret_error says why. The caller g_free()s it. */
int engine_configure(struct engine *e, char **ret_error);
/* To shut down, stop every target, call engine_stop(), free the symbol saver, and then call
 * engine_free(). */
void engine_stop(struct engine *e);
void engine_free(struct engine *e);

/* The following functions act on one target. All but the first two need an intake that has a
 * number. */

void engine_init_intake(struct engine *e, struct intake *in, const char *target);
/* Gives the intake a number unless it still has one, and opens its first slot. From then on the
 * engine ends a slot at each boundary. Returns -ENOSPC if there are too many targets. */
int engine_start(struct engine *e, struct intake *in);
/* Takes the number back from an intake whose last slot has gone to the writer. */
void engine_remove(struct engine *e, struct intake *in);
/* Sets what is sampled for the target. On failure the target's needs are reset to nothing. */
int engine_set_needs(struct engine *e, const struct intake *in, struct sampling_needs needs);
/* Tells BPF which tasks belong to the target. See selection_open(). */
int engine_select(struct engine *e, const struct intake *in, const struct found *found,
		  done_fn *on_change, void *context, struct selection **ret);
/* Drains the ring and measures the target's CPU time, which brings the open slot, if there is one,
 * up to the present. */
void engine_catch_up(struct engine *e, struct intake *in);
/* Ends the open slot at the time up to which it has been measured. If `goes_on`, opens the next
 * slot there. */
void engine_end_slot(struct engine *e, struct intake *in, bool goes_on);
/* Notes that the target's symbol files were deleted, so that each is saved again when it is next
 * needed. */
void engine_forget_symbols(struct engine *e, const struct intake *in);

/* The following functions act on all targets. */

/* Processes all records that BPF has sent so far. */
void engine_drain(struct engine *e);
/* Like engine_drain(), but also captures the stacks of all threads that are waiting now, which a
 * new target needs. */
void engine_rescan(struct engine *e);
/* Records the samples that are still waiting for an unwind table or a file, even if their stacks
 * are incomplete. */
void engine_flush(struct engine *e);
struct engine_totals engine_totals(const struct engine *e);
/* Returns NULL until profiling has been enabled. */
struct directory *engine_directory(struct engine *e);

/* These two serve call counting, which has a BPF program of its own and may need symbols of files
 * that appear in no sample. Both return NULL until profiling has been enabled. */
struct program *engine_program(struct engine *e);
GHashTable *engine_objects(struct engine *e);
