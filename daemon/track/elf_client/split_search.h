/* Finds the .dwo files and the .dwp package of an object with split DWARF. The rules are those of
 * debug_file.h, and a file is used only if it has a unit with an id that the object asks for.
 *
 * The search has two steps, because it is repeated for every report while a unit is missing. The
 * first only looks which files exist. The second reads them, and is skipped if they have not
 * changed. */
#pragma once

#include "base/cleanup.h"
#include "track/elf_client/debug_file.h"

struct split_search;

/* The first step. `debug` has the object's skeletons. The arguments are borrowed. */
struct split_search *split_search_new(const struct elf_options *options,
				      const struct elf_source *source,
				      const struct debug_file *debug);
void split_search_free(struct split_search *s);
DEFINE_AUTO_FREE(split_search)

size_t split_search_n_units(const struct split_search *s);
/* Returns a text that changes when one of the files does. */
const char *split_search_key(struct split_search *s);

struct split_found {
	int package_fd;       /* Belongs to the search. -1 if there is no package. */
	bool is_from_process; /* As in struct debug_file. */
};

/* The second step. It writes the bundle (elf_protocol.h) to bundle_fd. Returns -ENODATA if no file
 * has any of the units. */
int split_search_read(struct split_search *s, int bundle_fd, struct split_found *ret);
