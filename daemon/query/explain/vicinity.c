#include "query/explain/vicinity.h"

/* An alert or a log line seldom has the very second in which its cause began or ended. */
#define N_NEAR_SLOTS 5

/* Slots are indexes into the profile's. */
struct vicinity {
	size_t first, last; /* The moment's own slots. */
	size_t nearest_dropped, its_distance;
};

static struct vicinity locate(const struct profile *p, const struct range *moment,
			      const struct unusual *u)
{
	size_t newest = u->first + u->n_slots - 1;
	struct vicinity v = {newest, newest, SIZE_MAX, SIZE_MAX};
	if (moment->kind != RANGE_TIME)
		return v;
	for (v.first = u->first; v.first < newest; v.first++)
		if (slot_summary_end_ns(&profile_slot(p, v.first)->summary) > moment->since_ns)
			break;
	for (v.last = v.first; moment->moment == MOMENT_PERIOD && v.last < newest; v.last++)
		if (profile_slot(p, v.last + 1)->summary.start_wall_ns >= moment->until_ns)
			break;
	return v;
}

/* Returns whether the slots from `first` up to `end` are kept, and notes them if they are not. */
static bool keeps(struct vicinity *v, size_t first, size_t end)
{
	size_t distance = first > v->last ? first - v->last : v->first - MIN(end - 1, v->first);
	if (distance <= N_NEAR_SLOTS)
		return true;
	if (distance < v->its_distance) {
		v->its_distance = distance;
		v->nearest_dropped = first > v->last ? first : end - 1;
	}
	return false;
}

static void narrow_judgements(struct vicinity *v, struct unusual *u)
{
	for (size_t first = 0, end = 0; first < u->n_slots; first = ++end) {
		while (end < u->n_slots && u->judgements[end].verdict > VERDICT_USUAL)
			end++;
		if (end == first || keeps(v, u->first + first, u->first + end))
			continue;
		for (size_t i = first; i < end; i++)
			u->judgements[i].verdict = VERDICT_IGNORED;
	}
}

static void narrow_stall(struct vicinity *v, struct stall *s)
{
	s->largest = (struct stall_span){0};
	for (guint i = s->spans->len; i-- > 0;) {
		struct stall_span span = g_array_index(s->spans, struct stall_span, i);
		if (!keeps(v, span.first, span.end))
			g_array_remove_index(s->spans, i);
		else if (span.wait_ns >= s->largest.wait_ns)
			s->largest = span;
	}
}

size_t vicinity_narrow(const struct profile *p, const struct range *moment, struct unusual *u,
		       GArray *stalls)
{
	struct vicinity v = locate(p, moment, u);
	narrow_judgements(&v, u);
	for (guint i = stalls->len; i-- > 0;) {
		struct stall *s = &g_array_index(stalls, struct stall, i);
		narrow_stall(&v, s);
		if (!s->spans->len)
			g_array_remove_index(stalls, i);
	}
	stalls_sort(stalls);
	return v.nearest_dropped;
}
