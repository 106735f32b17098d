/* Everything is added a run at a time (store/pack/pack_sums.h), whether the run was stored or has
 * just been made from slots. A run of several slots is used only if it fits: it lies in one step,
 * the same instances count in all of its slots, and its peaks are those that are asked for.
 * Otherwise its slots are added one by one. No result may depend on where runs end. */
#include "query/vitals/periods.h"

#include "base/clock.h"
#include "query/load/load.h"
#include "query/read/copies.h"
#include "query/read/scan.h"
#include "query/reply/wording.h"
#include "query/scope/overlap.h"
#include "query/vitals/look_back.h"
#include "query/vitals/passed.h"
#include "store/folder/pins.h"
#include "store/slot/labels.h"

struct reader {
	GPtrArray *sources;
	const struct request *request;
	const struct periods_plan *plan;
	struct roster *roster;
	struct profile *profile;
	struct copies *copies;
	struct passed *passed; /* NULL unless there is a filter. */
	bool picks_services, is_stopped;
	uint64_t n_unlabelled; /* Samples that are left out because they have no service. */
	GArray *active; /* If targets overlap, a struct period for the active time of each run. */
	uint64_t estimated_ns; /* The CPU time of picked services that is only from samples. */

	/* The current source and its incidents, in order of their slots. */
	const struct source *source;
	GPtrArray *pins;
	guint next_pin;
	bool has_previous;
	struct slot_summary previous; /* The slot that was added last. */
	const char *host;             /* The current pack's. */

	bool is_open;
	struct period_sums period;
	struct usage own; /* The target's own values in the period. */
	bool is_narrowed; /* The total of the current run is that of its parts, not its summary. */
	uint64_t stamp;   /* For the groups. */
};

static struct instance *in_run(const struct reader *r, guint index)
{
	return r->roster->in_run->pdata[index];
}

bool periods_are_filtered(const struct filter *f)
{
	struct filter of_cpu = *f;
	of_cpu.measure = MEASURE_CPU;
	return filter_drops_samples(&of_cpu);
}

static void list_group(struct reader *r, struct group *group)
{
	if (!group->is_listed) {
		g_ptr_array_add(r->period.groups, group);
		group->usage = (struct usage){0};
	}
	group->is_listed = true;
}

static void finish_total(struct reader *r)
{
	struct usage *total = &r->period.total;
	const struct level *own_level = &r->roster->target.level;
	for (int a = FIRST_VITAL; a < N_AMOUNTS; a++)
		if (usage_has(&r->own, a))
			total->amounts[a] = r->own.amounts[a];
	total->measured |= r->own.measured;
	if (r->own.has_peak_rss)
		total->peak_rss_bytes = r->own.peak_rss_bytes;
	total->has_peak_rss |= r->own.has_peak_rss;
	level_put(!r->picks_services && own_level->n_known ? own_level : &r->roster->wanted_level,
		  total);
}

static void close_period(struct reader *r)
{
	struct period_sums *p = &r->period;
	if (!r->is_open)
		return;
	struct usage of_instances = {0};
	for (guint n = 0; n < p->instances->len; n++) {
		struct instance *i = p->instances->pdata[n];
		i->is_listed = false;
		usage_add(&i->group->usage, &i->usage);
		usage_add(&of_instances, &i->usage);
	}
	for (guint n = 0; n < p->groups->len; n++) {
		struct group *group = p->groups->pdata[n];
		group->is_listed = false;
		level_put(&group->level, &group->usage);
	}
	memset(of_instances.amounts, 0, sizeof(uint64_t[FIRST_VITAL]));
	usage_add(&p->total, &of_instances);
	finish_total(r);
	r->is_stopped |= !r->plan->take(r->plan->context, p);
	r->is_open = false;
}

static void open_period(struct reader *r, const struct sums_run *run)
{
	struct period_sums *p = &r->period;
	p->source = r->source;
	p->host = r->host;
	p->first = sums_first_slot(run);
	p->summary = (struct slot_summary){run->summary.number, run->summary.start_wall_ns};
	p->total = r->own = (struct usage){0};
	p->instances->len = p->groups->len = p->events->len = 0;
	r->is_open = true;
}

static int compare_pins(const void *left, const void *right)
{
	const struct pin *a = *(struct pin *const *)left, *b = *(struct pin *const *)right;
	return (a->slot > b->slot) - (a->slot < b->slot);
}

