#include "query/report/view.h"

#include "query/reply/wording.h"
#include "query/report/command_line.h"

int view_check_waits(const struct query *q, const struct profile *p, const char *range)
{
	if (!measure_counts(p->measure, SAMPLE_WAIT) || !p->n_slots_without_waits)
		return 0;
	if (p->n_slots_with_waits) {
		reply_warning(q->reply, "Waits were not recorded in %s of the %s.",
			      wording_count(p->n_slots_without_waits, "slot").text, range);
		return 0;
	}
	const char *option = measures[p->measure].enabled_by;
	const char *name = q->merged ? p->target : source_target(q->sources->pdata[0]);
	g_autofree char *slots = profile_range_text(p);
	g_autofree char *text = g_strdup_printf(
		"Waits were not recorded in the %s (%s). To record them: profctl enable %s --%s, "
		"or `%s: true` for the target in profd.yaml.",
		range, slots, command_line_target(name), option, option);
	if (!measure_counts(p->measure, SAMPLE_CPU))
		return reply_fail(q->reply, "Failed", "%s", text);
	reply_warning(q->reply, "This is CPU time alone. %s", text);
	return 0;
}
