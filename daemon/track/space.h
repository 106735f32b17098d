/* A process's executable mappings at one moment. A space that is shared never changes: a child
 * shares its parent's, and a sample that has to wait keeps the one of its own time. */
#pragma once

#include "track/object.h"

enum file_state {
	FILE_UNOPENED,
	FILE_OBJECT,
	FILE_DATA, /* Not ELF: a JIT's output, mapped from a file. */
	FILE_GONE,
};

/* The file behind one mmap(). It is opened only if a process that has it is sampled. */
struct mapped_file {
	unsigned n_refs;
	enum file_state state;
	struct object *object;
	uint64_t inode;
	uint64_t missed_by; /* The serial of a process that ended before it could be opened. */
	char path[];
};

/* NULL if the name is one that the kernel gives to anonymous memory. */
struct mapped_file *mapped_file_new(const char *path, uint64_t inode);
struct mapped_file *mapped_file_ref(struct mapped_file *f);
void mapped_file_unref(struct mapped_file *f);
/* The memory that it takes, with its part of its object. */
size_t mapped_file_bytes(const struct mapped_file *f);

struct mapping {
	uint64_t start, end, offset;
	uint64_t since_ns;        /* 0 if it was there before we looked. */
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

/* There are no records of munmap(), so a mapping stays until another takes its place, or until the
 * process has so many that they are read afresh. */
#define SPACE_MAX_MAPPINGS 24576

struct space {
	unsigned n_refs;
	bool complete;    /* If not, the process had mappings before we began to follow it. */
	bool lacks_some;  /* /proc listed more than we take. */
	GArray *mappings; /* struct mapping, sorted, none overlapping. */
};

struct space *space_new(bool complete);
struct space *space_ref(struct space *s);
void space_unref(struct space *s);

/* Puts the mapping over whatever was there, in a copy if *s is shared. */
void space_map(struct space **s, const struct mapping *mapping);
/* Completes *s with the mappings of `below`, wherever it has none of its own. */
void space_underlay(struct space **s, struct space *below);

/* The memory that it takes, with its part of the files that it shares with other spaces. */
size_t space_bytes(const struct space *s);

const struct mapping *space_find(const struct space *s, uint64_t address);

static inline const struct mapping *space_mapping(const struct space *s, guint index)
{
	return &g_array_index(s->mappings, struct mapping, index);
}
