/* Puts a resolved stack into a draft's tables. Stacks share most of their steps, so those are
 * remembered: looking each frame, string and node up would be most of what a sample costs the
 * daemon. */
#pragma once

#include "service/slot/draft.h"

/* Takes that many frames of each kind, from the leaf up, and returns the leaf's node. */
uint32_t draft_path_add(struct draft *d, const struct draft_sample *sample, uint32_t n_user,
			uint32_t n_kernel);
