/* Sends a result to its destination: stdout, the file that -o names, or a file that we name in a
 * folder. A file is written only once the result is complete, so a failed query leaves an existing
 * file as it was. */
#pragma once

#include <jansson.h>

#include "cli/args/formats.h"
#include "cli/terminal/output.h"

struct destination {
	const struct format *format;
	const char *path; /* NULL for stdout. */
	bool is_folder;
	struct output *out; /* Write the result here. For png, that is the dot text. */
};

/* Chooses the format, and fails now if the result could not be written later. */
int destination_open(const struct arguments *a, struct destination **ret, char **ret_error);
void destination_free(struct destination *d);
DEFINE_AUTO_FREE(destination)

/* Writes the result out. `about` is the query's last reply, whose target, first_slot and last_slot
 * are used to name a file in a folder. It may be NULL. */
int destination_finish(struct destination *d, const json_t *about, char **ret_error);
