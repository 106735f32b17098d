/* A file beside the socket that says how far each target has counted in this boot. It is never
 * synced, and it outlasts a daemon that is killed, which can then go on without skipping numbers.
 *
 * The boot's id alone would not do: a disk can lose its last writes while the host stays up, as
 * when it is on the network. If the file cannot be had, numbers are skipped, which is safe. */
#pragma once

#include "store/history/history.h"

struct slot_counter;

/* Resumes the history's targets by what an earlier daemon left. The history outlives the slot
 * counter.
 */
struct slot_counter *slot_counter_open(const char *socket_path, const char *boot_id,
				       struct history *history);
/* Removes the file. */
void slot_counter_free(struct slot_counter *w);

/* On the history's thread, after slots have been added. */
void slot_counter_update(struct slot_counter *w);