static void enter_source(struct reader *r, const struct source *source,
			 const struct slot_summary *first)
{
	if (source == r->source)
		return;
	close_period(r);
	r->source = source;
	r->has_previous = false;
	r->next_pin = 0;
	g_ptr_array_set_size(r->pins, 0);
	source_read_pins(source, r->pins);
	g_ptr_array_sort(r->pins, compare_pins);
	roster_forget_levels(r->roster);
	look_back(r->roster, source, first,
		  r->plan->step_ns != STEP_WHOLE && !r->picks_services &&
			  !periods_are_split(&r->request->filter));
}

/* Asks whether another target has the part. Returns false if that differs within the run. */
static bool judge_overlap(struct reader *r, const struct sums_run *run, struct instance *i)
{
	struct overlap *overlap = r->request->overlap;
	uint64_t *a = i->part.usage.amounts;
	struct tally t = {i->labels,
			  a[AMOUNT_SAMPLES],
			  a[AMOUNT_TRUNCATED],
			  a[AMOUNT_RUNNABLE],
			  a[AMOUNT_BLOCKED],
			  a[AMOUNT_CPU],
			  usage_has(&i->part.usage, AMOUNT_CPU)};
	struct slot_summary last = sums_last_slot(run);
	struct period time = {run->summary.start_wall_ns, slot_summary_end_ns(&last)};
	enum share share = run->summary.n_more_slots
				   ? overlap_judge_period(overlap, r->source, time, i->labels)
				   : overlap_judge(overlap, r->source, &run->summary, &t);
	i->part.counts = share != SHARE_NONE;
	r->is_narrowed |= share != SHARE_ALL;
	const uint64_t left[FIRST_VITAL] = {t.cpu_ns, t.n_samples, t.n_truncated, t.runnable_ns,
					    t.blocked_ns};
	memcpy(a, left, sizeof(left));
	return share != SHARE_SOME || !run->summary.n_more_slots;
}

/* Returns whether `group` has no other partner in this run. */
static bool pair(struct reader *r, struct group *group, const struct group *partner)
{
	bool is_free = group->stamp != r->stamp || group->partner == partner;
	group->stamp = r->stamp;
	group->partner = partner;
	return is_free;
}

/* A run has the peak of the target and that of each service. Those serve if the total, or each
 * group, is all of one service. */
static bool has_the_peaks(struct reader *r)
{
	bool is_split = periods_are_split(&r->request->filter);
	const struct group *only = NULL;
	r->stamp++;
	for (guint n = 0; n < r->roster->in_run->len && (r->is_narrowed || is_split); n++) {
		struct instance *i = in_run(r, n);
		if (!i->part.usage.amounts[AMOUNT_CPU])
			continue;
		const struct group *partner = is_split ? i->group : i->of_service;
		if (!i->service || !pair(r, i->of_service, i->part.counts ? partner : NULL))
			return false;
		if (i->part.counts && !is_split && only && only != i->of_service)
			return false;
		only = i->part.counts ? i->of_service : only;
	}
	return true;
}

static bool counts_any(const struct reader *r)
{
	for (guint n = 0; n < r->roster->in_run->len; n++)
		if (in_run(r, n)->part.counts)
			return true;
	return false;
}

/* Gathers the run, and decides which of its parts count. Returns whether it fits, as a single slot
 * always does. */
static bool judge_run(struct reader *r, const struct sums_run *run)
{
	int64_t step_ns = r->plan->step_ns;
	struct slot_summary first = sums_first_slot(run), last = sums_last_slot(run);
	bool is_one = !run->summary.n_more_slots;
	if (!is_one && step_ns > 0 && sums_step_of(&first, step_ns) != sums_step_of(&last, step_ns))
		return false;
	roster_gather(r->roster, run);
	r->is_narrowed = r->picks_services || r->passed;
	for (guint n = 0; n < r->roster->in_run->len; n++) {
		struct instance *i = in_run(r, n);
		i->part.counts = i->is_wanted;
		if (i->is_wanted && r->request->overlap && !judge_overlap(r, run, i))
			return false;
	}
	if (r->passed)
		passed_apply(r->passed, r->source, first.number);
	if (is_one)
		return true;
	/* The total of a slot that loses nothing to another target is its summary's. And each slot
	 * with a pause ends the levels of those before it. */
	bool is_shared = r->is_narrowed && !r->picks_services && counts_any(r);
	return !run->summary.paused_ns &&
	       (step_ns == STEP_WHOLE || (!is_shared && has_the_peaks(r)));
}

