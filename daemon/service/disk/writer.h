/* The writer is the one thread that changes the history on disk. The functions below queue tasks
 * for it, and it runs them in order, so the event loop never waits for the disk. */
#pragma once

#include "config/settings.h"
#include "runtime/language.h"
#include "service/loop/alarm.h"
#include "store/history/history.h"

/* A summary of what has been written for one target. The counts are since the daemon's start or the
 * target's last reset. */
struct ledger {
	struct history_extent extent;
	uint64_t n_samples, n_lost, n_truncated;
	uint64_t n_unread[MAX_LANGUAGES]; /* In the order of `languages`. */
	int error;                        /* Why the last slot could not be written, or 0. */
};

struct writer;

/* Opens the history, and blocks while it takes inventory of the files. On failure *ret_error says
 * why; the caller g_free()s it. */
int writer_open(sd_event *event, const struct settings *settings, struct writer **ret,
		char **ret_error);
/* Waits for the queued tasks, syncs the history, and frees the writer. */
void writer_free(struct writer *w);

/* Returns the history. Use it only for the calls that history.h allows from any thread. */
const struct history *writer_history(const struct writer *w);
/* Returns the names of the targets that had a folder when the daemon started. */
char *const *writer_first_targets(const struct writer *w);
struct ledger writer_ledger(struct writer *w, const char *target);
struct history_room writer_room(struct writer *w);

/* Applies the host name, pack_after and the retention limits from the settings. */
void writer_configure(struct writer *w, const struct settings *settings);
/* Queues a slot to be written, and takes ownership of `tables` and `slot`. If the write fails or
 * the queue is full, the slot's samples are counted as lost in the next slot that is written. */
void writer_add_slot(struct writer *w, const char *target, struct slot_tables *tables,
		     struct slot *slot);
/* Has the disk usage of the target's symbol files measured again. */
void writer_symbols_changed(struct writer *w, const char *target);
/* Pins the incident's range of slots, unless the queue is full. */
void writer_add_incident(struct writer *w, const char *target, const struct pin *incident);
/* Packs old slots and applies retention. The writer also does this on its own, at least once a
 * minute. */
void writer_tidy(struct writer *w);

/* Called on the event loop before the writer removes a symbol file that no stored slot refers to.
 * Returns whether the file may be removed. If so, the callee must have it saved again before
 * another slot refers to it. */
typedef bool writer_release_fn(void *context, const char *target, const struct object_id *id);
void writer_ask_before_removal(struct writer *w, writer_release_fn *release, void *context);

/* A completion callback. `error` is a negative errno on failure. On success it is 0, or the result
 * of writer_run()'s job. */
typedef void writer_fn(void *context, int error);

/* Runs the job on the writer's thread. */
void writer_run(struct writer *w, int (*job)(struct history *h, void *context), writer_fn *done,
		void *context);
/* Applies retention, and calls `done` when that and all earlier tasks have run. It does not wait
 * for the slots to be synced to the disk. */
void writer_settle(struct writer *w, writer_fn *done, void *context);
void writer_reset(struct writer *w, const char *target, writer_fn *done, void *context);
/* Replaces a file in the history's root folder, atomically and durably. */
void writer_put_file(struct writer *w, const char *name, GBytes *content, writer_fn *done,
		     void *context);
