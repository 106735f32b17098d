/* Tells BPF the mappings of processes, so that it can walk their stacks by itself. */
#pragma once

#include "kernel/program.h"

struct images;

int images_open(struct program *program, struct images **ret);
void images_free(struct images *i);
DEFINE_AUTO_FREE(images)

/* Replaces the image's mappings with these, which are sorted and were true at mappings_ns. If that
 * fails, as with -ENOSPC, it has none, and its samples come with copies of the stack. */
int images_publish(struct images *i, uint64_t image, const struct mapping_entry *mappings,
		   uint32_t n_mappings, uint64_t mappings_ns);
void images_withdraw(struct images *i, uint64_t image);
/* Whether -ENOSPC is for the lists that are in use, and so will not pass by itself. */
bool images_are_crowded(const struct images *i);

/* To be called once a slot: makes the room of lists that were withdrawn a slot ago free again. */
void images_tick(struct images *i);
