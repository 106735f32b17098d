/* Syncs slots to the disk in batches, a few seconds after they were written. The syncer has its own
 * thread, so that a slow sync does not keep the writer from making new slots available to readers.
 * Only the event loop's thread may call these functions. */
#pragma once

#include "service/disk/writer.h"

struct syncer;

struct syncer *syncer_new(sd_event *event, struct writer *writer);
/* Waits for the sync in progress, and frees the syncer. The writer's thread must have finished its
 * tasks. */
void syncer_free(struct syncer *s);

/* Call this when a slot has been handed to the writer. It schedules a sync, unless one is scheduled
 * already. */
void syncer_expect(struct syncer *s);
