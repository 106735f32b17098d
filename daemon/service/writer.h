/* The one thread that changes the history. What it is asked is done in order. */
#pragma once

#include "config/settings.h"
#include "service/alarm.h"
#include "store/history.h"

/* What is on disk of one target. The counts are since the daemon's start or the last reset. */
struct ledger {
	struct history_extent extent;
	uint64_t n_samples, n_lost, n_truncated, n_python_unread;
	int error; /* Why the last slot could not be written, or 0. */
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

/* Takes the host's name and the retention limits. */
void writer_configure(struct writer *w, const struct settings *settings);
/* Takes over `tables` and `slot`. If it cannot be written, or too much waits for the disk already,
 * its samples count as lost in the next slot that is written. */
void writer_add_slot(struct writer *w, const char *target, struct slot_tables *tables,
		     struct slot *slot);
void writer_symbols_changed(struct writer *w, const char *target);
/* Applies retention. That also happens by itself, once a minute. */
void writer_tidy(struct writer *w);

/* `error` is 0 or a negative errno. */
typedef void writer_fn(void *context, int error);

/* Calls back when all that was asked before has been done. */
void writer_sync(struct writer *w, writer_fn *done, void *context);
void writer_reset(struct writer *w, const char *target, writer_fn *done, void *context);
/* Replaces a file in the root, durably. */
void writer_put_file(struct writer *w, const char *name, GBytes *content, writer_fn *done,
		     void *context);
