/* What V8's pieces of code in the catalog have in common, and what a function needs of its
 * script. */
#pragma once

#include "bpf/runtime/v8/v8_code_records.h"
#include "runtime/runtime.h"

struct v8_piece {
	struct runtime_code head;
	enum v8_record_kind kind;
};

/* The first member of a script. Functions and code know only positions, and their script turns
 * those into files and lines. */
struct v8_source {
	struct v8_piece piece;
	/* `function` has V8's name for the function that begins at `start`. This sets its file and
	 * first line, and may replace its name, with strings that last as long as the script does.
	 * It returns the line of `position`, or 0. Both positions may be negative, for unknown. */
	uint32_t (*locate)(const struct v8_source *script, int32_t start, int32_t position,
			   struct runtime_function *function);
};

/* Returns a text from BPF (v8_code_records.h) in UTF-8. */
char *v8_piece_text(struct cursor text);
