/* What passes filters such as --thread and --focus, for each slot and instance. A slot's values
 * cannot tell that, so its samples are decoded. */
#pragma once

#include "query/read/source.h"
#include "query/vitals/roster.h"

struct passed;

/* Fails as load_profile() does. */
int passed_load(GPtrArray *sources, const struct request *request, struct roster *roster,
		struct reply *reply, struct passed **ret);
void passed_free(struct passed *p);
DEFINE_AUTO_FREE(passed)

/* Replaces the CPU time, samples and waits in the roster's parts, which are those of this slot.
 * Slots must come in the order of scan_range(). */
void passed_apply(struct passed *p, const struct source *source, uint64_t number);