static void add_event(struct reader *r, const struct period_event *event)
{
	if (r->plan->step_ns == STEP_WHOLE)
		return;
	struct period_event copy = *event;
	copy.kind = roster_string(r->roster, event->kind);
	copy.details = roster_string(r->roster, event->details);
	g_array_append_val(r->period.events, copy);
}

static void add_events(struct reader *r, const struct sums_run *run)
{
	const struct pack_sums *sums = r->roster->sums;
	r->roster->target.part.counts = !r->picks_services;
	for (uint32_t n = run->events.first; n < run->events.end; n++) {
		const struct sums_event *e = &g_array_index(sums->events, struct sums_event, n);
		const struct instance *i = roster_instance_at(r->roster, e->labels);
		int64_t wall_ns = (int64_t)((uint64_t)run->summary.start_wall_ns +
					    e->slot_offset_ns + e->time_ns);
		if (i->part.counts)
			add_event(r, &(struct period_event){i, sums_string(sums, e->kind),
							    sums_string(sums, e->details), wall_ns,
							    e->pid});
	}
}

static struct usage *usage_in_period(struct reader *r, struct instance *i)
{
	if (!i->is_listed) {
		g_ptr_array_add(r->period.instances, i);
		i->usage = (struct usage){0};
		i->is_listed = true;
		list_group(r, i->group);
	}
	return &i->usage;
}

static void add_incidents(struct reader *r, const struct sums_run *run)
{
	for (; r->next_pin < r->pins->len; r->next_pin++) {
		const struct pin *pin = r->pins->pdata[r->next_pin];
		if (pin->slot > r->period.last.number)
			break;
		if (pin->slot < run->summary.number || pin_is_manual(pin) || pin->error)
			continue;
		bool has_labels = pin->labels && *pin->labels;
		struct instance *i =
			has_labels ? roster_find(r->roster, pin->labels) : &r->roster->target;
		if (has_labels ? !i->is_wanted : r->picks_services)
			continue;
		(has_labels ? usage_in_period(r, i) : &r->own)->n_events[KIND_INCIDENT]++;
		g_autofree char *details = labels_encode(
			(struct label[]){{"cause", pin->cause}, {"detail", pin->detail}}, 2);
		add_event(r, &(struct period_event){i, EVENT_INCIDENT, details, pin->time_ns});
	}
}

static void add_peaks(struct reader *r, const struct sums_run *run, uint64_t cpu_ns)
{
	const struct slot_summary *s = &run->summary;
	uint64_t peak =
		s->n_more_slots ? run->peak * !r->is_narrowed : sums_rate(cpu_ns, s->duration_ns);
	r->stamp++;
	for (guint n = 0; n < r->roster->in_run->len; n++) {
		const struct part *part = &in_run(r, n)->part;
		struct group *g = in_run(r, n)->group;
		if (!part->counts)
			continue;
		g->slot_cpu_ns = (g->stamp == r->stamp ? g->slot_cpu_ns : 0) +
				 part->usage.amounts[AMOUNT_CPU];
		g->stamp = r->stamp;
		g->usage.peak_cpu =
			MAX(g->usage.peak_cpu, s->n_more_slots
						       ? part->service_peak
						       : sums_rate(g->slot_cpu_ns, s->duration_ns));
		if (s->n_more_slots && r->is_narrowed)
			peak = MAX(peak, part->service_peak);
	}
	r->period.total.peak_cpu = MAX(r->period.total.peak_cpu, peak);
}

