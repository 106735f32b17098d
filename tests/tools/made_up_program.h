/* The program that made-up histories are samples of.
 *
 * A sample is a random walk down a call graph in which a few calls are much likelier than the rest.
 * So, as in a real program, new stacks keep turning up however long it runs. */
#pragma once

#include "store/slot/slot.h"

#define MADE_UP_HZ 99
#define MADE_UP_START_S 1772323200
#define MADE_UP_SLOTS_PER_PACK 300

/* Makes a root with a folder for the target, which has the program's symbols. Returns that
 * folder. */
int made_up_open(const char *root, const char *target);
/* Returns the leaf of a new stack. Each `entry` below 200 leads to other stacks. */
uint32_t made_up_stack(GRand *random, struct slot_tables *t, uint32_t entry);
/* Gives the slot its number, and the start that goes with it. */
void made_up_number(struct slot_summary *s, uint64_t number);
int made_up_write(int dir_fd, uint64_t first_slot, size_t n_slots, GBytes *pack);
