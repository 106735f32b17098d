/* How far `profctl fleet push` is behind: the Fleet type of the interface. */
#pragma once

#include "service/target/targets.h"

struct fleet_lag;

struct fleet_lag *fleet_lag_new(const struct daemon_parts *parts);
/* Calls back those that wait. */
void fleet_lag_free(struct fleet_lag *f);

/* Reads the pusher's cursor and calls back: at once outside a fleet, and within a second if the
 * disk is stalled. */
void fleet_lag_refresh(struct fleet_lag *f, done_fn *done, void *context);
/* `targets` are struct target. Null outside a fleet. */
json_t *fleet_lag_status(struct fleet_lag *f, const GPtrArray *targets);
