/* Decides how often a range is read. The size of the call tree is not known until it has been
 * built, so a range can take several passes:
 *
 *   1. The first keeps whole stacks. If they fit in max_stacks, it is the only pass.
 *   2. Otherwise a survey finds the heaviest stack prefixes (see pruner.h).
 *   3. The next pass counts the samples under pruned stacks. While the tree is still too
 *      large, the pruner is tightened and this pass is repeated.
 *
 * Once the pruner keeps the least that it can, the limit is lifted, so the loop always ends. Each
 * pass has a new loader and counts from zero, but the namer is kept. Frames are therefore named
 * only once, and the indexes that the survey collected stay valid. */
#include "query/load/load.h"

#include <assert.h>

#include "query/load/loader.h"
#include "query/model/line_origins.h"
#include "query/model/titles.h"
#include "query/names/lineage.h"
#include "query/read/merged_gaps.h"
#include "query/reply/wording.h"

struct job {
	struct loader_plan plan;
	const struct request *request;
	const struct merged *merged; /* If not NULL, this is read instead of the plan's sources. */
	struct reply *reply;
};

static const char *join_targets(struct profile *p, GPtrArray *sources)
{
	g_autoptr(GPtrArray) targets = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	for (guint i = 0; i < sources->len; i++) {
		const char *target = profile_string(p, source_target(sources->pdata[i]));
		if (!g_ptr_array_find(targets, target, NULL))
			g_ptr_array_add(targets, (char *)target);
	}
	g_autofree char *joined = g_strjoinv("+", (char **)targets->pdata);
	return profile_string(p, joined);
}

/* `p` is the profile `owner`, which has the strings, or its baseline. */
static void set_names(struct profile *owner, struct profile *p, const char *recorded_by,
		      const struct filter *filter, bool has_numbers)
{
	const char *service = filter->service ?: filter->instance;
	p->recorded_by = recorded_by;
	p->service = service ? profile_string(owner, service) : NULL;
	p->target = p->service ?: p->recorded_by;
	p->picks_services = filter_picks_services(filter);
	p->slots_of = has_numbers && p->target != p->recorded_by ? p->recorded_by : NULL;
}

/* Each target numbers its own slots, so a range of several has the numbers of the first. */
static void take_lead_numbers(struct profile *owner, struct profile *p, GPtrArray *sources,
			      const struct request *request)
{
	if (!request->has_lead)
		return;
	p->slots_of = profile_string(owner, source_target(sources->pdata[0]));
	p->first_slot = request->lead_first_slot;
	p->last_slot = request->lead_last_slot;
}

static int add_range(const struct job *j, struct loader *l, const struct range *range)
{
	const struct profile *p = j->plan.profile;
	int r = loader_add_range(l, range, j->reply);
	if (r == 0 && p->samples->len > LOADER_MAX_SAMPLES)
		return reply_fail(
			j->reply, "Failed",
			"The range has more than %d million samples, too many for a format "
			"that keeps the time of each. Choose fewer slots, or a format such "
			"as svg or pprof.",
			LOADER_MAX_SAMPLES / 1000000);
	loader_finish_range(l);
	return r;
}

/* If the user named no range, the baseline is compared with what came after it. Makes the range
 * start after `slot`, provided that some source has a later slot. */
static void start_after(struct range *range, uint64_t slot, GPtrArray *sources)
{
	if (range->kind != RANGE_ALL && range->kind != RANGE_NEWEST)
		return;
	for (guint i = 0; i < sources->len; i++) {
		const struct source *s = sources->pdata[i];
		if (source_entry(s, source_n_entries(s) - 1)->last_slot > slot)
			range->first_slot = slot + 1;
	}
}

/* Reads a baseline that has sources of its own. */
static int add_other_baseline(const struct job *j, struct loader *l)
{
	GPtrArray *sources = j->request->baseline_sources;
	const struct request *request = j->request->baseline_request;
	struct profile *p = j->plan.profile;
	loader_read_from(l, sources, request);
	int r = add_range(j, l, &request->range);
	loader_read_from(l, j->plan.sources, j->request);
	if (r < 0 || loader_is_full(l))
		return r;
	profile_make_baseline(p);
	set_names(p, p->baseline, join_targets(p, sources), &request->filter, true);
	take_lead_numbers(p, p->baseline, sources, request);
	return 0;
}

/* Reads the baseline, if there is one, and then the range. One loader reads both, so that they
 * share their tables. */
static int add_ranges(const struct job *j, struct loader *l)
{
	struct range range = j->request->range;
	if (j->request->baseline_request) {
		int r = add_other_baseline(j, l);
		if (r < 0 || loader_is_full(l))
			return r;
	} else if (j->request->has_baseline) {
		int r = add_range(j, l, &j->request->baseline);
		if (r < 0 || loader_is_full(l))
			return r;
		profile_make_baseline(j->plan.profile);
		start_after(&range, j->request->baseline.last_slot, j->plan.sources);
	}
	return add_range(j, l, &range);
}

