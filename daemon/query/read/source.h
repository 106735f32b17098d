/* A source is one target's history in one place: a folder of packs, a part of a saved file, or
 * a single pack. This is the only code of profd-query that knows which. */
#pragma once

#include "query/reply/reply.h"
#include "store/folder/catalog.h"
#include "store/folder/dates.h"

struct source;

/* Finds the history of `target` in each of the descriptors from `first_fd` on, one for each of the
 * NULL-terminated `names`. Without a target, the roots among them must hold only one. Returns at
 * least one source, none of them empty, or sends the error. */
int sources_open(char *const names[], int first_fd, const char *target, struct reply *reply,
		 GPtrArray **ret);

const char *source_target(const struct source *s);
/* Where it is, for messages. */
const char *source_name(const struct source *s);
/* What --dir would be given for it. In a saved file, other sources may share that. */
const char *source_path(const struct source *s);
/* The user, other than root, who can write it. 0 if there is none, and RIGHTS_NO_ID if all can. */
uid_t source_writer(const struct source *s);

/* Its packs, in numerical order. */
size_t source_n_entries(const struct source *s);
const struct catalog_entry *source_entry(const struct source *s, size_t index);
/* Fails as catalog_read() does. */
int source_read(const struct source *s, size_t index, struct pack **ret);
/* -ENOENT if it has no slot of that number. */
int source_find_summary(const struct source *s, uint64_t number, struct slot_summary *ret);
/* The entry's path, for messages. The caller g_free()s it. */
char *source_entry_name(const struct source *s, size_t index);

/* The bytes of an object's symbol file. -ENOENT if there is none. */
int source_read_symbols(const struct source *s, const struct object_id *id, GBytes **ret);

/* How its slots' dates are to be corrected; source_read() does not do that. The caller frees it. */
struct dates *source_read_dates(const struct source *s);

/* Fills the empty array as pins_read() does, and corrects their times. Only a folder has any. */
int source_read_pins(const struct source *s, GPtrArray *pins);

/* Why a file could not be read, as the end of a sentence that starts with its name. */
const char *source_strerror(int error);
