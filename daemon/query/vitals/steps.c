#include "query/vitals/steps.h"

#include "base/clock.h"
#include "base/text/parse.h"
#include "query/read/scan.h"
#include "query/vitals/periods.h"

#define MAX_SLOT_ROWS 1000
#define MAX_STEP_ROWS 180

/* From five minutes on they are multiples of SUMS_GRID_NS, so that stored sums fit them. */
static const int round_steps_s[] = {1,   2,   5,    10,   15,   30,    60,    120,   300,
				    600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400};

static int64_t round_step_ns(const struct source *source, const struct range *range)
{
	struct slot_summary first, last;
	if (!scan_find_ends(source, range, &first, &last) ||
	    last.number - first.number < MAX_SLOT_ROWS)
		return STEP_SLOT;
	/* Time that was not recorded makes no rows. */
	double slot_ns = (double)MAX(first.duration_ns, last.duration_ns);
	double length_ns = MIN((double)(last.number - first.number + 1) * slot_ns,
			       (double)slot_summary_end_ns(&last) - (double)first.start_wall_ns);
	size_t i = 0;
	while (i + 1 < G_N_ELEMENTS(round_steps_s) &&
	       1e9 * round_steps_s[i] * MAX_STEP_ROWS < length_ns)
		i++;
	return round_steps_s[i] * (int64_t)NSEC_PER_SEC;
}

int steps_choose(GPtrArray *sources, const struct request *request, struct reply *reply,
		 int64_t *ret_ns)
{
	const char *text = request_option(request, "step");
	uint64_t step_ns = STEP_SLOT;
	if (text && g_ascii_strcasecmp(text, "slot") != 0 &&
	    (parse_duration(text, &step_ns) < 0 || step_ns > INT64_MAX))
		return reply_fail(
			reply, "Failed",
			"--step takes a duration such as 10s or 1h, or `slot`, not \"%s\".", text);
	*ret_ns = (int64_t)step_ns;
	bool is_free = !text && request_is_text(request) && request->range.kind != RANGE_AFTER;
	for (guint i = 0; i < sources->len && is_free; i++) {
		int64_t own_ns = round_step_ns(sources->pdata[i], &request->range);
		*ret_ns = MAX(*ret_ns, own_ns);
	}
	return 0;
}
