/* Captures the stacks of the threads that a scan has found waiting. The scan cannot read their
 * memory, so it sends their registers and kernel frames, and the daemon copies the user stack. */
#pragma once

#include "service/sample/reader.h"

struct captures;

struct captures *captures_new(const struct daemon_parts *parts, struct program *program,
			      struct reader *reader);
void captures_free(struct captures *all);

/* `thread` must be followed in memory by its struct waiting_stack and kernel frames, and the ring
 * must just have been drained. Takes ownership of the array `drafts`, and holds each draft until
 * the resolver has the stack. */
void captures_start(struct captures *all, const struct waiting_thread *thread, GPtrArray *drafts);
