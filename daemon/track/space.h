/* A space is the list of a process's executable mappings at one moment.
 *
 * Spaces are reference-counted and copied on write, so one that is shared never changes. A forked
 * child shares its parent's space until either maps something. A sample that has to wait holds the
 * space of its own time, so it is resolved correctly even if the process has replaced a library or
 * exited meanwhile. */
#pragma once

#include "track/object.h"

enum file_state {
	FILE_UNOPENED,
	FILE_OBJECT,
	FILE_DATA, /* Not ELF: a JIT's output, mapped from a file. */
	FILE_GONE,
};

/* The file behind one mmap(). It is opened only if a process that maps it is sampled. */
struct mapped_file {
	unsigned n_refs;
	enum file_state state;
	struct object *object;
	uint64_t inode;
	/* The serial of a process through which the file could not be opened. */
	uint64_t missed_by;
	/* The mapping is anonymous memory where the file's code was, and may be a copy of that
	 * (track/code/moved_code.h). If it is not, the state becomes FILE_DATA. The two are
	 * compared only once the code has run, since until then the copying may not be over. */
	bool is_copy, has_run;
	char path[];
};

/* Returns NULL for anonymous memory, which has no inode. The vDSO counts as a file. */
struct mapped_file *mapped_file_new(const char *path, uint64_t inode);
struct mapped_file *mapped_file_ref(struct mapped_file *f);
void mapped_file_unref(struct mapped_file *f);
/* Returns the memory that the file takes, including its share of its object. */
size_t mapped_file_bytes(const struct mapped_file *f);

struct mapping {
	uint64_t start, end, offset;
	/* When it was mapped, or 0 if that was before we followed the process. */
	uint64_t since_ns;
	struct mapped_file *file; /* NULL for anonymous memory. */
};

static inline bool mapping_is_jit(const struct mapping *m)
{
	return !m->file || m->file->state == FILE_DATA;
}

static inline struct object *mapping_object(const struct mapping *m)
{
	return m->file ? m->file->object : NULL;
}

static inline bool mapping_has_table(const struct mapping *m)
{
	return mapping_object(m) && mapping_object(m)->table_state == TABLE_LOADED;
}

/* No record reports munmap(), so a mapping stays until another replaces it. When a process reaches
 * this many, they are dropped and read again from /proc. */
#define SPACE_MAX_MAPPINGS 24576

struct space {
	unsigned n_refs;
	bool complete;    /* If false, the process has other mappings too, which we do not know. */
	bool lacks_some;  /* /proc listed more mappings than proc_read_maps() keeps. */
	GArray *mappings; /* struct mapping, sorted, none overlapping. */
};

struct space *space_new(bool complete);
struct space *space_ref(struct space *s);
void space_unref(struct space *s);

/* Adds the mapping, which replaces whatever it overlaps. If *s is shared, it is copied first. */
void space_map(struct space **s, const struct mapping *mapping);
/* Completes *s with the mappings of `below`, wherever it has none of its own. */
void space_underlay(struct space **s, struct space *below);

/* Returns the memory that the space takes, including its share of the files that it shares with
 * other spaces. */
size_t space_bytes(const struct space *s);

const struct mapping *space_find(const struct space *s, uint64_t address);
/* Returns the index of the first mapping that ends above the address. */
guint space_first_above(const struct space *s, uint64_t address);
bool space_has_generated_code(const struct space *s);

static inline const struct mapping *space_mapping(const struct space *s, guint index)
{
	return &g_array_index(s->mappings, struct mapping, index);
}
