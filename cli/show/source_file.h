/* Finds the source file that a cell of the type `source` names, and decides whether to show it.
 *
 * The path comes from a profiled program, and profctl is often run by root. So a file is read only
 * if that program's user may read it, or if it is in a folder given with --source-dir. */
#pragma once

#include <jansson.h>

#include "cli/show/source_roots.h"

enum source_verdict {
	SOURCE_SHOWN,
	SOURCE_MISSING,   /* Not found, not text, too large, or not readable by us. */
	SOURCE_UNCHECKED, /* Shown, though nothing tells whether it is the version that ran. */
	/* The program's user is not known to have access. */
	SOURCE_PRIVATE,
	/* The file is, or may be, another version than the one that ran. */
	SOURCE_CHANGED,
	SOURCE_ELSEWHERE, /* The path may have meant another file to the program. */
	/* Why the files of the program's container are out of reach. */
	SOURCE_CONTAINER_ENDED,
	SOURCE_CONTAINER_CLOSED, /* To us. */
	SOURCE_CONTAINERS_DIFFER,
	SOURCE_PACKAGED, /* Its path is made from a package's name, and no folder has it. */
	N_SOURCE_VERDICTS,
};

/* Looks first in the NULL-terminated `folders`, trying the cell's path with ever more leading
 * components removed, and then at the path itself: in the program's container, and on the host.
 * The path of a file in a package is looked for whole, and only in the folders' source roots.
 * Sets *ret_text only if the text is to be shown; the caller g_free()s it. */
enum source_verdict source_file_read(char *const folders[], struct source_roots *roots,
				     const json_t *cell, char **ret_text);
