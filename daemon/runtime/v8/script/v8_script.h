/* A script as a piece of code in the catalog. It turns positions into files and lines, with the
 * listing that is made of its text. The catalog has a new piece for a script in each epoch, and all
 * of them share one listing (v8_script_set.h). Only the event loop's thread may call these. */
#pragma once

#include "runtime/v8/code/v8_piece.h"

/* What the walker has said of a script. It never changes. */
struct v8_script_facts {
	char *file;            /* Its path, or else the name that the program gave it. */
	uint64_t address, map; /* Where its object was, and the first word of that. */
	uint32_t thread_id, number;
	uint32_t length;     /* In UTF-16 units. */
	int32_t line_offset; /* What the program wants added to its lines. */
	GBytes *head;        /* The start of its text, or all of it. */
	bool is_wide;
};

/* What has been read of a script. */
struct v8_listing {
	GBytes *starts; /* From v8_lines_starts(), or NULL if the lines are not known. */
	GBytes *table;  /* Its source table, or NULL. */
};

struct v8_script {
	struct v8_source source;
	struct v8_script_facts facts;
	bool is_ready, is_wanted;
	/* Once it is ready: its listing, or NULL, and the function that releases that. */
	struct v8_listing *listing;
	void (*release)(struct v8_listing *listing);
};

/* These do the work of decode() and clear_code() (runtime/runtime.h) for a script's record. */
struct runtime_code *v8_script_decode(struct cursor *record);
void v8_script_clear(void *code);

/* Ends the wait for a script, and takes over a hold on the listing, which may be NULL. */
void v8_script_settle(struct v8_script *s, struct v8_listing *listing,
		      void (*release)(struct v8_listing *listing));
bool v8_script_any_unready(void);

static inline uint32_t v8_script_head_length(const struct v8_script_facts *f)
{
	return g_bytes_get_size(f->head) >> f->is_wide;
}
