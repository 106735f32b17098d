/* Builds the JSON for the Daemon and Target types of the Varlink interface, which report the status
 * of the daemon and of one target. */
#pragma once

#include "service/target/targets.h"

json_t *status_of_daemon(const struct daemon_parts *parts, const struct engine *engine,
			 uint64_t started_ns);
json_t *status_of_target(const struct target *t);
