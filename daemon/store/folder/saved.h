/* A saved file: packs and symbol files one after another, and at the end a list of them. So it is
 * written as a stream, and a reader touches only the packs of its range. Each history in it, one
 * target's from one folder, has its own symbol files. docs/saved-format.md gives the bytes. */
#pragma once

#include "store/folder/catalog.h"

#define SAVED_MAX_HISTORIES 4096

/* Takes the file's bytes from front to back. */
typedef void saved_output(void *context, const void *data, size_t size);

struct saved_writer;

struct saved_writer *saved_writer_new(saved_output *output, void *context);
void saved_writer_free(struct saved_writer *w);
DEFINE_AUTO_FREE(saved_writer)

/* A history is at least one pack, in order and each without gaps; then its symbol files, by rising
 * id; then its end. */
void saved_writer_add_pack(struct saved_writer *w, const struct catalog_entry *slots, GBytes *pack);
void saved_writer_add_symbols(struct saved_writer *w, const struct object_id *id, GBytes *symbols);
void saved_writer_end_history(struct saved_writer *w, const struct pack_label *label);
void saved_writer_finish(struct saved_writer *w);

struct saved_history;

/* Whether the bytes claim to be a saved file. */
bool saved_has_magic(GBytes *file);
/* Reads only the list, and returns an array of histories. Each keeps a reference to `file`. Fails
 * as pack_open() does. */
int saved_open(GBytes *file, GPtrArray **ret);
void saved_history_free(struct saved_history *h);
DEFINE_AUTO_FREE(saved_history)

const struct pack_label *saved_label(const struct saved_history *h);
/* At least one, in numerical order and not overlapping. */
size_t saved_n_entries(const struct saved_history *h);
const struct catalog_entry *saved_entry(const struct saved_history *h, size_t index);
int saved_read(const struct saved_history *h, size_t index, struct pack **ret);
/* -ENOENT if the object has no symbol file. */
int saved_read_symbols(const struct saved_history *h, const struct object_id *id, GBytes **ret);
