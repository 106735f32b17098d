/* Looks up what a selector stands for on this host at present: a unit's cgroup, a program's real
 * path, or whether a pid exists. That can block on D-Bus or on a file system, so it runs on a
 * thread, and the result is passed to a callback on the event loop. */
#pragma once

#include <systemd/sd-event.h>

#include "service/select/survey.h"

struct found {
	struct selector selector; /* For a pid, its `birth` is filled in. */
	char *error;              /* Why the lookup failed, or NULL. */
	/* What BPF matches: a cgroup's path, a program's real path, or the selector's own value. */
	char *value;
	char *folder;         /* The cgroup's directory; NULL for other selectors. */
	bool exists;          /* Whether the unit, cgroup or file exists. */
	unsigned n_processes; /* The number in the cgroup and its descendants. */
	/* For a container selector or a glob, which have no folder; otherwise NULL. */
	struct survey *survey;
};

typedef void lookup_fn(void *context, const struct found *found);

struct lookups;

struct lookups *lookups_new(sd_event *event);
/* Both block until the lookups that were started have called back. lookups_finish() does not wait
 * for those of lookup_request(). */
void lookups_free(struct lookups *l);
void lookups_finish(struct lookups *l);

void lookup_selector(struct lookups *l, const struct selector *selector, lookup_fn *done,
		     void *context);
/* Like lookup_selector(), but also waits for the names of the containers that it finds, so that the
 * survey can say what matched. If the selector has no value, one is guessed from `name`: the unit
 * of that name, or else the running container, or else the running processes with that comm. */
void lookup_request(struct lookups *all, struct directory *directory, const char *name,
		    const struct selector *selector, lookup_fn *done, void *context);
