/* What the parts of a recording share. */
#pragma once

#include "base/clock.h"
#include "service/select/selection.h"
#include "service/slot/series.h"
#include "service/target/incident_rules.h"
#include "service/target/recording.h"

struct recording {
	struct engine *engine;
	struct target_config config;
	int id;                      /* Kept until the last slot is out; else -1. */
	struct selection *selection; /* NULL until its lookup has succeeded. */
	bool keeps_symbols;
	bool looking, sampling;
	uint64_t looked_ns;
	char *problem;

	struct series series;
	struct open_waits waits;
	const struct slot_tap *tap; /* Or NULL. */
	struct alarm tidy;
	struct draft *closed; /* Between a cut and its seal. */
	struct engine_totals totals;
	uint64_t n_lost;
	GPtrArray *notes;
	struct incidents incidents;
	uint64_t bound_ns; /* When the selection was opened. */
	GQueue settlings;
	writer_fn *reset_done; /* While the history is being deleted. */
	void *reset_context;
};

static inline bool recording_is_present(const struct recording *r)
{
	return r->selection && selection_present(r->selection);
}

static inline bool recording_is_paused(const struct recording *r)
{
	return r->config.paused || r->reset_done;
}

/* recording.c */
int recording_set_sampling(struct recording *r, bool sampling);
/* Takes over `problem`, which may be NULL. */
void recording_set_problem(struct recording *r, char *problem);

/* recording_slots.c */
void recording_open_draft(struct recording *r, uint64_t time_ns);
void recording_note_activity(struct recording *r, uint64_t time_ns);
/* Brings the open slot up to the present. */
void recording_catch_up(struct recording *r);
/* Ends the open slot now. If `next` is given, another follows with its options. */
void recording_end_slot(struct recording *r, const struct target_config *next);
void recording_break_tap(struct recording *r);
series_fn recording_on_slot;

/* recording_selection.c */
void recording_look_up(struct recording *r);
int recording_bind_selection(struct recording *r, const struct found *found);
/* A pid whose processes have all ended can never match again. */
bool recording_may_match(const struct recording *r);
/* After each slot: notices that what is selected has ended, come back or moved. */
void recording_follow_selection(struct recording *r);

/* recording_settle.c */
void recording_advance_settlings(struct recording *r);
