/* Names the code that a forked process has inherited, from the lists of its forebears
 * (jit_lineage.h).
 *
 * Such a list cannot simply be read as the process's own. After the fork the forebear goes on
 * compiling, often to the very addresses that the child uses for other code. And a child may write
 * to its parent's list, through the descriptor that it has inherited. So:
 *
 * - Of a jitdump, only the records from before the fork count, and those with the child's own pid.
 * - A perf map has no times. If it was written after the fork, an address is named only if all
 * lines for it agree, and the forebear has the same machine code there as the process.
 * - If it was not, its last line counts. The machine code is still compared if that can be done.
 *
 * A list is searched for the sampled addresses and never loaded, so a hundred workers do not take
 * a hundred copies. Every function blocks, and only one thread at a time may use a heritage. */
#pragma once

#include "runtime/perf_map/jit_lineage.h"
#include "runtime/perf_map/jit_news.h"

struct jit_heritage;

/* Opens the forebears' perf maps. `start_ns` is when the process began. */
struct jit_heritage *jit_heritage_new(const struct jit_lineage *lineage,
				      const struct inspected *process, uint64_t start_ns);
void jit_heritage_free(struct jit_heritage *h);
DEFINE_AUTO_FREE(jit_heritage)

/* Adds a jitdump that the process has mapped and another has written: the one with that pid in its
 * own namespace. The other arguments are as for jit_source_set_dump(). */
void jit_heritage_add_dump(struct jit_heritage *h, pid_t writer, int fd, int64_t offset_ns);
bool jit_heritage_is_empty(const struct jit_heritage *h);

/* Fills in `news` for an inherited map. Its entries have no names, and clear the ranges that have
 * been listed anew. */
void jit_heritage_read(struct jit_heritage *h, const struct inspected *process,
		       struct jit_news *news);
