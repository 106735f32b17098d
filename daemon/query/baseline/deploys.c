#include "query/baseline/deploys.h"

#include "base/clock.h"
#include "query/read/scan.h"
#include "query/scope/tally.h"
#include "query/scope/wanted.h"
#include "store/slot/labels.h"
#include "store/slot/value_names.h"

/* The search looks this far back at first, and eight times as far with each further try. */
#define FIRST_REACH_NS (900 * NSEC_PER_SEC)
/* The end of a slot and the start of the next may differ by a little. */
#define MARGIN_NS ((int64_t)(5 * NSEC_PER_MSEC))

struct search {
	const struct filter *filter;
	const char *service;
	/* The newest deploy so far in the current source. */
	char *labels, *details;
	uint64_t number, time_ns;
};

void deploy_clear(struct deploy *d)
{
	g_clear_pointer(&d->service, g_free);
	g_clear_pointer(&d->details, g_free);
}

struct range deploys_range_of(struct period period)
{
	int64_t since_ns = MIN(period.start_ns, INT64_MAX - MARGIN_NS) + MARGIN_NS;
	int64_t until_ns = MAX(period.end_ns, INT64_MIN + MARGIN_NS) - MARGIN_NS;
	return (struct range){.kind = RANGE_TIME,
			      .is_derived = true,
			      .last_slot = RANGE_OPEN_END,
			      .since_ns = since_ns,
			      .until_ns = MAX(since_ns, until_ns)};
}

static bool is_wanted(const struct filter *filter, const char *service, const char *labels)
{
	g_autofree char *own = service ? labels_get(labels, LABEL_SERVICE) : NULL;
	return wanted_labels(filter, labels) && g_strcmp0(own, service) == 0;
}

static void offer(struct search *s, const struct slot_event *e, uint64_t number)
{
	if (!g_str_equal(e->kind, EVENT_DEPLOY) || !is_wanted(s->filter, s->service, e->labels) ||
	    (s->labels && number == s->number && e->time_ns < s->time_ns))
		return;
	g_free(s->labels);
	g_free(s->details);
	*s = (struct search){s->filter, s->service, g_strdup(e->labels), g_strdup(e->details),
			     number,    e->time_ns};
}

static bool search_sums(void *search, const struct pack_sums *sums, const struct source *source)
{
	for (guint i = 0; i < sums->runs->len; i++) {
		const struct sums_run *run = sums_run(sums, i);
		for (uint32_t k = run->events.first; k < run->events.end; k++) {
			const struct sums_event *e =
				&g_array_index(sums->events, struct sums_event, k);
			offer(search,
			      &(struct slot_event){sums_string(sums, e->labels),
						   sums_string(sums, e->kind),
						   sums_string(sums, e->details), e->time_ns},
			      run->summary.number + e->slot);
		}
	}
	return true;
}

static int search_pack(void *search, const struct source *source, struct pack *pack, size_t first,
		       size_t end)
{
	for (size_t i = first; i < end; i++) {
		auto_free(slot_values) values = NULL;
		int r = pack_values(pack, i, &values);
		if (r < 0)
			return r;
		for (size_t k = 0; k < slot_n_events(values); k++)
			offer(search, slot_event(values, k), pack_summary(pack, i)->number);
	}
	return 0;
}

/* Replaces *best if the source has a newer deploy in the range. */
static void search_source(const struct source *source, const struct range *range, struct search s,
			  struct deploy *best)
{
	scan_quietly(source, range, &(struct scan_visitor){search_pack, &s, search_sums});
	g_autofree char *labels = s.labels, *details = s.details;
	struct slot_summary slot;
	if (!labels || source_find_summary(source, s.number, &slot) < 0)
		return;
	int64_t time_ns = (int64_t)((uint64_t)slot.start_wall_ns + s.time_ns);
	if (best->details && best->time_ns >= time_ns)
		return;
	deploy_clear(best);
	*best = (struct deploy){labels_get(labels, LABEL_SERVICE),
				g_steal_pointer(&details),
				time_ns,
				{slot.start_wall_ns, slot_summary_end_ns(&slot)}};
}

bool deploys_find_newest(const struct subject *s, const char *service, struct period within,
			 struct deploy *ret)
{
	*ret = (struct deploy){0};
	struct period rest = within;
	for (double reach_ns = FIRST_REACH_NS; !ret->details && rest.end_ns > rest.start_ns;
	     reach_ns *= 8) {
		struct period part = rest;
		if ((double)rest.end_ns - reach_ns > (double)rest.start_ns + NSEC_PER_SEC)
			part.start_ns = (int64_t)((double)rest.end_ns - reach_ns);
		struct range range = deploys_range_of(part);
		for (guint i = 0; i < s->sources->len; i++)
			search_source(s->sources->pdata[i], &range,
				      (struct search){&s->request.filter, service}, ret);
		rest.end_ns = part.start_ns;
	}
	return ret->details;
}

/* The first and the last slot in which a service ran, and what events they have. */
struct life {
	const struct filter *filter;
	const char *service;
	struct period period;
	bool has_start, has_exit;
};

static void note_life(struct life *l, const struct slot_summary *slot,
		      const struct slot_values *values)
{
	bool ran = false, started = false, exited = false;
	g_autoptr(GArray) tallies = tallies_of(slot, values);
	for (guint i = 0; i < tallies->len && !ran; i++)
		ran = is_wanted(l->filter, l->service,
				g_array_index(tallies, struct tally, i).labels);
	for (size_t i = 0; ran && i < slot_n_events(values); i++) {
		const struct slot_event *e = slot_event(values, i);
		if (is_wanted(l->filter, l->service, e->labels)) {
			started |= g_str_equal(e->kind, EVENT_START);
			exited |= g_str_equal(e->kind, EVENT_EXIT);
		}
	}
	if (ran && slot->start_wall_ns < l->period.start_ns) {
		l->period.start_ns = slot->start_wall_ns;
		l->has_start = started;
	}
	if (ran && slot_summary_end_ns(slot) > l->period.end_ns) {
		l->period.end_ns = slot_summary_end_ns(slot);
		l->has_exit = exited;
	}
}

static int note_lives(void *life, const struct source *source, struct pack *pack, size_t first,
		      size_t end)
{
	for (size_t i = first; i < end; i++) {
		auto_free(slot_values) values = NULL;
		int r = pack_values(pack, i, &values);
		if (r < 0)
			return r;
		note_life(life, pack_summary(pack, i), values);
	}
	return 0;
}

struct period deploys_trim_to_life(const struct subject *s, const char *service,
				   struct period period)
{
	struct life l = {&s->request.filter, service, {INT64_MAX, INT64_MIN}};
	struct range range = deploys_range_of(period);
	for (guint i = 0; i < s->sources->len; i++)
		scan_quietly(s->sources->pdata[i], &range, &(struct scan_visitor){note_lives, &l});
	return (struct period){l.has_start ? l.period.start_ns : period.start_ns,
			       l.has_exit ? l.period.end_ns : period.end_ns};
}
