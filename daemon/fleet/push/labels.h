/* Tracks which labels the host had at which time. A slot does not store the host's labels, and may
 * be sent long after the settings have changed. So the pusher keeps a list of the changes in a file
 * beside its cursor. Where possible, a change is dated by the last edit of the settings file, and
 * not by when the pusher noticed it. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/cleanup.h"

#define LABELS_FILE_NAME "labels"

struct labels;

/* Reads the list from the folder, and records the labels that the pusher starts with. `current` has
 * names and values in turn, or is NULL. `settings_path` is as for settings_load(). It and `dir_fd`
 * must outlive the result. */
int labels_open(int dir_fd, const char *settings_path, char *const current[], struct labels **ret);
void labels_free(struct labels *l);
DEFINE_AUTO_FREE(labels)

/* Reads the settings again, and records any change of labels. Fails only if the list cannot be
 * written. */
int labels_follow(struct labels *l);

/* Appends the labels that the host had at `wall_ns`, in RowBinary. A time before the start of the
 * list gets the labels of its first entry. */
void labels_put(const struct labels *l, int64_t wall_ns, GByteArray *row);
