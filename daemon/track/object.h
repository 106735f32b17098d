/* The executables and libraries that sampled processes map, one struct per version of a file
 * however many processes map it. Everything in track/ but the jobs belongs to the event loop's
 * thread. */
#pragma once

#include "bpf/target_set.h"
#include "bpf/unwind_table.h"
#include "store/slot.h"

#define VDSO_PATH "[vdso]"

enum table_state {
	TABLE_ABSENT,
	TABLE_LOADING,
	TABLE_LOADED,
	TABLE_FAILED, /* Until table_retry_ns. */
};

struct object {
	struct object_id id;
	char *path; /* Where it was first seen, under root_fd. */
	/* The symlink by which every process so far has started this program, or NULL. */
	char *link;
	bool has_no_one_link;
	/* The files are open exactly while there are references. An object without any is a cache
	 * entry, so that the next process of a build finds the compiler's table loaded. */
	unsigned n_refs;
	int fd, root_fd;
	uint64_t used_ns; /* When it was last in a stack. */

	enum table_state table_state;
	uint64_t table_asked_ns, table_retry_ns;
	const union unwind_cell *cells;
	uint32_t n_cells;
	uint32_t table; /* Its name in the arenas. */

	struct python_build *python; /* NULL unless it holds a CPython interpreter. */
	struct target_set saved;     /* The targets that have its symbol file, or soon will. */
	char *saved_by;              /* The one that got it last, or NULL. */
};

/* A table of struct object * by id. Removing an entry frees it. */
GHashTable *objects_new(void);

/* Returns a new reference. Takes over the descriptors; root_fd may be -1. */
struct object *objects_add(GHashTable *objects, const struct object_id *id, const char *path,
			   int fd, int root_fd);
/* Notes that a process has started it by that link, or with NULL in another way. */
void object_note_link(struct object *o, const char *link);
struct object *object_ref(struct object *o);
void object_unref(struct object *o);

/* By its first bytes alone. */
bool object_is_elf(int fd);
/* Identifies the version of an open file by its inode and times. A build-id would not do: it is
 * only what a file claims, and one service could then lend another false tables. */
int object_identify(int fd, struct object_id *ret);

/* The vDSO has no file, but every 64-bit process has the same one as we do. NULL if we have none.
 */
struct object *objects_add_vdso(GHashTable *objects);