static void add_to_profile(struct reader *r, const struct sums_run *run, const uint64_t amounts[])
{
	struct profile *p = r->profile;
	struct slot_summary s = run->summary, last = sums_last_slot(run);
	bool is_first = !p->slots->len;
	if (is_first)
		g_array_append_vals(p->slots, &(struct profile_slot){s, r->host}, 1);
	if (!r->request->has_lead) {
		p->first_slot = is_first ? s.number : MIN(p->first_slot, s.number);
		p->last_slot = MAX(p->last_slot, last.number);
	}
	p->start_wall_ns = is_first ? s.start_wall_ns : MIN(p->start_wall_ns, s.start_wall_ns);
	p->end_wall_ns = MAX(p->end_wall_ns, slot_summary_end_ns(&last));
	p->period_ns = MIN(p->period_ns ?: UINT64_MAX, s.period_ns ?: p->period_ns);
	if (s.wait_period_ns)
		p->n_slots_with_waits += 1 + s.n_more_slots;
	else if (s.active_ns)
		p->n_slots_without_waits += 1 + s.n_more_slots;
	if (!g_ptr_array_find(p->hosts, r->host, NULL))
		g_ptr_array_add(p->hosts, (char *)r->host);
	s.cpu_ns = amounts[AMOUNT_CPU];
	s.n_samples = amounts[AMOUNT_SAMPLES];
	s.runnable_ns = amounts[AMOUNT_RUNNABLE];
	s.blocked_ns = amounts[AMOUNT_BLOCKED];
	slot_summary_add(&p->sum, &s);
	int64_t end_ns = slot_summary_end_ns(&last);
	if (r->request->overlap)
		g_array_append_vals(
			r->active,
			&(struct period){(int64_t)((uint64_t)end_ns - s.active_ns), end_ns}, 1);
}

static void add_parts(struct reader *r, const struct sums_run *run)
{
	struct period_sums *p = &r->period;
	const struct slot_summary *s = &run->summary;
	uint64_t amounts[FIRST_VITAL] = {s->cpu_ns, s->n_samples, s->n_truncated, s->runnable_ns,
					 s->blocked_ns};
	if (r->is_narrowed)
		memset(amounts, 0, sizeof(amounts));
	for (guint n = 0; n < r->roster->in_run->len; n++) {
		struct instance *i = in_run(r, n);
		if (!*i->labels && !i->is_wanted)
			r->n_unlabelled += i->part.usage.amounts[AMOUNT_SAMPLES];
		if (!i->part.counts)
			continue;
		usage_add(usage_in_period(r, i), &i->part.usage);
		if (r->picks_services && !usage_has(&i->part.usage, AMOUNT_CPU))
			r->estimated_ns += i->part.usage.amounts[AMOUNT_CPU];
		for (int a = 0; a < FIRST_VITAL && r->is_narrowed; a++)
			amounts[a] += i->part.usage.amounts[a];
	}
	if (!r->picks_services)
		usage_add(&r->own, &r->roster->target.part.usage);
	for (int a = 0; a < FIRST_VITAL; a++)
		p->total.amounts[a] += amounts[a];
	slot_summary_add(&p->summary, s);
	p->summary.wait_period_ns = p->summary.wait_period_ns ?: s->wait_period_ns;
	if (r->plan->step_ns > 0)
		add_peaks(r, run, amounts[AMOUNT_CPU]);
	add_to_profile(r, run, amounts);
}

/* Adds the run that was judged last. */
static void add_run(struct reader *r, const struct sums_run *run)
{
	const struct periods_plan *plan = r->plan;
	struct slot_summary first = sums_first_slot(run), last = sums_last_slot(run);
	bool follows_gap = r->has_previous && !look_back_connects(&r->previous, &first);
	bool is_covered = r->request->overlap && !counts_any(r) &&
			  overlap_is_covered(r->request->overlap, r->source, &run->summary,
					     &r->request->filter);
	if (r->host != r->period.host || plan->step_ns == STEP_SLOT ||
	    (plan->step_ns > 0 && (follows_gap || is_covered ||
				   sums_step_of(&first, plan->step_ns) !=
					   sums_step_of(&r->period.first, plan->step_ns))))
		close_period(r);
	if (follows_gap || look_back_ends_at(&run->summary))
		roster_forget_levels(r->roster);
	roster_carry_levels(r->roster);
	r->previous = last;
	r->has_previous = true;
	if (plan->note_time && run->summary.paused_ns < run->summary.duration_ns)
		plan->note_time(plan->context, r->host, first.start_wall_ns,
				slot_summary_end_ns(&last));
	if (is_covered)
		return;

	if (!r->is_open)
		open_period(r, run);
	r->period.last = last;
	add_parts(r, run);
	add_events(r, run);
	add_incidents(r, run);
}

static void read_from(struct reader *r, const struct source *source, const struct pack_sums *sums,
		      const struct slot_summary *first)
{
	enter_source(r, source, first);
	r->host = profile_string(r->profile, sums->label.host);
	roster_read_from(r->roster, sums);
}

