/* The pruner shortens stacks, for a range whose call tree would not fit in memory. A pruned stack
 * consists of
 *
 *   the prefix that it shares with many other stacks, "[pruned]", and its innermost calls.
 *
 * The range is read twice: a survey finds the common prefixes, and only then are samples counted.
 * Pruning while counting would take one pass, but a call that became common late would lack its
 * early samples, and a comparison would show that as growth.
 *
 * The survey fills two outlines (outline.h). The one by function decides how long a prefix is kept.
 * The smaller one by frame decides how much of that prefix also keeps its lines and addresses. The
 * totals of functions, lines and calls stay exact, because whole_costs.h counts them before a stack
 * is pruned. */
#pragma once

#include "query/names/namer.h"

#define PRUNED_LABEL "[pruned]"

struct pruner;

/* A new pruner is in its survey. It aims at a call tree of at most `max_stacks` nodes. */
struct pruner *pruner_new(struct profile *profile, struct namer *namer, uint32_t max_stacks);
void pruner_free(struct pruner *p);
DEFINE_AUTO_FREE(pruner)

bool pruner_is_surveying(const struct pruner *p);
/* Adds a stack to the survey. `frames` holds uint32_t, outermost first. */
void pruner_survey(struct pruner *p, const GArray *frames, uint64_t weight_ns);
/* Starts the survey of another range. Each range has outlines of its own, so that a long range
 * cannot crowd out the stacks of a short one. */
void pruner_begin_survey(struct pruner *p);

/* The first call ends the survey, and each later call makes the pruner keep less. Returns false
 * once it keeps no prefixes at all. The size of the tree then depends only on the program's
 * code. */
bool pruner_tighten(struct pruner *p);

/* Prunes the stack in `frames`, in place. The outermost `n_roots` frames always stay. Returns true
 * if calls were left out. */
bool pruner_prune(struct pruner *p, GArray *frames, size_t n_roots, bool is_wait);
