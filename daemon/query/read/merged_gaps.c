#include "query/read/merged_gaps.h"

#include "base/clock.h"
#include "query/reply/wording.h"
#include "store/fleet/fleet_rows.h"

/* Shorter gaps get no warning, because recent slots may still be on their way to ClickHouse. */
#define SLACK_NS (120.0 * NSEC_PER_SEC)

static const struct merged_slots *slots_at(const struct merged_part *part, guint index)
{
	return &g_array_index(part->slots, struct merged_slots, index);
}

static void warn_of_silent_hosts(const struct merged_part *part, double end_ns, const char *owner,
				 struct reply *reply)
{
	const char *example = NULL;
	uint64_t n_silent = 0;
	double host_end_ns = 0;
	for (guint i = 0; i < part->slots->len; i++) {
		const struct merged_slots *s = slots_at(part, i);
		host_end_ns = MAX(host_end_ns, (double)s->end_wall_ns);
		if (i + 1 < part->slots->len && slots_at(part, i + 1)->host == s->host)
			continue;
		if (end_ns - host_end_ns > SLACK_NS && !n_silent++)
			example = s->host;
		host_end_ns = 0;
	}
	if (n_silent)
		reply_warning(reply,
			      "Missing from %s: the end, on %s (%s%s). Recording stopped there, or "
			      "the push is behind.",
			      owner, wording_count(n_silent, "host").text, example,
			      n_silent > 1 ? ", ..." : "");
}

static void warn_of_part(const struct merged_part *part, const char *owner, struct reply *reply)
{
	double start_ns = G_MAXDOUBLE, end_ns = 0;
	uint64_t n_missed = 0;
	for (guint i = 0; i < part->slots->len; i++) {
		start_ns = MIN(start_ns, (double)slots_at(part, i)->summary.start_wall_ns);
		end_ns = MAX(end_ns, (double)slots_at(part, i)->end_wall_ns);
		n_missed += slots_at(part, i)->n_missed;
	}
	double early_ns = start_ns - (double)part->since_ns;
	double late_ns = MIN((double)part->until_ns, (double)clock_ns(CLOCK_REALTIME)) - end_ns;
	if (part->since_ns != INT64_MIN && early_ns > SLACK_NS)
		reply_warning(reply, "Missing from %s: the first %s.", owner,
			      wording_duration(early_ns).text);
	if (late_ns > SLACK_NS)
		reply_warning(reply, "Missing from %s: the last %s.", owner,
			      wording_duration(late_ns).text);
	warn_of_silent_hosts(part, end_ns, owner, reply);
	if (n_missed)
		reply_warning(reply,
			      "Missing from %s, or from just before it: %s, gone before they could "
			      "be sent.",
			      owner, wording_count(n_missed, "slot").text);
}

void merged_gaps_warn(const struct merged *m, struct reply *reply)
{
	if (m->lacks_shard)
		reply_warning(reply, "This answer is partial: a shard of ClickHouse is down, and "
				     "the hosts that it holds are left out.");
	if (m->is_unreplicated)
		reply_warning(reply, "This answer may be partial. " FLEET_UNREPLICATED_TEXT);
	if (m->lacks_names)
		reply_warning(reply, "Some stacks are not in ClickHouse. Their samples count, but "
				     "have no names.");
	for (size_t i = 0; i < m->n_parts; i++)
		warn_of_part(&m->parts[i], i + 1 < m->n_parts ? "the baseline" : "the range",
			     reply);
}
