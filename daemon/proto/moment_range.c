#include "proto/moment_range.h"

#include <glib.h>
#include <stdbool.h>

#include "base/clock.h"

json_t *moment_range(struct named_time moment, int64_t now_ns)
{
	/* The slot of this very moment is not written yet. */
	if (moment.start_ns == now_ns && moment.length_ns == 1)
		return json_pack("{si ss}", "newest", 1, "moment", "period");

	bool is_instant = moment.length_ns <= (int64_t)NSEC_PER_SEC;
	int64_t since_ns = MIN(moment.start_ns, INT64_MAX - 1 - moment.length_ns);
	int64_t until_ns = since_ns + moment.length_ns;
	/* A slot's start, as a report prints it, has lost its last digits. It must still name that
	 * slot, and not the end of the one before. */
	if (is_instant)
		since_ns += MIN(moment.length_ns, (int64_t)NSEC_PER_MSEC) - 1;
	else if (since_ns < now_ns)
		until_ns = MIN(until_ns, now_ns);
	return json_pack("{sI sI ss}", "since_ns", (json_int_t)since_ns, "until_ns",
			 (json_int_t)until_ns, "moment", is_instant ? "instant" : "period");
}
