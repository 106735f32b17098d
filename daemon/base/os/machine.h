/* Identifies this machine, so that a recording from another one can be recognized. The user ids and
 * paths in such a recording mean something else here. */
#pragma once

#include <stdint.h>

/* Returns a keyed hash of /etc/machine-id, or of the host name if there is no such id. The result
 * is never 0. The first call reads the file. */
uint64_t machine_tag(void);
