/* Runs the recording of all targets together: gives each its number, starts and stops the sources
 * as they need them, and ends their slots at the same boundaries.
 *
 * A target is known here only by its intake. So calls go one way, from a target through the engine
 * to the sources and the intakes, and none of the functions below may be called during a drain. */
#pragma once

#include "service/engine/usage.h"
#include "service/sample/resolver.h"
#include "service/sample/sampling_needs.h"
#include "service/slot/intake.h"

/* The daemon's own figures so far. */
struct engine_totals {
	struct usage usage;
	struct resolver_totals resolver;
};

struct engine;

struct engine *engine_new(const struct daemon_parts *parts);
/* Follows the settings in `parts`, and loads the BPF program if they call for it. On failure
 * nothing has changed, and *ret_error says why. The caller g_free()s it. */
int engine_configure(struct engine *e, char **ret_error);
/* Every target has stopped. The symbol saver is freed between these two. */
void engine_stop(struct engine *e);
void engine_free(struct engine *e);

/* For one target. All but the first two need an intake that has a number. */

void engine_init_intake(struct engine *e, struct intake *in, const char *target);
/* Gives the intake a number unless it still has one, and opens its first slot. Its slots now end by
 * themselves. -ENOSPC: there are too many targets. */
int engine_start(struct engine *e, struct intake *in);
/* Takes the number back from an intake whose last slot is out. */
void engine_remove(struct engine *e, struct intake *in);
/* If it fails, the target needs nothing. */
int engine_set_needs(struct engine *e, const struct intake *in, struct sampling_needs needs);
/* Has BPF pick the target's tasks, as selection_open() does. */
int engine_select(struct engine *e, const struct intake *in, const struct found *found,
		  done_fn *on_change, void *context, struct selection **ret);
/* Brings the open slot, if there is one, up to the present. */
void engine_catch_up(struct engine *e, struct intake *in);
/* Ends the open slot where it was last brought up to, and perhaps opens another. */
void engine_end_slot(struct engine *e, struct intake *in, bool goes_on);
/* The target's symbol files are gone, and have to be saved again. */
void engine_forget_symbols(struct engine *e, const struct intake *in);

/* For all targets. */

/* Takes in what BPF has sent. */
void engine_drain(struct engine *e);
/* The same, and takes the stacks of all threads that are waiting now, as a new target needs them.
 */
void engine_rescan(struct engine *e);
/* Records the samples that still wait for a table or a file, as well as it can. */
void engine_flush(struct engine *e);
struct engine_totals engine_totals(const struct engine *e);

/* For the counting of calls, which has a BPF program of its own and may name files that no sample
 * has. Both are NULL until profiling has been switched on. */
struct program *engine_program(struct engine *e);
GHashTable *engine_objects(struct engine *e);
