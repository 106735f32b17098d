/* Finds out, on a thread, what a selector stands for on this host now. */
#pragma once

#include <systemd/sd-event.h>

#include "service/select/selector_value.h"

struct found {
	struct selector selector; /* With its birth, if it is a pid. */
	char *error;              /* A sentence, or NULL. */
	/* What BPF matches: a cgroup's path, a program's real path, or the selector's own value. */
	char *value;
	char *folder;         /* Where the cgroup is mounted; NULL for other selectors. */
	bool exists;          /* The unit, cgroup or file. */
	unsigned n_processes; /* In the cgroup. */
};

typedef void lookup_fn(void *context, const struct found *found);

struct lookups;

struct lookups *lookups_new(sd_event *event);
/* Both block until the lookups that were started have called back. */
void lookups_free(struct lookups *l);
void lookups_finish(struct lookups *l);

void lookup_selector(struct lookups *l, const struct selector *selector, lookup_fn *done,
		     void *context);
/* The unit of that name, or else the running processes. */
void lookup_name(struct lookups *l, const char *name, lookup_fn *done, void *context);
