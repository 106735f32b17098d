/* A recording carries out one target's configuration. It starts and stops the target's sampling,
 * and follows the processes that the selector matches. It only controls the engine and the target's
 * intake; no sample passes through it. */
#pragma once

#include "service/disk/writer.h"
#include "service/engine/engine.h"
#include "service/target/target_config.h"

enum recording_state {
	STATE_RECORDING,
	STATE_WAITING,
	STATE_PAUSED,
	STATE_DISABLED,
};

/* `target` is borrowed. */
struct recording *recording_new(const struct daemon_parts *parts, struct engine *engine,
				const char *target);
/* The recording must have stopped, and recording_settle() must have called back. */
void recording_free(struct recording *r);

/* Applies a new configuration. `found` is the result of looking up its selector, or NULL to have
 * the selector looked up when necessary. On failure the recording has stopped, and
 * recording_problem() says why. */
int recording_set(struct recording *r, const struct target_config *config,
		  const struct found *found);
/* Calls `done`, never at once, when the slots that have ended so far and their symbol files have
 * been written. */
void recording_settle(struct recording *r, done_fn *done, void *context);
/* Deletes the target's history, pausing the recording meanwhile. Returns -EBUSY if a reset is
 * already in progress. */
int recording_reset(struct recording *r, writer_fn *done, void *context);

/* Installs a tap, or with NULL removes it. It ends the open slot first, so that a tap sees only
 * whole slots. The recording must be neither disabled nor being reset. Returns the number of the
 * slot that begins. */
uint64_t recording_set_tap(struct recording *r, const struct slot_tap *tap);
/* While `keeps` is set, the target's symbol files are kept even if no slot refers to them. */
void recording_keep_symbols(struct recording *r, bool keeps);
/* Returns the number by which BPF knows the target, or -1 if it is paused or has no selection. */
int recording_target_id(const struct recording *r);

enum recording_state recording_state(const struct recording *r);
unsigned recording_n_members(const struct recording *r);
struct cgroup_set_counts recording_count_cgroups(const struct recording *r);
/* Returns a sentence on why nothing is being recorded, or NULL. */
const char *recording_problem(const struct recording *r);
/* Returns the notes of the last slot that had samples. */
const GPtrArray *recording_notes(const struct recording *r);
