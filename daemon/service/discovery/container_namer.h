/* Names containers from the files that their runtimes keep on the host. The files are read on a
 * lane, and again for some minutes if they are not there yet. */
#pragma once

#include "service/discovery/instance.h"
#include "service/loop/parts.h"

struct container_namer;

/* Called on the event loop when the instance has its kind, service and labels, and sets its
 * `is_named`. It is called once more if a container that goes by its id gets its name after all. */
typedef void container_named_fn(void *context, struct instance *instance);

struct container_namer *container_namer_new(const struct daemon_parts *parts,
					    container_named_fn *on_named, void *context);
void container_namer_free(struct container_namer *n);

/* Returns false if the instance cannot be a container, and keeps the name that it has. Otherwise
 * on_named follows, never at once, and within 15 seconds whatever the disk does. */
bool container_namer_start(struct container_namer *n, struct instance *instance);
