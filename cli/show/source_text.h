/* Lines of source files for a report's rows, and what the reader must be told about them.
 * cli/show/source_file.h decides which files are shown. */
#pragma once

#include <jansson.h>

struct source_text;

/* Takes over `folders`, those of --source-dir, which end with NULL. */
struct source_text *source_text_new(char **folders);
void source_text_free(struct source_text *s);

/* The line that a cell names, printable and without its indentation; "" if it cannot be had. The
 * caller g_free()s it. */
char *source_text_line(struct source_text *s, const json_t *cell);
/* A sentence for each reason why text has been left out or is in doubt. The caller g_strfreev()s
 * them. */
char **source_text_notes(const struct source_text *s);
