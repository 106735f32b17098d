/* Where one target's samples arrive. It finds the slots that a sample belongs to, fills in each
 * slot's summary, and hands the slot to the writer when its last sample is in.
 *
 * This is the low end of a sample's way, so that it can be called in the middle of a drain of the
 * ring: it calls nothing above it, and tells its owner of events only through an alarm. */
#pragma once

#include "service/loop/parts.h"
#include "service/select/selection.h"
#include "service/slot/incident_rules.h"
#include "service/slot/open_waits.h"
#include "service/slot/series.h"
#include "service/slot/slot_clock.h"

/* What a slot keeps throughout. The texts are borrowed. */
struct intake_options {
	unsigned frequency_hz;
	bool wall;
	char **threads; /* NULL for all. */
	const char *launcher;
};

/* Running totals, of which each slot gets the growth since the last; and what holds at its end. */
struct intake_figures {
	uint64_t n_lost; /* The target's samples that found no room in the ring. */
	uint64_t n_tables_evicted, n_side_band_lost, self_cpu_ns;
	uint64_t self_rss_bytes;
	const char *notes[2]; /* Each may be NULL. */
};

/* Adds to each slot as it ends. */
struct slot_tap {
	void (*fill)(void *context, struct draft *draft);
	/* The recording was paused, stopped, reset or given another selector. This has to take the
	 * tap off, at once. */
	done_fn *on_break;
	void *context;
};

struct intake {
	/* The owner keeps these up to date. */
	struct intake_options options; /* For the next slot that is opened. */
	struct selection *selection;   /* Borrowed. NULL while nothing is selected. */
	bool is_paused;
	bool keeps_symbols;         /* No symbol file may go for being in no slot. */
	const struct slot_tap *tap; /* Or NULL. */
	/* Rings when slots have left that needed more of the kernel than the open one does. */
	struct alarm lightened;
	done_fn *on_boundary; /* The engine calls this when a boundary has ended all targets' slots.
			       */
	void *owner;

	int id; /* By which BPF knows the target, until its last slot is out; else -1. */
	const struct daemon_parts *parts;
	const struct slot_clock *clock;
	struct series series;
	struct open_waits waits;
	struct draft *closed;          /* Between a cut and its seal. */
	struct intake_figures figures; /* At the end of the last slot. */
	GPtrArray *notes;              /* Those of the last slot that had samples. */
	struct incidents incidents;
	GQueue settlings;
};

/* Leaves the owner's fields as zeros. `target` is borrowed, and the struct must not move. */
void intake_init(struct intake *in, const struct daemon_parts *parts, const char *target,
		 const struct slot_clock *clock, struct draft_budget *budget);
void intake_clear(struct intake *in);

static inline bool intake_is_open(const struct intake *in)
{
	return in->series.open;
}

/* Whether the target has any process. */
static inline bool intake_is_present(const struct intake *in)
{
	return in->selection && selection_present(in->selection);
}

/* Whether a slot that has ended still waits for the stacks of waiting threads. */
bool intake_awaits_stacks(const struct intake *in);

/* Opens the first slot. */
void intake_start(struct intake *in, uint64_t time_ns, const struct intake_figures *now);
/* Takes note that the target may have come, gone, paused or resumed at that time. */
void intake_note_activity(struct intake *in, uint64_t time_ns);
/* Reads the target's CPU time, which brings the open slot up to the present. */
void intake_measure(struct intake *in);

/* A boundary ends a slot in two steps, with a drain of the ring between them. The first opens the
 * next slot, and returns whether there is one to seal. */
bool intake_cut(struct intake *in, uint64_t time_ns);
void intake_seal(struct intake *in, const struct intake_figures *now);
/* Ends the open slot at the last measurement, and perhaps opens another. */
void intake_end_slot(struct intake *in, bool goes_on, const struct intake_figures *now);
/* Drops the open slot as if it had never been, unless a sample is on its way to it. Returns whether
 * it did. */
bool intake_abandon(struct intake *in);

/* Appends a struct portion for each of the target's slots that gets some of the sample. */
void intake_share(struct intake *in, const struct sample_record *record, GArray *portions);
void intake_take_member(struct intake *in, const struct member_record *record);

/* Calls back, later, when the slots that have ended are on disk with their names. */
void intake_settle(struct intake *in, done_fn *done, void *context);
/* After the target's history was deleted. */
void intake_start_over(struct intake *in);
/* Whether the symbol file is needed by a slot that is not written yet. */
bool intake_needs_symbols(const struct intake *in, const struct object_id *id);
