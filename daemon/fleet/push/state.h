/* The pusher's own folder under the root, and the cursor and the labels in it. */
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

/* Makes the folder and locks it, and leaves root's privileges behind. The settings came from
 * `settings_path`, which outlives the result. */
int state_open(const struct settings *s, const char *settings_path, const struct endpoint *endpoint,
	       struct state **ret, char **ret_error);
void state_free(struct state *s);
DEFINE_AUTO_FREE(state)

int state_save(struct state *s, char **ret_error);
int state_follow_labels(struct state *s, char **ret_error);
