/* Shortens stacks, for a range whose call tree would not fit in memory. A pruned stack is
 *
 *   the beginning that it shares with many others, "[pruned]", and its innermost calls.
 *
 * The range is read twice: a survey finds the common beginnings, and only then are samples counted.
 * Pruning while counting would take one reading, but a call that became common late would lack its
 * early samples, and a comparison would show that as growth. */
#pragma once

#include "query/names/namer.h"

#define PRUNED_LABEL "[pruned]"

struct pruner;

/* It starts by surveying, for a tree of at most `max_stacks`. */
struct pruner *pruner_new(struct profile *profile, struct namer *namer, uint32_t max_stacks);
void pruner_free(struct pruner *p);
DEFINE_AUTO_FREE(pruner)

bool pruner_is_surveying(const struct pruner *p);
/* `frames` are uint32_t, outermost first. */
void pruner_survey(struct pruner *p, const GArray *frames, uint64_t weight_ns);
/* What follows is another range. Each has its own share, so a long one crowds out no short one. */
void pruner_survey_anew(struct pruner *p);

/* Ends the survey, or if that has ended, keeps less from now on. False if it now keeps the least
 * that it can, which grows only with the program's code. */
bool pruner_tighten(struct pruner *p);

/* Changes `frames` in place. The first `n_roots` always stay. True if calls were left out. */
bool pruner_prune(struct pruner *p, GArray *frames, size_t n_roots, bool is_wait);
