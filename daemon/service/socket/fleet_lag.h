/* Reports how far `profctl fleet push` is behind, as the Fleet type of the Varlink interface. The
 * pusher is another process, so its progress is read from its cursor file, on a thread. */
#pragma once

#include "service/target/targets.h"

struct fleet_lag;

struct fleet_lag *fleet_lag_new(const struct daemon_parts *parts);
/* Completes any pending fleet_lag_refresh(), and frees `f`. */
void fleet_lag_free(struct fleet_lag *f);

/* Reads the pusher's cursor and calls `done`. If no fleet is configured, it calls `done` at once.
 * If the disk is stalled, it does so within a second, and the previous cursor is used. */
void fleet_lag_refresh(struct fleet_lag *f, done_fn *done, void *context);
/* Returns the Fleet object for `targets`, an array of struct target. Returns JSON null if no fleet
 * is configured. */
json_t *fleet_lag_status(struct fleet_lag *f, const GPtrArray *targets);
