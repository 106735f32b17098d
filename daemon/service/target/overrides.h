/* Reads and encodes overrides.json, the file that keeps changes made with profctl across restarts
 * of the daemon. docs/protocol.md describes the format. */
#pragma once

#include "service/target/target_config.h"

/* Sets *ret to a JSON object that maps target names to overrides, all of which
 * target_config_override() accepts. If the file is damaged, its valid overrides are loaded, and a
 * copy is kept with a warning. Returns -EPROTONOSUPPORT if a newer version wrote the file. */
int overrides_load(int root_fd, json_t **ret);
GBytes *overrides_encode(json_t *overrides);
