/* The `services --fleet` view has a row for each service, with the mean over the hosts on which it
 * ran. --by host and --by container split the rows. */
#include "query/fleet/fleet_usage.h"
#include "query/reply/wording.h"

int view_fleet_services(const struct query *q, const struct profile *p)
{
	const struct filter *filter = &q->request->filter;
	if (filter->by == SPLIT_THREAD || filter->by == SPLIT_PROCESS)
		return reply_fail(q->reply, "Failed",
				  "services splits only by container or host. For --by %s, try "
				  "threads or functions.",
				  split_names[filter->by]);
	auto_free(profile) strings = profile_new();
	struct fleet_grouping grouping = {true, filter->by == SPLIT_CONTAINER,
					  filter->by == SPLIT_HOST};
	g_autoptr(GArray) all = fleet_usage_collect(q->merged->parts, filter, grouping, strings);
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct service_row));
	for (guint i = 0; i < all->len; i++) {
		const struct service_row *row = &g_array_index(all, struct fleet_usage, i).row;
		if (row->n_hosts && usage_is_any(&row->usage))
			g_array_append_vals(rows, row, 1);
	}

	if (request_is_text(q->request)) {
		reply_hold(q->reply, true);
		reply_span(q->reply, STYLE_HEADING, "%s%s%s", p->target, *p->target ? ", " : "",
			   p->fleet_scope);
		reply_line(q->reply, STYLE_PLAIN, " on %s",
			   wording_count(p->hosts->len, "host").text);
		reply_time_span(q->reply, STYLE_PLAIN, p->start_wall_ns);
		reply_span(q->reply, STYLE_PLAIN, " to ");
		reply_time_span(q->reply, STYLE_PLAIN, p->end_wall_ns);
		reply_line(q->reply, STYLE_PLAIN, ". CPU is the mean over a service's hosts.");
		reply_blank_line(q->reply);
		reply_hold(q->reply, false);
	}
	int r = service_table_write(q, rows);
	if (r == 0 && !rows->len)
		reply_line(q->reply, STYLE_PLAIN, "No %sservice ran in that range.",
			   filter->services ? "such " : "");
	if (r == 0 && slot_summary_lost(&p->sum))
		reply_line(q->reply, STYLE_YELLOW, "Lost %s, which may have been of any service.",
			   wording_count(slot_summary_lost(&p->sum), "sample").text);
	return r;
}
