/* Records what happens to the services that targets cover: their starts and exits, the failures of
 * their units, and their deploys. Deaths come with the records of a target's members, and go
 * straight to its intake (service/slot/intake_events.h). */
#pragma once

#include "service/sample/reader.h"
#include "service/sample/sampling_needs.h"

struct event_source;

/* `intakes` is an array indexed by target number, and is borrowed. */
struct event_source *event_source_new(const struct daemon_parts *parts, struct program *program,
				      struct reader *reader, struct intake *const *intakes);
void event_source_free(struct event_source *s);

/* Call this when a target's needs have changed. `needs` is borrowed from then on. */
void event_source_apply(struct event_source *s, const struct sampling_needs needs[MAX_TARGETS]);
/* Takes what systemd has announced so far. Call it after a drain, before slots are ended. */
void event_source_catch_up(struct event_source *s);
/* Call this after each slot boundary. */
void event_source_tick(struct event_source *s);
