/* Opens the root folder of a container, or of another program that did not have profd's, through a
 * process that still runs in it. */
#pragma once

#include <jansson.h>

#include "base/cleanup.h"

struct source_roots;

struct source_roots *source_roots_new(void);
void source_roots_free(struct source_roots *r);
DEFINE_AUTO_FREE(source_roots)

/* `processes` is that field of a source cell's `root`. Returns an O_PATH descriptor, which is
 * borrowed until the next call; -EACCES if the caller may not look inside; or -ESRCH if nothing
 * runs there any more. */
int source_roots_open(struct source_roots *r, const json_t *processes);