static bool is_spare(const struct reader *r, const struct source *source, uint64_t number)
{
	return r->sources->len > 1 && copies_is_spare(r->copies, source, number);
}

static bool take_sums(void *reader, const struct pack_sums *sums, const struct source *source)
{
	struct reader *r = reader;
	struct slot_summary first = sums_first_slot(sums_run(sums, 0));
	read_from(r, source, sums, &first);
	for (guint i = 0; i < sums->runs->len; i++) {
		const struct sums_run *run = sums_run(sums, i);
		for (uint64_t n = 0; r->sources->len > 1 && n <= run->summary.n_more_slots; n++)
			if (is_spare(r, source, run->summary.number + n))
				return false;
		if (!judge_run(r, run))
			return false;
		add_run(r, run);
	}
	return true;
}

/* Returns the index after the last slot that a run from `first` on could have. */
static size_t find_end(const struct reader *r, const struct pack *pack, size_t first, size_t end)
{
	int64_t step_ns = r->plan->step_ns;
	size_t i = first + 1;
	while (i < end && step_ns != STEP_SLOT && !r->passed &&
	       !is_spare(r, r->source, pack_summary(pack, i)->number) &&
	       (step_ns == STEP_WHOLE || sums_step_of(pack_summary(pack, i), step_ns) ==
						 sums_step_of(pack_summary(pack, first), step_ns)))
		i++;
	return i;
}

static int take_pack(void *reader, const struct source *source, struct pack *pack, size_t first,
		     size_t end)
{
	struct reader *r = reader;
	auto_free(summer) summer = NULL;
	int result = summer_new(pack, &summer);
	if (result < 0)
		return result;
	read_from(r, source, summer_sums(summer), pack_summary(pack, first));
	bool is_one_by_one = false;
	for (size_t i = first, next; i < end; i = next) {
		uint64_t number = pack_summary(pack, i)->number;
		next = i + 1;
		/* Some of the pack's stored runs may have been added before one did not fit. */
		if (is_spare(r, source, number) ||
		    (r->has_previous && number <= r->previous.number))
			continue;
		summer_forget_runs(summer);
		next = summer_add_run(summer, i, is_one_by_one ? next : find_end(r, pack, i, end));
		if (judge_run(r, sums_run(summer_sums(summer), 0))) {
			add_run(r, sums_run(summer_sums(summer), 0));
		} else {
			is_one_by_one = true;
			next = i;
		}
	}
	return 0;
}

int periods_read(GPtrArray *sources, const struct request *request, struct roster *roster,
		 const struct periods_plan *plan, struct reply *reply, struct profile **ret)
{
	auto_free(copies) copies = NULL;
	auto_free(passed) passed = NULL;
	int result = copies_find(sources, &request->range, reply, &copies);
	if (result == 0 && periods_are_filtered(&request->filter))
		result = passed_load(sources, request, roster, reply, &passed);
	if (result < 0)
		return result;

	auto_free(profile) p = load_nothing(sources, request);
	g_autoptr(GPtrArray) pins = pins_new();
	g_autoptr(GPtrArray) instances = g_ptr_array_new();
	g_autoptr(GPtrArray) groups = g_ptr_array_new();
	g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct period_event));
	g_autoptr(GArray) active = g_array_new(FALSE, FALSE, sizeof(struct period));
	struct reader r = {sources,
			   request,
			   plan,
			   roster,
			   p,
			   copies,
			   passed,
			   filter_picks_services(&request->filter),
			   .active = active,
			   .pins = pins,
			   .period = {.instances = instances, .groups = groups, .events = events}};
	bool takes_sums = plan->step_ns != STEP_SLOT && !passed;
	result = scan_range(sources, &request->range, reply,
			    &(struct scan_visitor){take_pack, &r, takes_sums ? take_sums : NULL,
						   &r.is_stopped});
	if (result < 0)
		return result;
	close_period(&r);
	if (r.n_unlabelled)
		reply_warning(
			reply,
			"Left out %s that an earlier version of profd stored without a service.",
			wording_count(r.n_unlabelled, "sample").text);
	if (request->overlap && p->hosts->len == 1)
		p->sum.active_ns = period_union_ns(active);
	p->has_estimates = r.estimated_ns > p->sum.cpu_ns / 2;
	p->period_ns = p->period_ns ?: NSEC_PER_SEC;
	*ret = g_steal_pointer(&p);
	return 0;
}
