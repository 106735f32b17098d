/* Syncs the slots a few seconds after they were written. It has a thread of its own, so that a busy
 * disk does not keep new slots from readers. Only the event loop's thread calls these. */
#pragma once

#include "service/disk/writer.h"

struct syncer;

struct syncer *syncer_new(sd_event *event, struct writer *writer);
/* Finishes its work first. The writer's thread must have finished its own. */
void syncer_free(struct syncer *s);

/* Says that a slot has been handed to the writer. */
void syncer_expect(struct syncer *s);
