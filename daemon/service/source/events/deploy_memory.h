/* Remembers which version each service of each target runs. It is kept in a file, so that a deploy
 * is also noticed after a reboot, or if it happened while profd was not running. */
#pragma once

#include "service/loop/parts.h"
#include "service/source/events/deploy_rules.h"

/* Beyond this, a service is forgotten: first those that ran once and have exited, such as
 * containers with made-up names, and among equals the one that was started least lately. */
#define DEPLOY_MAX_SERVICES 1024

struct deploy_memory;

/* Reads the file, and so blocks. A file that is missing or damaged counts as empty. */
struct deploy_memory *deploy_memory_new(const struct daemon_parts *parts);
/* Queues the last changes for the writer. */
void deploy_memory_free(struct deploy_memory *m);

/* Returns the service's state, which is all zeros at first. It is valid until the next call.
 * `service` is "" for a target as a whole. */
struct deploy_state *deploy_memory_get(struct deploy_memory *m, const char *target,
				       const char *service);
/* Notes that the service is not one that ran just once. */
void deploy_memory_favour(struct deploy_state *state);
/* Notes whether the service has processes. An unknown one is left unknown. */
void deploy_memory_note_life(struct deploy_memory *m, const char *target, const char *service,
			     bool runs);
/* Has the file written: within a second if `is_urgent`, and else within a few minutes. */
void deploy_memory_save(struct deploy_memory *m, bool is_urgent);
