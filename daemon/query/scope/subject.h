/* Works out what a request is about: which sources are read, and which service in them.
 *
 * NAME is a target, or else a service that some target recorded. A target that has nothing in the
 * range gives way to a service of its name. If that leaves several targets, choice.h decides
 * between them. */
#pragma once

#include "query/scope/choice.h"

struct subject {
	GPtrArray *sources; /* struct source. There is at least one, and none is empty. */
	/* The request as views get it. The filter names the service, `overlap` is set if several
	 * targets are read, and the range may have been turned into times. */
	struct request request;
	/* The sources that are left out because others cover them, but which alone have waits, and
	 * the range for them. */
	GPtrArray *waiting;
	struct range waiting_range;
	char *service, *instance; /* The filter borrows these. */
};

/* Finds the subject in the descriptors from `first_fd` on, of which there is one for each of the
 * NULL-terminated `names`. Each is a root, a target's folder or a saved file. On failure the error
 * has been sent. The result borrows from `request`. */
int subject_open(char *const names[], int first_fd, const struct request *request, enum reach reach,
		 struct reply *reply, struct subject **ret);
void subject_free(struct subject *s);
DEFINE_AUTO_FREE(subject)
