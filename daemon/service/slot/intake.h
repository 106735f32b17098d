/* An intake receives the samples of one target. It finds the slots that a sample belongs to, fills
 * in each slot's summary, and hands the slot to the writer once its last sample has been added.
 *
 * The intake is the lowest layer that a sample passes through, and it is called in the middle of a
 * drain of the ring. So it never calls the layers above it, which might start another drain, and it
 * tells its owner of events only through an alarm. */
#pragma once

#include "service/loop/parts.h"
#include "service/select/selection.h"
#include "service/slot/incident_rules.h"
#include "service/slot/open_waits.h"
#include "service/slot/series.h"
#include "service/slot/slot_clock.h"

/* The options that stay fixed for the length of a slot. The strings are borrowed. */
struct intake_options {
	unsigned frequency_hz;
	bool wall;
	char **threads; /* The threads to record, or NULL for all. */
	const char *launcher;
};

/* The daemon's figures for a slot's summary. The first four are running totals, and a slot gets
 * their increase since the previous slot. The others describe the moment at which the slot ends. */
struct intake_figures {
	uint64_t n_lost; /* The target's samples that found no room in the ring. */
	uint64_t n_tables_evicted, n_side_band_lost, self_cpu_ns;
	uint64_t self_rss_bytes;
	const char *notes[2]; /* Each may be NULL. */
};

/* A tap adds data of its own, such as call counts, to each slot as the slot ends. */
struct slot_tap {
	void (*fill)(void *context, struct draft *draft);
	/* Called when the recording is paused, stopped, reset or given another selector. It must
	 * remove the tap before it returns. */
	done_fn *on_break;
	void *context;
};

struct intake {
	/* The owner keeps this first group of fields up to date. */
	struct intake_options options; /* Used for the next slot that is opened. */
	struct selection *selection;   /* Borrowed. NULL while nothing is selected. */
	/* When the selection was opened; 0 until the processes that it had then have joined. */
	uint64_t followed_since_ns;
	bool is_paused;
	bool keeps_symbols;         /* Keep symbol files even if no slot refers to them. */
	const struct slot_tap *tap; /* NULL if there is no tap. */
	/* Rings when the target may need less from the kernel: a slot has gone to the writer, and
	 * either no slot is open or the open one no longer records waits. */
	struct alarm lightened;
	/* The engine calls this after it has ended all targets' slots at a boundary. */
	done_fn *on_boundary;
	void *owner;

	/* The number by which BPF knows the target. It is kept until the last slot has gone to the
	 * writer, and is -1 otherwise. */
	int id;
	const struct daemon_parts *parts;
	const struct slot_clock *clock;
	struct directory *directory; /* Set when the first slot is opened. */
	struct series series;
	struct open_waits waits;
	struct draft *closed;          /* Set from intake_cut() to intake_seal(). */
	struct intake_figures figures; /* As of the end of the last slot. */
	GPtrArray *notes;              /* The notes of the last slot with samples. */
	struct incidents incidents;
	uint64_t last_dead_pid;
	/* The callers of intake_settle() whose slots have not yet gone to the writer. */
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

/* Returns the cgroups of a container selector or a glob, or NULL. */
static inline struct cgroup_set *intake_set(const struct intake *in)
{
	return in->selection ? selection_set(in->selection) : NULL;
}

/* Whether a slot that has ended still waits for the stacks of waiting threads. */
bool intake_awaits_stacks(const struct intake *in);

/* Opens the first slot. */
void intake_start(struct intake *in, uint64_t time_ns, const struct intake_figures *now);
/* Notes that the target may have appeared, disappeared, been paused or been resumed at
 * `time_ns`. */
void intake_note_activity(struct intake *in, uint64_t time_ns);
/* Reads the target's CPU time, which brings the open slot up to the present. */
void intake_measure(struct intake *in);
/* Gives a draft the selector, and the notes on what the selection has missed. Each slot gets them
 * as it ends, so call this only before the selection is freed. */
void intake_note_selection(struct intake *in, struct draft *d);

/* A boundary ends a slot in two steps, with a drain of the ring between them. intake_cut() closes
 * the open slot and opens the next. It returns whether it did, and only then must intake_seal()
 * follow, to complete the closed slot's summary. */
bool intake_cut(struct intake *in, uint64_t time_ns);
void intake_seal(struct intake *in, const struct intake_figures *now);
/* Ends the open slot at the time of the last measurement. If `goes_on`, opens the next slot
 * there. */
void intake_end_slot(struct intake *in, bool goes_on, const struct intake_figures *now);
/* Discards the open slot without using up a slot number, unless a pending sample holds it. Returns
 * whether it was discarded. */
bool intake_abandon(struct intake *in);

/* Appends to `portions` a struct portion for each of the target's slots that gets a part of the
 * sample. */
void intake_share(struct intake *in, const struct sample_record *record, GArray *portions);
void intake_take_member(struct intake *in, const struct member_record *record);

/* Calls `done`, never at once, when the slots that have ended so far and their symbol files have
 * been written. */
void intake_settle(struct intake *in, done_fn *done, void *context);
/* Restarts the slot numbers and clears the notes and incidents, after the target's history was
 * deleted. */
void intake_start_over(struct intake *in);
/* Whether the symbol file is needed by a slot that is not written yet. */
bool intake_needs_symbols(const struct intake *in, const struct object_id *id);
