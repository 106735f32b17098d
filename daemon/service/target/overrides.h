/* The file in which what profctl has asked for outlasts the daemon. docs/protocol.md describes it.
 */
#pragma once

#include "service/target/target_config.h"

/* An object of overrides by target, each of which target_config_override() accepts. A damaged file
 * is set aside, with a warning. -EPROTONOSUPPORT: it was written by a newer version. */
int overrides_load(int root_fd, json_t **ret);
GBytes *overrides_encode(json_t *overrides);
