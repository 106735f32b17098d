/* Gets the stacks of the threads that a scan has found waiting. */
#pragma once

#include "service/sample/reader.h"

struct captures;

struct captures *captures_new(const struct daemon_parts *parts, struct program *program,
			      struct reader *reader);
void captures_free(struct captures *all);

/* `thread` has its stack after it, and the ring has just been drained. Takes over `drafts`, and
 * holds each of them until the resolver has the stack. */
void captures_start(struct captures *all, const struct waiting_thread *thread, GPtrArray *drafts);
