#include "query/scope/narrow.h"

#include "query/scope/overlap.h"
#include "query/scope/wanted.h"
#include "store/slot/value_names.h"

static void remove_labels(struct slot_values *v, const GPtrArray *removed, bool of_target)
{
	guint n = 0;
	for (guint i = 0; i < v->values->len; i++) {
		const struct slot_value *value = slot_value(v, i);
		if (*value->labels ? !g_ptr_array_find((GPtrArray *)removed, value->labels, NULL)
				   : !of_target)
			g_array_index(v->values, struct slot_value, n++) = *value;
	}
	g_array_set_size(v->values, n);
	n = 0;
	for (guint i = 0; i < v->events->len; i++) {
		const struct slot_event *event = slot_event(v, i);
		if (*event->labels ? !g_ptr_array_find((GPtrArray *)removed, event->labels, NULL)
				   : !of_target)
			g_array_index(v->events, struct slot_event, n++) = *event;
	}
	g_array_set_size(v->events, n);
}

/* Makes the values of a tally's labels agree with the tally, which has been reduced. */
static void reduce_values(struct slot_values *v, const struct tally *t)
{
	const struct {
		const char *name;
		uint64_t value;
	} parts[] = {{VALUE_SAMPLES, t->n_samples},
		     {VALUE_TRUNCATED, t->n_truncated},
		     {VALUE_RUNNABLE, t->runnable_ns},
		     {VALUE_BLOCKED, t->blocked_ns},
		     {VALUE_CPU, t->cpu_ns}};
	for (size_t i = 0; i < slot_n_values(v); i++) {
		struct slot_value *value = &g_array_index(v->values, struct slot_value, i);
		for (size_t k = 0; value->labels == t->labels && k < G_N_ELEMENTS(parts); k++)
			if (g_str_equal(value->name, parts[k].name))
				value->value = parts[k].value;
	}
}

static enum share judge(const struct request *request, const struct source *source,
			const struct slot_summary *s, struct tally *t)
{
	if (!wanted_labels(&request->filter, t->labels))
		return SHARE_NONE;
	if (!request->overlap)
		return SHARE_ALL;
	if (!s->n_more_slots)
		return overlap_judge(request->overlap, source, s, t);
	return overlap_judge_period(request->overlap, source,
				    (struct period){s->start_wall_ns, slot_summary_end_ns(s)},
				    t->labels);
}

enum narrowing narrow_slot(const struct request *request, const struct source *source,
			   struct slot_summary *s, struct slot_values *values)
{
	if (!narrow_is_needed(request))
		return NARROW_COUNTS;
	bool picks_services = filter_picks_services(&request->filter), is_changed = picks_services,
	     is_taken = false;
	g_autoptr(GArray) tallies = tallies_of(s, values);
	g_autoptr(GPtrArray) removed = g_ptr_array_new();
	struct tally sum = {0};
	for (guint i = 0; i < tallies->len; i++) {
		struct tally *t = &g_array_index(tallies, struct tally, i);
		enum share share = judge(request, source, s, t);
		is_changed |= share != SHARE_ALL;
		if (share == SHARE_NONE) {
			is_taken |= wanted_labels(&request->filter, t->labels);
			g_ptr_array_add(removed, (char *)t->labels);
			continue;
		}
		if (share == SHARE_SOME && s->n_more_slots)
			return NARROW_MIXED;
		if (share == SHARE_SOME)
			reduce_values(values, t);
		sum.n_samples += t->n_samples;
		sum.n_truncated += t->n_truncated;
		sum.runnable_ns += t->runnable_ns;
		sum.blocked_ns += t->blocked_ns;
		sum.cpu_ns += t->cpu_ns;
	}
	if (request->overlap && removed->len == tallies->len &&
	    (is_taken || overlap_is_covered(request->overlap, source, s, &request->filter)))
		return NARROW_COVERED;
	if (!is_changed)
		return NARROW_COUNTS;

	if (values)
		remove_labels(values, removed, picks_services);
	s->n_samples = sum.n_samples;
	s->n_truncated = sum.n_truncated;
	s->runnable_ns = sum.runnable_ns;
	s->blocked_ns = sum.blocked_ns;
	s->cpu_ns = sum.cpu_ns;
	return tally_has_samples(&sum) ? NARROW_COUNTS : NARROW_EMPTY;
}

bool narrow_keeps_thread(const struct request *request, const struct source *source,
			 uint64_t number, const char *labels, uint32_t tid)
{
	return wanted_labels(&request->filter, labels) &&
	       (!request->overlap ||
		overlap_counts_thread(request->overlap, source, number, labels, tid));
}

static void narrow_part(const struct filter *filter, const struct merged *m,
			struct merged_part *part)
{
	g_autofree struct tally *tallies = g_new0(struct tally, part->slots->len);
	for (guint i = 0; i < part->samples->len; i++) {
		const struct merged_samples *s =
			&g_array_index(part->samples, struct merged_samples, i);
		const char *labels =
			g_array_index(m->threads, struct merged_thread, s->like.thread).labels;
		struct slot_sample sum = s->like;
		sum.n_more = (uint32_t)MIN(s->n_samples - 1, UINT32_MAX);
		if (wanted_labels(filter, labels ?: ""))
			tally_add_sample(&tallies[s->slots], m->tables, &sum);
	}
	/* The samples' times are weighted by host already, and a summary's are not. */
	for (guint i = 0; i < part->slots->len; i++) {
		struct slot_summary *s =
			&g_array_index(part->slots, struct merged_slots, i).summary;
		s->n_samples = tallies[i].n_samples;
		s->n_truncated = tallies[i].n_truncated;
		s->cpu_ns = tallies[i].cpu_ns / slot_summary_weight(s);
		s->runnable_ns = tallies[i].runnable_ns / slot_summary_weight(s);
		s->blocked_ns = tallies[i].blocked_ns / slot_summary_weight(s);
	}
}

void narrow_merged(const struct filter *filter, struct merged *m)
{
	for (size_t i = 0; filter->services && i < m->n_parts; i++)
		narrow_part(filter, m, &m->parts[i]);
}
