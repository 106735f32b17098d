/* Adds a resolved stack to a draft's tables, where stacks form a tree of nodes. */
#pragma once

#include "service/slot/draft.h"

/* Adds the `n_user` user frames and `n_kernel` kernel frames that are nearest to the leaf, and
 * returns the leaf's node. */
uint32_t draft_path_add(struct draft *d, const struct draft_sample *sample, uint32_t n_user,
			uint32_t n_kernel);
