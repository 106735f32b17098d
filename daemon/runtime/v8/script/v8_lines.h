/* Finds the lines of a script, and the address of its source map, in a text that arrives in pieces.
 * V8 counts positions in UTF-16 units, and ends a line at LF, CR, CR LF, U+2028 and U+2029. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct v8_lines {
	uint32_t length;
	uint64_t hash;      /* Of the units, whatever their encoding was. */
	uint64_t head_hash; /* Of the first n_head of them. */
	bool is_too_large;  /* It has more than max_lines lines. */

	/* The rest is private. */
	uint32_t n_head, max_lines;
	GArray *starts;
	uint16_t last;
	unsigned n_matched; /* How much of the source map's comment has just gone by. */
	GString *url;
	uint32_t url_end;
};

struct v8_lines *v8_lines_new(uint32_t n_head, uint32_t max_lines);
void v8_lines_free(struct v8_lines *l);
DEFINE_AUTO_FREE(v8_lines)

/* Adds characters in UTF-16 if `is_wide`, and otherwise in Latin-1. */
void v8_lines_add(struct v8_lines *l, const void *text, size_t size, bool is_wide);
/* Adds UTF-8, and returns how many bytes it has taken. It stops at a character that is cut or
 * invalid. */
size_t v8_lines_add_utf8(struct v8_lines *l, const char *text, size_t size);

/* Returns the address in the text's closing sourceMappingURL comment, or NULL. */
const char *v8_lines_map_url(const struct v8_lines *l);
/* Returns the position at which each line begins, and then the length plus 1, in 32 bits each. */
GBytes *v8_lines_starts(const struct v8_lines *l);
/* Returns the line of a position, counted from 1, and sets *ret_start to where that line begins.
 * Returns 0 for a position outside the text. */
uint32_t v8_lines_find(GBytes *starts, int32_t position, uint32_t *ret_start);
