/* Reads the files that hold split units. A job of profd-elf has a fixed set of descriptors, and a
 * program can have thousands of .dwo files. So one job for each extracts what is needed, and the
 * daemon joins the extracts into a bundle. A .dwp package is passed as it is.
 * track/elf_client/elf_protocol.h gives the bytes. */
#pragma once

#include "elf/split/split_sections.h"

/* Appends the list of an object's skeletons. */
void split_files_list_wanted(Elf *debug, GByteArray *out);
/* Appends the extract of a .dwo file or of a package. Returns -ENODATA if it is neither. */
int split_files_extract(Elf *elf, GByteArray *out);

struct split_files;

/* Either may be absent. Both are borrowed. */
struct split_files *split_files_new(Elf *package, struct cursor bundle);
void split_files_free(struct split_files *f);
DEFINE_AUTO_FREE(split_files)

/* Returns the sections that hold the unit with this id, or NULL. */
const struct split_sections *split_files_find(const struct split_files *f, uint64_t id);
