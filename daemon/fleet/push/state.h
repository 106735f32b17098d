/* Keeps the pusher's state on disk: the cursor and the list of labels, in a folder of its own under
 * the root of the history. A lock on that folder keeps a second pusher from running. */
#pragma once

#include "fleet/database/endpoint.h"
#include "fleet/push/labels.h"
#include "store/fleet/fleet_cursor.h"

struct state {
	const char *root_path;
	int root_fd, dir_fd;
	struct fleet_cursor *cursor;
	struct labels *labels;
};

/* Creates and locks the folder, drops root's privileges, and reads the cursor and the labels. The
 * settings came from `settings_path`, which must outlive the result. */
int state_open(const struct settings *s, const char *settings_path, const struct endpoint *endpoint,
	       struct state **ret, char **ret_error);
void state_free(struct state *s);
DEFINE_AUTO_FREE(state)

/* Writes the cursor to disk. */
int state_save(struct state *s, char **ret_error);
int state_follow_labels(struct state *s, char **ret_error);

/* Tables that an older profd made have no room for services. Slots are sent to them all the same,
 * and the first function notes that on disk. Once `fleet init` has added the room, the second
 * rewinds the cursor if there is such a note. */
int state_owe_shares(struct state *s, char **ret_error);
int state_repay_shares(struct state *s, char **ret_error);
