#include "query/export/web/caption.h"

#include "base/clock.h"
#include "base/text/text.h"
#include "query/reply/wording.h"

char *caption_title(const struct profile *p)
{
	g_autofree char *range = profile_range_text(p);
	g_autofree char *baseline = p->baseline ? profile_range_text(p->baseline) : NULL;
	return g_strconcat(p->target, ", ", range, baseline ? " against " : "", baseline, NULL);
}

G_GNUC_PRINTF(2, 3) static void add_phrase(GString *text, const char *format, ...)
{
	if (text->len)
		g_string_append(text, " · ");
	va_list args;
	va_start(args, format);
	g_string_append_vprintf(text, format, args);
	va_end(args);
}

char *caption_facts(const struct profile *p)
{
	GString *text =
		g_string_new(p->hosts->len == 1 ? p->hosts->pdata[0]
						: wording_count(p->hosts->len, "host").text);
	g_autoptr(GDateTime) start =
		g_date_time_new_from_unix_utc(p->start_wall_ns / (int64_t)NSEC_PER_SEC);
	g_autofree char *date = g_date_time_format(start, "%F %T");
	add_phrase(text, "%s UTC", date);
	add_phrase(text, "%s active", wording_duration((double)p->sum.active_ns).text);
	add_phrase(text, "%s", wording_count(p->n_samples, "sample").text);
	add_phrase(text, "%s of %s time", wording_duration((double)p->time_ns).text,
		   measures[p->measure].adjective);
	if (p->n_slots_with_waits && !measure_counts(p->measure, SAMPLE_WAIT))
		add_phrase(text, "--measure wall adds waits");
	if (p->baseline)
		add_phrase(text, "baseline: %s active, %s",
			   wording_duration((double)p->baseline->sum.active_ns).text,
			   wording_count(p->baseline->n_samples, "sample").text);
	return g_string_free(text, FALSE);
}

static void add_filters(GString *text, const struct filter *filter)
{
	size_t i;
	json_t *value;
	json_array_foreach(filter->threads, i, value)
		add_phrase(text, "--thread %s", json_string_value(value));
	json_array_foreach(filter->pids, i, value)
		add_phrase(text, "--pid %" JSON_INTEGER_FORMAT, json_integer_value(value));
	if (filter->focus)
		add_phrase(text, "--focus %s", g_regex_get_pattern(filter->focus));
	if (filter->ignore)
		add_phrase(text, "--ignore %s", g_regex_get_pattern(filter->ignore));
	if (filter->no_kernel)
		add_phrase(text, "--no-kernel");
	if (filter->only)
		add_phrase(text, "--%s", filter->only->only_flag);
}

char *caption_caveats(const struct profile *p, const struct filter *filter)
{
	g_autoptr(GString) text = g_string_new(NULL);
	if (p->is_partial)
		add_phrase(text, "partial: not all of the cluster answered");
	add_filters(text, filter);

	uint64_t n_lost = slot_summary_lost(&p->sum);
	if (n_lost)
		add_phrase(text, "%s lost", wording_count(n_lost, "sample").text);
	uint64_t n_lost_before = p->baseline ? slot_summary_lost(&p->baseline->sum) : 0;
	if (n_lost_before)
		add_phrase(text, "%s lost in the baseline",
			   wording_count(n_lost_before, "sample").text);
	uint64_t n_cut = profile_n_cut(p);
	if (n_cut)
		add_phrase(text, "%s of stacks cut short", wording_share(n_cut, p->n_samples).text);
	if (p->n_pruned)
		add_phrase(text, "rare calls pruned from %s of stacks",
			   wording_share(p->n_pruned, p->n_samples).text);
	else if (p->baseline && p->baseline->n_pruned)
		add_phrase(text, "rare calls pruned in the baseline");
	if (p->sum.n_filtered)
		add_phrase(text, "%s of unrecorded threads left out",
			   wording_count(p->sum.n_filtered, "sample").text);
	return text_printable(text->str);
}
