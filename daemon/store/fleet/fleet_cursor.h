/* How far each target has been sent to ClickHouse. profd-fleet writes it, and profd reads it for
 * `status`. docs/fleet.md describes the file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct fleet_place {
	uint64_t next_slot; /* Every slot before it was sent, or is counted as missed. */
	uint64_t n_missed;
	/* The slot that was sent last. Its time tells it from a later one of the same number. */
	uint64_t sent_slot;
	int64_t sent_start_ns; /* 0 if there is none. */
};

struct fleet_cursor {
	char *destination;     /* Or NULL. */
	int64_t succeeded_ns;  /* When a round last went well, by the wall clock; or 0. */
	char *error;           /* Why the last one failed, or NULL. */
	GHashTable *by_target; /* A name -> its struct fleet_place. */
};

struct fleet_cursor *fleet_cursor_new(void);
void fleet_cursor_free(struct fleet_cursor *c);
DEFINE_AUTO_FREE(fleet_cursor)

/* The target's place, which starts as zeros. */
struct fleet_place *fleet_cursor_place(struct fleet_cursor *c, const char *target);

/* dir_fd is LAYOUT_FLEET_DIR. -EBADMSG: damaged. -EPROTONOSUPPORT: from a newer version. */
int fleet_cursor_read(int dir_fd, struct fleet_cursor **ret);
/* Durably. */
int fleet_cursor_write(int dir_fd, const struct fleet_cursor *c);
