/* Reads the text of a script, from its process or from its file. Every call may block. */
#pragma once

#include "runtime/v8/script/v8_lines.h"
#include "runtime/v8/script/v8_script.h"

/* Each returns the lines of the script's whole text, or NULL if it cannot get that text. */

/* Takes what the walker has sent. This one does not block. */
struct v8_lines *v8_text_from_head(const struct v8_script_facts *f, uint32_t max_lines);
struct v8_lines *v8_text_from_memory(const struct v8_script_facts *f, uint32_t max_lines,
				     const struct inspected *process);
/* Checks only the file's length and its beginning. `fd` is from foreign_open(). */
struct v8_lines *v8_text_from_file(const struct v8_script_facts *f, uint32_t max_lines, int fd);
