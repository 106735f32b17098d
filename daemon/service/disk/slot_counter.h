/* Keeps a file beside the socket with each target's next slot number in this boot.
 *
 * After an unclean stop, the history skips all slot numbers that may have been used, because their
 * slots may have been lost (history_reserve()). This file is never synced, but it survives a daemon
 * that is killed, and lets the next daemon continue without skipping numbers.
 *
 * Seeing that the boot id is unchanged would not be enough: a disk can lose its last writes while
 * the host stays up, as a network disk can. If the file is unavailable, numbers are skipped, which
 * is safe. */
#pragma once

#include "store/history/history.h"

struct slot_counter;

/* Reads the file that an earlier daemon left in this boot, if any, and resumes each target's
 * numbering from it. `history` must outlive the slot counter. */
struct slot_counter *slot_counter_open(const char *socket_path, const char *boot_id,
				       struct history *history);
/* Removes the file and frees the counter. */
void slot_counter_free(struct slot_counter *w);

/* Rewrites the file. Call it on the writer's thread, after slots have been added. */
void slot_counter_update(struct slot_counter *w);
