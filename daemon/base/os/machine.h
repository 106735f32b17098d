/* Tells this machine from others, whose user ids and paths mean something else. */
#pragma once

#include <stdint.h>

/* A keyed hash of /etc/machine-id, or where there is none of the host's name. Never 0. The first
 * call reads that file. */
uint64_t machine_tag(void);
