/* The "gaps" of an object: the ranges of code that no unwind table describes. Each byte of a gap
 * has a mark, in which infer.c and trace.c record what they learn. A byte is "settled" once the
 * frame at its instruction has been decided. */
#pragma once

#include "arch/x86_64/code/decoder.h"
#include "arch/x86_64/code/frame.h"
#include "base/intern.h"
#include "elf/unwind/rows.h"

#define MARK_MAX_INDEX ((1U << 24) - 1)

struct mark {
	/* The index of a step while `traced`, and of a frame once `settled`. */
	uint32_t index : 24;
	uint32_t entry : 1;      /* A symbol or a call says that a function begins here. */
	uint32_t pointed_at : 1; /* An instruction takes this address, or data holds it. */
	uint32_t traced : 1;     /* An instruction of the trace in progress begins here. */
	uint32_t settled : 1;
	uint32_t weak : 1;     /* Settled only because a call before it might return. */
	uint32_t function : 1; /* Settled as the start of a function. */
	uint32_t returns : 1;  /* That function was seen to return. */
};

struct gap {
	uint64_t start, end;
	size_t first_mark;
};

struct gaps {
	const struct segments *segments;
	struct decoder *decoder;
	struct rows *rows;
	const struct rows *hints; /* See struct unclear. May be NULL. */
	struct gap *all;          /* Sorted by address. */
	size_t n_gaps;
	struct mark *marks;
	size_t n_marks;
	struct intern frames;
};

/* Finds the gaps between the committed rows. Padding at the start of a gap gets the rule of the
 * code before it instead, which saves a row for most functions. */
struct gaps *gaps_new(const struct segments *segments, struct rows *rows);
/* Makes a gap of each struct unwind_function in `functions`, even if it has rows. Sorts the
 * array. */
struct gaps *gaps_new_over(const struct segments *segments, struct rows *rows, GArray *functions);
void gaps_free(struct gaps *gaps);
DEFINE_AUTO_FREE(gaps)

/* Both return NULL for an address in no gap. */
const struct gap *gaps_find(const struct gaps *gaps, uint64_t address);
struct mark *gaps_mark(const struct gaps *gaps, uint64_t address);

static inline struct mark *gap_mark(const struct gaps *gaps, const struct gap *gap,
				    uint64_t address)
{
	return &gaps->marks[gap->first_mark + (address - gap->start)];
}

/* Returns the frame of a settled byte. */
static inline const struct frame *gaps_frame(const struct gaps *gaps, const struct mark *mark)
{
	return (const struct frame *)gaps->frames.items + mark->index;
}
