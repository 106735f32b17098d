/* The one thread that changes the history. What it is asked is done in order. */
#pragma once

#include "config/settings.h"
#include "runtime/language.h"
#include "service/loop/alarm.h"
#include "store/history/history.h"

/* What is on disk of one target. The counts are since the daemon's start or the last reset. */
struct ledger {
	struct history_extent extent;
	uint64_t n_samples, n_lost, n_truncated;
	uint64_t n_unread[MAX_LANGUAGES]; /* In the order of `languages`. */
	int error;                        /* Why the last slot could not be written, or 0. */
};

struct writer;

/* Blocks while it takes stock. On failure *ret_error says why; the caller g_free()s it. */
int writer_open(sd_event *event, const struct settings *settings, struct writer **ret,
		char **ret_error);
/* Finishes its work first. */
void writer_free(struct writer *w);

/* For the calls that history.h allows from any thread. */
const struct history *writer_history(const struct writer *w);
/* The targets that had a folder at the start. */
char *const *writer_first_targets(const struct writer *w);
struct ledger writer_ledger(struct writer *w, const char *target);
struct history_room writer_room(struct writer *w);

/* Takes the host's name, pack_after and the retention limits. */
void writer_configure(struct writer *w, const struct settings *settings);
/* Takes over `tables` and `slot`. If it cannot be written, or too much waits for the disk already,
 * its samples count as lost in the next slot that is written. */
void writer_add_slot(struct writer *w, const char *target, struct slot_tables *tables,
		     struct slot *slot);
void writer_symbols_changed(struct writer *w, const char *target);
/* Pins the range, unless too much waits for the disk already. */
void writer_add_incident(struct writer *w, const char *target, const struct pin *incident);
/* Packs and applies retention. That also happens by itself, at least once a minute. */
void writer_tidy(struct writer *w);

/* Is asked about a symbol file that no stored slot refers to. If it lets the file go, it must have
 * it saved again before the next slot that does. */
typedef bool writer_release_fn(void *context, const char *target, const struct object_id *id);
void writer_ask_before_removal(struct writer *w, writer_release_fn *release, void *context);

/* `error` is a negative errno, or else 0 or what writer_run()'s job returned. */
typedef void writer_fn(void *context, int error);

/* Runs the job on the writer's thread. */
void writer_run(struct writer *w, int (*job)(struct history *h, void *context), writer_fn *done,
		void *context);
/* Calls back when all that was asked before has been done. */
void writer_sync(struct writer *w, writer_fn *done, void *context);
void writer_reset(struct writer *w, const char *target, writer_fn *done, void *context);
/* Replaces a file in the root, durably. */
void writer_put_file(struct writer *w, const char *name, GBytes *content, writer_fn *done,
		     void *context);
