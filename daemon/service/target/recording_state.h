/* The private state of a recording, shared by recording.c and recording_selection.c. */
#pragma once

#include "service/target/recording.h"

struct recording {
	const struct daemon_parts *parts;
	struct engine *engine;
	struct target_config config;
	/* The recording owns intake.selection, which is NULL until a lookup has succeeded. */
	struct intake intake;
	bool looking, sampling;
	uint64_t looked_ns;
	char *problem;

	writer_fn *reset_done; /* Set while the history is being deleted. */
	void *reset_context;
};

/* recording.c */
int recording_set_sampling(struct recording *r, bool sampling);
/* Takes ownership of `problem`, which may be NULL, and logs it if it is new. */
void recording_set_problem(struct recording *r, char *problem);

/* recording_selection.c */
void recording_look_up(struct recording *r);
/* Opens or updates the selection from the result of a lookup. A lookup that failed is not an error
 * here: the recording goes on waiting. */
int recording_bind_selection(struct recording *r, const struct found *found);
/* Returns false for a pid selector whose processes have all exited, since it can never match
 * again. */
bool recording_may_match(const struct recording *r);
/* Called after each slot, to notice that what is selected has ended, come back or moved. */
done_fn recording_follow_selection;
