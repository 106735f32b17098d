/* The heaviest beginnings of a stream of paths, found in bounded memory. A path is a list of keys,
 * outermost first. The outline only chooses: its weights are too low for whatever it forgot and met
 * again, so they are never shown. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct outline;

/* It holds up to four times `n_nodes` while paths are added. */
struct outline *outline_new(uint32_t n_nodes);
void outline_free(struct outline *o);

void outline_add(struct outline *o, const uint32_t keys[], size_t n_keys, uint64_t weight);
/* Forgets the lightest nodes, so that at most so many are left. */
void outline_thin(struct outline *o, uint32_t n_nodes);
/* How many of the path's first keys it has. */
size_t outline_depth(const struct outline *o, const uint32_t keys[], size_t n_keys);
