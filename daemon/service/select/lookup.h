/* Looks up what a selector stands for on this host at present: a unit's cgroup, a program's real
 * path, or whether a pid exists. That can block on D-Bus or on a file system, so it runs on a
 * thread, and the result is passed to a callback on the event loop. */
#pragma once

#include <systemd/sd-event.h>

#include "service/select/selector_value.h"

struct found {
	struct selector selector; /* For a pid, its `birth` is filled in. */
	char *error;              /* Why the lookup failed, or NULL. */
	/* What BPF matches: a cgroup's path, a program's real path, or the selector's own value. */
	char *value;
	char *folder;         /* The cgroup's directory; NULL for other selectors. */
	bool exists;          /* Whether the unit, cgroup or file exists. */
	unsigned n_processes; /* The number in the cgroup and its descendants. */
};

typedef void lookup_fn(void *context, const struct found *found);

struct lookups;

struct lookups *lookups_new(sd_event *event);
/* Both block until the lookups that were started have called back. */
void lookups_free(struct lookups *l);
void lookups_finish(struct lookups *l);

void lookup_selector(struct lookups *l, const struct selector *selector, lookup_fn *done,
		     void *context);
/* Guesses a selector from a bare name: the unit of that name if there is one, or else the running
 * processes with that comm. */
void lookup_name(struct lookups *l, const char *name, lookup_fn *done, void *context);
