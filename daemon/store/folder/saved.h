/* Writes and reads the files that `profctl save` makes.
 *
 * A saved file is a series of packs and symbol files, followed by a list of them. It can therefore
 * be written as a stream, and a reader touches only the packs of the range that it wants. The file
 * holds one or more histories. Each is the slots of one target from one folder, and has its own
 * symbol files. docs/saved-format.md gives the bytes. */
#pragma once

#include "store/folder/catalog.h"

#define SAVED_MAX_HISTORIES 4096

/* A callback that receives the file's bytes, in order. */
typedef void saved_output(void *context, const void *data, size_t size);

struct saved_writer;

struct saved_writer *saved_writer_new(saved_output *output, void *context);
void saved_writer_free(struct saved_writer *w);
DEFINE_AUTO_FREE(saved_writer)

/* To write a history, add at least one pack, then the symbol files by rising id, and then end it.
 * The packs must come in order, and none may have a gap in its slot numbers. */
void saved_writer_add_pack(struct saved_writer *w, const struct catalog_entry *slots, GBytes *pack);
void saved_writer_add_symbols(struct saved_writer *w, const struct object_id *id, GBytes *symbols);
void saved_writer_end_history(struct saved_writer *w, const struct pack_label *label);
void saved_writer_finish(struct saved_writer *w);

struct saved_history;

/* Returns whether the bytes start with the magic of a saved file. */
bool saved_has_magic(GBytes *file);
/* Reads only the list at the end, and returns an array of struct saved_history *. Each keeps a
 * reference to `file`. Fails as pack_open() does. */
int saved_open(GBytes *file, GPtrArray **ret);
void saved_history_free(struct saved_history *h);
DEFINE_AUTO_FREE(saved_history)

const struct pack_label *saved_label(const struct saved_history *h);
/* A history has at least one entry. Entries are in numerical order and do not overlap. */
size_t saved_n_entries(const struct saved_history *h);
const struct catalog_entry *saved_entry(const struct saved_history *h, size_t index);
int saved_read(const struct saved_history *h, size_t index, struct pack **ret);
/* Returns -ENOENT if the history has no symbol file for the object. */
int saved_read_symbols(const struct saved_history *h, const struct object_id *id, GBytes **ret);
