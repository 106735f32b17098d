/* The source of vitals: what the kernel has counted for each target and for its active services.
 * It joins target_vitals.h to the intakes, their selections and the directory. */
#pragma once

#include "service/slot/intake.h"

struct vitals_source;

struct vitals_source *vitals_source_new(const struct daemon_parts *parts,
					struct directory *directory);
void vitals_source_free(struct vitals_source *s);

/* Starts to measure a target that has a new selection. The intake is borrowed until its last slot
 * has ended, or until vitals_source_forget(). */
void vitals_source_follow(struct vitals_source *s, const struct intake *in);
void vitals_source_forget(struct vitals_source *s, unsigned target_id);
/* Puts the vitals into a slot that has ended and has its summary. */
void vitals_source_end_slot(struct vitals_source *s, const struct intake *in, struct draft *d);
/* Call this after each boundary. */
void vitals_source_tick(struct vitals_source *s);
