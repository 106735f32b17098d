/* Reads a translation: V8's recipe for turning a frame of optimized code back into the
 * interpreter's frames. It names the functions that are active at one point of the code, and a
 * bytecode in each. */
#pragma once

#include "base/cursor.h"
#include "runtime/v8/code/v8_formats.h"

#define V8_MAX_TRANSLATED_FRAMES 64

struct v8_translated_frame {
	int32_t bytecode_offset; /* -1 at the entry into the function. */
	int32_t literal;         /* The function's index among the code's literals. */
};

/* All translations of one piece of code. */
struct v8_translations {
	const struct v8_format *format;
	struct cursor bytes;
	/* How many more instructions may be read. Translations share them, so a hostile array could
	 * otherwise take time in the square of its size. */
	uint32_t n_steps_left;
};

/* Writes the JavaScript frames of the translation that begins at `index`, outermost first. Returns
 * their number, or 0 if they cannot be read. */
uint32_t v8_translation_read(struct v8_translations *all, uint64_t index,
			     struct v8_translated_frame frames[static V8_MAX_TRANSLATED_FRAMES]);
