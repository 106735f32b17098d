/* All that records, behind one face: the BPF program, its reader, and a source for each kind of
 * sample. This is all that the engine knows of the kernel. A new source is a folder beside timer/
 * and wait/, which sources.c calls. */
#pragma once

#include "service/sample/resolver.h"
#include "service/sample/sampling_needs.h"
#include "service/slot/intake.h"

struct sources;

/* Loads the BPF program. `intakes` has a place for each target's number, and is borrowed. On
 * failure *ret_error says why; the caller g_free()s it. */
int sources_open(const struct daemon_parts *parts, struct intake *const *intakes,
		 struct sources **ret, char **ret_error);
/* Ends all sampling, after which no symbol file is asked for. Only sources_free() may follow. */
void sources_stop(struct sources *s);
void sources_free(struct sources *s);

/* If it fails, the target needs nothing. */
int sources_set_needs(struct sources *s, unsigned target_id, struct sampling_needs needs);

/* Takes in what BPF has sent. */
void sources_drain(struct sources *s);
/* The same, with the threads that are waiting now. With `afresh`, their stacks are taken again. */
void sources_scan(struct sources *s, bool afresh);
/* To be called once a slot, after it has ended. */
void sources_tick(struct sources *s);

/* The target's samples that have found no room in the ring so far. */
uint64_t sources_count_lost(const struct sources *s, unsigned target_id);
/* Gives sentences on what the target's slot lacks, each once. */
void sources_take_notes(struct sources *s, unsigned target_id, const char *ret[static 2]);

struct program *sources_program(struct sources *s);
struct resolver *sources_resolver(struct sources *s);
