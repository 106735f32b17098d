/* Lines of source files, read with the user's own rights. The paths come from profiled programs, so
 * only regular files of a bounded size are read. */
#pragma once

#include <stdint.h>

struct source_text;

/* Takes over `folders`, which end with NULL. Each tail of a file's path is tried in them first. */
struct source_text *source_text_new(char **folders);
void source_text_free(struct source_text *s);

/* The line, printable and without its indentation; "" if it cannot be had. The first line is 1. The
 * caller g_free()s it. */
char *source_text_line(struct source_text *s, const char *file, int64_t line);
