/* One interface to everything that produces samples: the BPF program, its reader, and a source for
 * each kind of sample. The engine reaches the kernel only through this. To add a source, put a
 * folder beside timer/ and wait/, and call it from sources.c. */
#pragma once

#include "service/sample/resolver.h"
#include "service/sample/sampling_needs.h"
#include "service/slot/intake.h"

struct sources;

/* Loads the BPF program. `intakes` is an array indexed by target number, and is borrowed. On
 * failure *ret_error says why; the caller g_free()s it. */
int sources_open(const struct daemon_parts *parts, struct intake *const *intakes,
		 struct sources **ret, char **ret_error);
/* Ends all sampling, after which no more symbol files are requested. Only sources_free() may be
 * called afterwards. */
void sources_stop(struct sources *s);
void sources_free(struct sources *s);

/* Sets what is sampled for the target. On failure the target's needs are reset to nothing. */
int sources_set_needs(struct sources *s, unsigned target_id, struct sampling_needs needs);

/* Starts to read the vitals of a target that has a new selection. */
void sources_follow(struct sources *s, const struct intake *in);
/* Adds the vitals to a slot that has ended and has its summary. The caller holds the draft. */
void sources_end_slot(struct sources *s, const struct intake *in, struct draft *d);
/* Call this before a target gives back its number. */
void sources_forget(struct sources *s, unsigned target_id);

/* Processes all records that BPF has sent so far. */
void sources_drain(struct sources *s);
/* Like sources_drain(), but also scans for the threads that are waiting now. With `recapture`, even
 * the stacks that an earlier scan captured are captured again. */
void sources_scan(struct sources *s, bool recapture);
/* Does the sources' periodic work. Call it after each slot boundary. */
void sources_tick(struct sources *s);

/* Returns how many of the target's samples have been lost so far because the ring was full. */
uint64_t sources_count_lost(const struct sources *s, unsigned target_id);
/* Stores in `ret` up to two notes on what the target's slot is missing. The caller sets both to
 * NULL first. A lack of processes is reported once each time that it occurs. */
void sources_take_notes(struct sources *s, unsigned target_id, const char *ret[static 2]);

struct program *sources_program(struct sources *s);
struct resolver *sources_resolver(struct sources *s);
struct directory *sources_directory(struct sources *s);
