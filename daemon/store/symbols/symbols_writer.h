/* Writes a symbol file from front to back, holding one block in memory. */
#pragma once

#include "store/symbols/symbols_format.h"

struct symbols_writer;

/* The descriptor stays the caller's. */
struct symbols_writer *symbols_writer_new(int fd);
/* Appends to `file` instead, which also stays the caller's. */
struct symbols_writer *symbols_writer_new_in_memory(GByteArray *file);
void symbols_writer_free(struct symbols_writer *w);
DEFINE_AUTO_FREE(symbols_writer)

/* Rows come by rising address. Their strings and scopes must outlive the writer. */
void symbols_writer_add(struct symbols_writer *w, const struct symbols_row *row);
/* Completes the file, and returns the first error that the writer met. */
int symbols_writer_finish(struct symbols_writer *w, const struct symbols_head *head);
