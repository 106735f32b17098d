/* Writes a symbol file from front to back, holding one block in memory. */
#pragma once

#include "store/symbols/symbols_format.h"

struct symbols_writer;

/* Starts a file on `fd`, which the caller still owns. */
struct symbols_writer *symbols_writer_new(int fd);
/* Starts a file that is appended to the array `file`, which the caller still owns. */
struct symbols_writer *symbols_writer_new_in_memory(GByteArray *file);
void symbols_writer_free(struct symbols_writer *w);
DEFINE_AUTO_FREE(symbols_writer)

/* Rows must be added by rising address. Their strings and scopes must outlive the writer. */
void symbols_writer_add(struct symbols_writer *w, const struct symbols_row *row);
/* Completes the file, and returns the first error that the writer met. */
int symbols_writer_finish(struct symbols_writer *w, const struct symbols_head *head);
