/* An outline finds the heaviest prefixes of a stream of paths, in bounded memory. A path is a list
 * of keys, outermost first. The pruner uses it to choose which parts of a call tree to keep.
 *
 * The outline is a trie, in which a node's weight is that of the paths that went through it. When
 * the trie grows too large, its lightest nodes are evicted. No child outweighs its parent, so a
 * node is never kept without its parent. A node that is evicted and met again restarts at zero. The
 * weights can therefore be too low: they serve to choose prefixes, and are never shown. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct outline;

/* `n_nodes` is the number of nodes wanted in the end. While paths are being added, the outline
 * holds up to about four times as many. */
struct outline *outline_new(uint32_t n_nodes);
void outline_free(struct outline *o);

void outline_add(struct outline *o, const uint32_t keys[], size_t n_keys, uint64_t weight);
/* Evicts the lightest nodes, so that at most `n_nodes` are left. */
void outline_thin(struct outline *o, uint32_t n_nodes);
/* Returns the length of the longest prefix of the path that the outline has. */
size_t outline_depth(const struct outline *o, const uint32_t keys[], size_t n_keys);
