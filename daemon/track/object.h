/* An object is an executable or a library that sampled processes map. There is one struct object
 * for each version of a file, however many processes map it.
 *
 * Objects, spaces and processes belong to the event loop's thread. Only the jobs in track/, such as
 * inspections and runs of profd-elf, are for worker threads. */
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
	TABLE_FAILED, /* The table is not tried again before table_retry_ns. */
};

/* The descriptors through which an object is read. A job holds its own reference, so it may read
 * `source` on its worker thread even if the object is closed meanwhile. */
struct opening {
	unsigned n_refs;
	struct elf_source source;
	uint64_t process_serial; /* The serial of the process whose root source.root_fd is, or 0. */
};

struct object {
	struct object_id id;
	char *path; /* The path under which the object was first seen. */
	/* The symlink by which every process so far has started this program, or NULL. */
	char *link;
	/* Some process started it without that symlink, so `link` stays NULL. */
	bool has_no_single_link;
	/* An object without references stays cached, so that, for example, the next compiler
	 * process of a build finds its unwind table loaded. */
	unsigned n_refs;
	/* NULL if the object has no references, or was closed because descriptors were scarce. An
	 * inspection then opens it again when it is needed. */
	struct opening *opening;
	struct foreign_inode inode;
	uint64_t seen_on_device;
	bool is_layered, is_on_several_overlays;
	uint64_t used_ns; /* When the object was last seen in a stack. */

	enum table_state table_state;
	uint64_t table_asked_ns, table_retry_ns;
	const union unwind_cell *cells;
	uint32_t n_cells;
	uint32_t table; /* The unwind table's handle in the arenas. */
	/* The transient errors that hold up the unwind table and the symbol file, or 0. */
	int table_trouble, names_trouble;

	struct runtime_file *runtime; /* NULL unless the object contains a language runtime. */
	bool is_runtime_unknown;      /* A transient error prevented the check for a runtime. */
	struct target_set saved;      /* The targets that have its symbol file, or soon will. */
	unsigned n_saving;            /* The jobs that are saving that file. */
	/* The target that last saved a symbol file which others may share, or NULL. */
	char *saved_by;
};

/* Returns a new table that maps an object id to its struct object *. Removing an entry frees it. */
GHashTable *objects_new(void);

/* Finds or adds the object, and returns a new reference. Takes ownership of the descriptors, either
 * of which may be -1. They are closed if the object is already open. */
struct object *objects_add(GHashTable *objects, const struct object_id *id, const char *path,
			   int fd, int root_fd);
/* Notes what is known of the file that was just given to objects_add(). */
void object_note_file(struct object *o, const struct foreign_info *info);
/* Notes that a process started the program through the symlink `link`, or without one if it is
 * NULL. */
void object_note_link(struct object *o, const char *link);
struct object *object_ref(struct object *o);
void object_unref(struct object *o);

/* Takes ownership of the descriptors, which replace any that the object has. */
void object_reopen(struct object *o, const char *path, int fd, int root_fd);
void object_close(struct object *o);
/* Closes the least recently used half of the open objects that no job is reading. Returns the
 * number closed. */
unsigned objects_shed(GHashTable *objects);

/* object_lend() takes references to an open object and to its opening, for a job.
 * object_take_back() releases both when the job is done. */
struct opening *object_lend(struct object *o);
void object_take_back(struct object *o, struct opening *opening);

/* Computes the id of a file's version from its real inode, its size and its times. A build-id would
 * not be safe: it is only what a file claims, so one service could supply false tables for
 * another. */
struct object_id object_id_of(const struct foreign_info *info);

/* Adds the object for the vDSO. The vDSO has no file, but every 64-bit process has the same one, so
 * the daemon's own is copied. Returns NULL if the daemon has none. */
struct object *objects_add_vdso(GHashTable *objects);
