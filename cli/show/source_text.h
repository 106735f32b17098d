/* Fetches lines of source code for a report's rows, and collects notes for the user about files
 * that were left out or are in doubt. cli/show/source_file.h decides which files are shown. */
#pragma once

#include <jansson.h>

struct source_text;

/* Takes ownership of `folders`, the NULL-terminated values of --source-dir. */
struct source_text *source_text_new(char **folders);
void source_text_free(struct source_text *s);

/* Returns the line that a cell names, made printable and without its indentation, or "" if it is
 * not available. The caller g_free()s it. */
char *source_text_line(struct source_text *s, const json_t *cell);
/* Returns a sentence for each reason why text was left out or is in doubt. The caller g_strfreev()s
 * the result. */
char **source_text_notes(const struct source_text *s);
