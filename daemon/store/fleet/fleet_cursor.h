/* The fleet cursor records how much of each target's history has been sent to ClickHouse.
 * profd-fleet writes the file, and profd reads it for `status`. docs/file-format.md describes
 * it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct fleet_place {
	uint64_t next_slot; /* Every slot before it was sent, or is counted as missed. */
	uint64_t n_missed;
	/* The number of the slot that was sent last. Its start time distinguishes it from a slot
	 * that gets the same number after the target is reset. */
	uint64_t sent_slot;
	int64_t sent_start_ns; /* 0 if no slot has been sent. */
};

struct fleet_cursor {
	char *destination;     /* The URL and the database that are pushed to, or NULL. */
	int64_t succeeded_ns;  /* The wall-clock time of the last successful push, or 0. */
	char *error;           /* Why the last push failed, or NULL if it did not. */
	GHashTable *by_target; /* Maps a target's name to its struct fleet_place. */
};

struct fleet_cursor *fleet_cursor_new(void);
void fleet_cursor_free(struct fleet_cursor *c);
DEFINE_AUTO_FREE(fleet_cursor)

/* Returns the target's entry in the cursor. A new target gets an entry of zeros. */
struct fleet_place *fleet_cursor_place(struct fleet_cursor *c, const char *target);

/* Reads the cursor from dir_fd, which is LAYOUT_FLEET_DIR. Returns -EBADMSG if the file is damaged,
 * and -EPROTONOSUPPORT if a newer version wrote it. */
int fleet_cursor_read(int dir_fd, struct fleet_cursor **ret);
/* Replaces the file atomically, and syncs it to disk. */
int fleet_cursor_write(int dir_fd, const struct fleet_cursor *c);
