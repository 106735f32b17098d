/* For each source line of a profile, what a client needs before it shows that line's text: whose
 * programs named it, and which version of the file they were made from.
 *
 * A path is only what a profiled program claims. A row may add up the samples of several programs,
 * so a line gets no right that any of them lacks, and must fit the oldest of them. */
#pragma once

#include <jansson.h>

#include "query/model/profile.h"
#include "query/read/source.h"

/* Whether the answer to that request has source text. */
bool line_origins_are_wanted(const struct request *request);

struct line_origins *line_origins_new(void);
void line_origins_free(struct line_origins *o);

/* Notes a sample of a stored slot, which has that stack in the profile. */
void line_origins_add(struct line_origins *o, uint32_t stack, const struct source *source,
		      const struct slot_owner *owner, const struct slot_summary *slot);
/* After the last sample, while the stacks have the indexes that they were noted with. */
void line_origins_finish(struct line_origins *o, const struct profile *p);

/* A cell of COLUMN_SOURCE. `file` is one of the profile's strings. */
json_t *line_origins_cell(const struct profile *p, const char *file, uint32_t line);
