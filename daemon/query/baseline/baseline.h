/* Works out what `diff` compares when its baseline is not a range of slots: an earlier time, the
 * time before a deploy, or a saved file.
 *
 * The baseline is a subject of its own (query/scope/subject.h). A service may have been recorded by
 * another target then, and a file may be of another target or host. */
#pragma once

#include "query/scope/subject.h"

struct comparands {
	/* The range's request points to the baseline's sources and request. */
	struct subject *range, *baseline;
	char *name, *file_name; /* The subjects' requests borrow these. */
};

/* The arguments are those of subject_open(). With BASELINE_FILE, the last name is the file's. Tells
 * the client of any choice that it makes. On failure the error has been sent. */
int baseline_open(char *const names[], int first_fd, const struct request *request,
		  struct reply *reply, struct comparands **ret);
void comparands_free(struct comparands *c);
DEFINE_AUTO_FREE(comparands)
