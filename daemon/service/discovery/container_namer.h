/* Names containers from the files that their runtimes keep on the host. The files are read on a
 * lane, and again for a short while if they are not there yet. */
#pragma once

#include "service/discovery/instance.h"
#include "service/loop/parts.h"

struct container_namer;

/* Called on the event loop when the instance's kind, service and labels are final. */
typedef void container_named_fn(void *context, struct instance *instance);

struct container_namer *container_namer_new(const struct daemon_parts *parts,
					    container_named_fn *on_named, void *context);
/* Calls on_named for each instance that still waits. */
void container_namer_free(struct container_namer *n);

/* Returns false if the instance cannot be a container, and keeps the name that it has. Otherwise
 * on_named follows, never at once, and within 3 seconds whatever the disk does. */
bool container_namer_start(struct container_namer *n, struct instance *instance);
