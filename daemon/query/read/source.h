/* A source is one target's history in one place: a folder of packs, a part of a saved file, or a
 * single pack. This module hides the difference from the rest of profd-query. */
#pragma once

#include "query/reply/reply.h"
#include "store/folder/catalog.h"
#include "store/folder/dates.h"

struct source;

/* Lists the histories in the descriptors from `first_fd` on. There is one descriptor for each of
 * the NULL-terminated `names`. A descriptor may be a root, which has a folder for each target; of
 * those it lists only `wanted`, unless that is NULL. No source is empty or listed twice, and there
 * may be none. On failure the error has been sent. query/scope/subject.h chooses among them. */
int sources_find(char *const names[], int first_fd, const char *wanted, struct reply *reply,
		 GPtrArray **ret);

/* Returns an empty array, which owns the sources that are put in it. */
GPtrArray *sources_new(void);

/* These count and list the distinct targets: of all sources, or of those that were found in a root.
 * The list is sorted text for a message, which the caller g_free()s. */
guint sources_count_targets(GPtrArray *sources, bool only_in_roots);
char *sources_list_targets(GPtrArray *sources, bool only_in_roots);

bool source_is_saved(const struct source *s);
const char *source_target(const struct source *s);
/* Returns where the source is, for messages. */
const char *source_name(const struct source *s);
/* Returns the argument of --dir that selects the source. The sources in one saved file share it. */
const char *source_path(const struct source *s);
/* Returns the user other than root who can write the source: 0 if there is none, and RIGHTS_NO_ID
 * if several may. */
uid_t source_writer(const struct source *s);

/* A source's entries are its packs, in order of slot numbers. */
size_t source_n_entries(const struct source *s);
const struct catalog_entry *source_entry(const struct source *s, size_t index);
/* Reads an entry's pack. Fails as catalog_read() does. */
int source_read(const struct source *s, size_t index, struct pack **ret);
/* Reads an entry's stored sums, which is far cheaper than reading its pack. Their dates are not
 * corrected. It fails for a slot file, and for a pack that has none; then use a summer. */
int source_read_sums(const struct source *s, size_t index, struct pack_sums **ret);
/* Finds a slot's summary, with its date corrected. Returns -ENOENT if there is no such slot. */
int source_find_summary(const struct source *s, uint64_t number, struct slot_summary *ret);
/* Returns the entry's path, for messages. The caller g_free()s it. */
char *source_entry_name(const struct source *s, size_t index);

/* Reads an object's symbol file. Returns -ENOENT if there is none. */
int source_read_symbols(const struct source *s, const struct object_id *id, GBytes **ret);

/* Returns the corrections for the slots' dates, which source_read() does not apply. The caller
 * frees the result. */
struct dates *source_read_dates(const struct source *s);

/* Fills the empty array as pins_read() does, and corrects the pins' times. Only a folder has
 * pins. */
int source_read_pins(const struct source *s, GPtrArray *pins);

/* Returns why a file could not be read, as the end of a sentence that starts with its name. */
const char *source_strerror(int error);
