/* What the files behind recording.h share. */
#pragma once

#include "service/target/recording.h"

struct recording {
	const struct daemon_parts *parts;
	struct engine *engine;
	struct target_config config;
	struct intake
		intake; /* We own its selection, which is NULL until a lookup has succeeded. */
	bool looking, sampling;
	uint64_t looked_ns;
	uint64_t bound_ns; /* When the selection was opened. */
	char *problem;

	writer_fn *reset_done; /* While the history is being deleted. */
	void *reset_context;
};

/* recording.c */
int recording_set_sampling(struct recording *r, bool sampling);
/* Takes over `problem`, which may be NULL. */
void recording_set_problem(struct recording *r, char *problem);

/* recording_selection.c */
void recording_look_up(struct recording *r);
int recording_bind_selection(struct recording *r, const struct found *found);
/* A pid whose processes have all ended can never match again. */
bool recording_may_match(const struct recording *r);
/* After each slot: notices that what is selected has ended, come back or moved. */
done_fn recording_follow_selection;
