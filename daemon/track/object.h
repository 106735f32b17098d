/* The executables and libraries that sampled processes map, one struct per version of a file
 * however many processes map it. Everything in track/ but the jobs belongs to the event loop's
 * thread. */
#pragma once

#include "bpf/shared/target_set.h"
#include "bpf/shared/unwind_table.h"
#include "store/slot/slot.h"
#include "track/elf_client/elf_job.h"

#define VDSO_PATH "[vdso]"

enum table_state {
	TABLE_ABSENT,
	TABLE_LOADING,
	TABLE_LOADED,
	TABLE_FAILED, /* Until table_retry_ns. */
};

/* The descriptors through which an object is read. A job holds a reference of its own, and may read
 * `source` on its thread. */
struct opening {
	unsigned n_refs;
	struct elf_source source;
	uint64_t process_serial; /* Of the process whose root it has, or 0. */
};

struct object {
	struct object_id id;
	char *path; /* Where it was first seen. */
	/* The symlink by which every process so far has started this program, or NULL. */
	char *link;
	bool has_no_one_link;
	/* An object without references is a cache entry, so that the next process of a build finds
	 * the compiler's table loaded. */
	unsigned n_refs;
	/* NULL without references, and when descriptors were scarce. An inspection then opens it
	 * again if it is needed. */
	struct opening *opening;
	struct foreign_inode inode;
	uint64_t seen_on_device;
	bool is_layered, is_on_several_overlays;
	uint64_t used_ns; /* When it was last in a stack. */

	enum table_state table_state;
	uint64_t table_asked_ns, table_retry_ns;
	const union unwind_cell *cells;
	uint32_t n_cells;
	uint32_t table;                   /* Its name in the arenas. */
	int table_trouble, names_trouble; /* What keeps either from being made for now, or 0. */

	struct runtime_file *runtime; /* NULL unless it holds a runtime. */
	bool is_runtime_unknown;      /* Trouble has kept that from being found out. */
	struct target_set saved;      /* The targets that have its symbol file, or soon will. */
	char *saved_by;               /* The one that got it last, or NULL. */
};

/* A table of struct object * by id. Removing an entry frees it. */
GHashTable *objects_new(void);

/* Returns a new reference. Takes over the descriptors, of which either may be -1, and keeps them
 * unless the object is open already. */
struct object *objects_add(GHashTable *objects, const struct object_id *id, const char *path,
			   int fd, int root_fd);
/* Notes what is known of the file that was just given to objects_add(). */
void object_note_file(struct object *o, const struct foreign_info *info);
/* Notes that a process has started it by that link, or with NULL in another way. */
void object_note_link(struct object *o, const char *link);
struct object *object_ref(struct object *o);
void object_unref(struct object *o);

/* Takes over the descriptors, in place of any that it has. */
void object_reopen(struct object *o, const char *path, int fd, int root_fd);
void object_close(struct object *o);
/* Closes the half of the open objects that were used least lately. Returns how many. */
unsigned objects_shed(GHashTable *objects);

/* For a job on an object that is open: a reference to both, and its end. */
struct opening *object_lend(struct object *o);
void object_take_back(struct object *o, struct opening *opening);

/* Identifies the version of a file by its real inode and its times. A build-id would not do: it is
 * only what a file claims, and one service could then lend another false tables. */
struct object_id object_id_of(const struct foreign_info *info);

/* The vDSO has no file, but every 64-bit process has the same one as we do. NULL if we have none.
 */
struct object *objects_add_vdso(GHashTable *objects);
