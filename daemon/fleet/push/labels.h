/* Which labels the host had when. A slot does not hold its labels, and may be sent long after the
 * settings have changed, so the pusher keeps a list of the changes beside its cursor. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/cleanup.h"

#define LABELS_FILE_NAME "labels"

struct labels;

/* Reads the list in the folder, and notes the labels that the pusher starts with: names and values
 * in turn, or NULL. The folder and the path, which is as for settings_load(), outlive the result.
 */
int labels_open(int dir_fd, const char *settings_path, char *const current[], struct labels **ret);
void labels_free(struct labels *l);
DEFINE_AUTO_FREE(labels)

/* Reads the settings again, and notes a change. Fails only if the list cannot be written. */
int labels_follow(struct labels *l);

/* Appends those of that moment in RowBinary. Before the list begins, its first entry's. */
void labels_put(const struct labels *l, int64_t wall_ns, GByteArray *row);
