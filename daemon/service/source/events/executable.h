/* Identifies the executable of a running process by its content, so that a copy of the same build
 * is no new version, and two builds with the same size and date are two. */
#pragma once

#include "service/source/events/version.h"

/* Sets the runner's `path` and `version.content`, unless the process has exited or called exec.
 * This blocks, so it belongs on a worker thread. */
void executable_identify(struct runner *r);
