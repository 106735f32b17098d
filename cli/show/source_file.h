/* Finds the source file that a cell of the type `source` names, and decides whether to show it.
 *
 * The path comes from a profiled program, and the reader is often root. So a file is read only if
 * that program's user may read it, or if it lies in a folder that the reader has named. */
#pragma once

#include <jansson.h>

enum source_verdict {
	SOURCE_SHOWN,
	SOURCE_MISSING,   /* Or it is no text, or too large, or the reader may not read it. */
	SOURCE_UNCHECKED, /* Shown, though nothing tells whether it is the version that ran. */
	SOURCE_PRIVATE,
	SOURCE_CHANGED,
	SOURCE_ELSEWHERE, /* The program saw other files than we do. */
	N_SOURCE_VERDICTS,
};

/* Each tail of the path is tried in the NULL-terminated `folders` first. Sets *ret_text only if the
 * text is to be shown; the caller g_free()s it. */
enum source_verdict source_file_read(char *const folders[], const json_t *cell, char **ret_text);
