/* Carries out what is asked of one target: starts and stops its sampling, and follows what it
 * selects. It gives orders to the engine and to the target's intake, and no sample passes through
 * it. */
#pragma once

#include "service/disk/writer.h"
#include "service/engine/engine.h"
#include "service/select/unit_watch.h"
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
/* It has stopped and settled. */
void recording_free(struct recording *r);

/* `found` is what the configuration's selector stands for, or NULL to have that looked up if need
 * be. If this fails the recording has stopped, and recording_problem() says why. */
int recording_set(struct recording *r, const struct target_config *config,
		  const struct found *found);
/* Calls back, later, when the slots that have ended are on disk with their names. */
void recording_settle(struct recording *r, done_fn *done, void *context);
/* Deletes the history, with the recording paused meanwhile. -EBUSY: that is being done already. */
int recording_reset(struct recording *r, writer_fn *done, void *context);

/* Ends the open slot, so that a tap sees whole slots only; NULL takes it off. The recording is
 * neither disabled nor being reset. Returns the number of the slot that begins. */
uint64_t recording_set_tap(struct recording *r, const struct slot_tap *tap);
/* While it is set, retention removes no symbol file for being in no slot. */
void recording_keep_symbols(struct recording *r, bool keeps);
/* The number by which BPF knows it, or -1 if it is not sampling what it selects. */
int recording_target_id(const struct recording *r);

enum recording_state recording_state(const struct recording *r);
unsigned recording_n_members(const struct recording *r);
/* A sentence on why nothing is recorded, or NULL. */
const char *recording_problem(const struct recording *r);
/* Those of the last slot that had samples. */
const GPtrArray *recording_notes(const struct recording *r);

void recording_hear(struct recording *r, const struct unit_news *news);
