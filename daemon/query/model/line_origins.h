/* For each source line of a profile, collects what a client must know before it shows that line's
 * text: whose programs named the line, and which version of the file they were built from.
 *
 * A path is only what a profiled program claims, so the client has to check that the program's user
 * may read the file, and that the file has not changed since. A row may add up the samples of
 * several programs. A line therefore gets no right that any of them lacks, and the file must match
 * the oldest of them.
 *
 * While loading, each sample's owner is only combined into its stack. line_origins_finish() then
 * passes the owners on to the callers' stacks, to the frames and to the lines. */
#pragma once

#include <jansson.h>

#include "query/model/profile.h"
#include "query/read/source.h"

/* Whether the answer to that request has source text. */
bool line_origins_are_wanted(const struct request *request);

struct line_origins *line_origins_new(void);
void line_origins_free(struct line_origins *o);

/* Records the owner of a stored sample. `stack` is the sample's stack in the profile. */
void line_origins_add(struct line_origins *o, uint32_t stack, const struct source *source,
		      const struct slot_tables *t, const struct slot_sample *sample,
		      const struct slot_summary *slot);
/* Call this after the last sample, while the stacks still have the indexes that were passed to
 * line_origins_add(). */
void line_origins_finish(struct line_origins *o, const struct profile *p);

/* Returns a cell for a column of COLUMN_SOURCE. `file` is one of the profile's strings. */
json_t *line_origins_cell(const struct profile *p, const char *file, uint32_t line);