static void add_merged_parts(const struct job *j, struct loader *l)
{
	for (size_t i = 0; i < j->merged->n_parts && !loader_is_full(l); i++) {
		if (i)
			profile_make_baseline(j->plan.profile);
		loader_add_merged(l, j->merged, &j->merged->parts[i]);
		loader_finish_range(l);
	}
}

/* Makes one pass over the slots. If the stacks do not fit, returns -E2BIG and sends no error to the
 * client. */
static int read_once(const struct job *j)
{
	profile_start_over(j->plan.profile);
	if (!j->merged && line_origins_are_wanted(j->request))
		j->plan.profile->line_origins = line_origins_new();
	auto_free(loader) l = loader_new(&j->plan);
	int r = 0;
	if (j->merged)
		add_merged_parts(j, l);
	else
		r = add_ranges(j, l);
	return r == 0 && loader_is_full(l) ? -E2BIG : r;
}

/* A listener must get each slot exactly once, so with a listener there is a single pass, pruned as
 * hard as possible. The listener still sees the whole stacks, in the stored slots. */
static int read_until_it_fits(struct job *j)
{
	struct loader_plan *plan = &j->plan;
	bool is_once = plan->listener && !plan->listener->is_alone;
	int r = is_once ? -E2BIG : read_once(j);
	if (r != -E2BIG)
		return r;
	auto_free(pruner) pruner =
		pruner_new(plan->profile, plan->namer, is_once ? 0 : plan->max_stacks);
	plan->pruner = pruner;
	if (!is_once && (r = read_once(j)) < 0)
		return r;
	do {
		if (!pruner_tighten(pruner))
			plan->max_stacks = SIZE_MAX;
		r = read_once(j);
	} while (r == -E2BIG);
	return r;
}

static void warn_of_missing_units(const struct profile *p, struct reply *reply)
{
	for (guint i = 0; i < p->objects->len; i++) {
		const struct object *o = profile_object(p, i);
		if (o->lacks_split_units && 100 * o->n_self >= MAX(p->n_samples, 1))
			reply_warning(reply,
				      "Inlined calls are missing in %s: it has split DWARF, and "
				      "not all of its .dwo files were found. Put them beside it, "
				      "or their package at %s.dwp.",
				      o->name, o->path);
	}
}

struct profile *load_nothing(GPtrArray *sources, const struct request *request)
{
	struct profile *p = profile_new();
	p->measure = request->filter.measure;
	set_names(p, p, join_targets(p, sources), &request->filter, true);
	take_lead_numbers(p, p, sources, request);
	return p;
}

static int load(struct job *j, struct profile **ret)
{
	auto_free(profile) p = profile_new();
	p->measure = j->request->filter.measure;
	set_names(p, p,
		  j->merged ? profile_string(p, j->merged->target)
			    : join_targets(p, j->plan.sources),
		  &j->request->filter, !j->merged);
	j->plan.request = j->request;
	j->plan.profile = p;
	j->plan.namer = namer_new(p, j->reply);
	j->plan.filter = &j->request->filter;
	j->plan.max_stacks = j->request->max_stacks;
	if (j->merged)
		namer_take_merged(j->plan.namer, j->merged);
	struct sightings sightings;
	sightings_init(&sightings);
	j->plan.sightings = &sightings;
	int r = read_until_it_fits(j);
	if (r == 0)
		lineage_join(p, &sightings);
	sightings_clear(g_steal_pointer(&j->plan.sightings));
	namer_free(j->plan.namer);
	if (r < 0)
		return r;
	if (j->plan.sources)
		take_lead_numbers(p, p, j->plan.sources, j->request);
	if (p->line_origins)
		line_origins_finish(p->line_origins, p);
	profile_add_up(p);
	titles_give(p, j->request);
	warn_of_missing_units(p, j->reply);
	if (p->n_unlabelled)
		reply_warning(
			j->reply,
			"Left out %s that an earlier version of profd stored without a service.",
			wording_count(p->n_unlabelled, "sample").text);
	*ret = g_steal_pointer(&p);
	return 0;
}

int load_profile(GPtrArray *sources, const struct request *request, enum load_depth depth,
		 struct reply *reply, struct profile **ret)
{
	return load_profile_and_tell(sources, request, depth, reply, NULL, ret);
}

int load_profile_and_tell(GPtrArray *sources, const struct request *request, enum load_depth depth,
			  struct reply *reply, const struct load_listener *listener,
			  struct profile **ret)
{
	struct job j = {
		{.depth = depth, .sources = sources, .listener = listener}, request, NULL, reply};
	return load(&j, ret);
}

struct profile *load_merged(const struct merged *m, const struct request *request,
			    enum load_depth depth, struct reply *reply)
{
	assert(m);
	struct profile *p = NULL;
	struct job j = {{.depth = depth}, request, m, reply};
	load(&j, &p); /* Only a scan can fail. */
	assert(p);
	p->has_estimates = request->filter.services;
	p->picks_services |= m->has_shares;
	merged_gaps_warn(m, reply);
	return p;
}
