/* Findings are made one at a time. The largest remaining episode is compared with all the usual
 * slots to find its causes. The finding then takes every other episode in which the main cause
 * explains at least half of the deviation. So the causes are searched for once for each finding,
 * not for each episode.
 *
 * Two unrelated events in adjacent slots form a single episode. To separate them, slots that lack
 * the cause are trimmed from the edges of an episode, and go back on the list as episodes of their
 * own. The other way round, a burst falls into several episodes if the level dips while it lasts.
 * Those turn out to have the same cause, and are joined. */
#include "query/explain/finding.h"

/* A slot at the edge of an episode is trimmed if the cause's growth in that slot is below both
 * MIN_EDGE_GROWTH of its growth in the episode and MIN_EDGE_EXCESS of the slot's excess. */
#define MIN_EDGE_GROWTH 0.1
#define MIN_EDGE_EXCESS 0.25

struct gatherer {
	const struct profile *profile;
	const struct call_tree *tree;
	const struct unusual *unusual;
	uint64_t *usual_ns; /* The self time of each node of the tree in the usual slots. */
	struct exposure usual;
};

static bool is_unusual(const struct judgement *j)
{
	return j->verdict > VERDICT_USUAL;
}

/* Returns the episode that starts at `first` and ends no later than `max_end`. Its verdict is that
 * of the slot with the largest excess, since the first and last slots of a burst hold only part of
 * it. */
static struct episode take_episode(const struct unusual *u, size_t first, size_t max_end)
{
	struct episode e = {.first = first, .end = first};
	bool is_low = u->judgements[first].verdict == VERDICT_LOW;
	double largest = -1;
	for (; e.end < max_end; e.end++) {
		const struct judgement *j = &u->judgements[e.end];
		if (!is_unusual(j) || (j->verdict == VERDICT_LOW) != is_low)
			break;
		if (j->excess > largest) {
			largest = j->excess;
			e.verdict = j->verdict;
		}
		e.has_new_mix |= j->has_new_mix;
		e.level += j->level;
		e.excess += j->excess;
	}
	e.level /= (double)(e.end - first);
	e.excess /= (double)(e.end - first);
	return e;
}

static GArray *find_episodes(const struct unusual *u)
{
	GArray *episodes = g_array_new(FALSE, FALSE, sizeof(struct episode));
	for (size_t i = 0; i < u->n_slots; i++) {
		if (!is_unusual(&u->judgements[i]))
			continue;
		struct episode e = take_episode(u, i, u->n_slots);
		g_array_append_val(episodes, e);
		i = e.end - 1;
	}
	return episodes;
}

static const struct profile_slot *slot_at(const struct gatherer *g, size_t index)
{
	return profile_slot(g->profile, g->unusual->first + index);
}

static void add_slot(const struct gatherer *g, size_t index, uint64_t self_ns[], struct exposure *e)
{
	const struct profile_slot *slot = slot_at(g, index);
	exposure_add(e, &slot->summary);
	for (size_t i = 0; i < slot->n_samples; i++) {
		const struct hit *hit = profile_hit(g->profile, slot->first_hit + i);
		self_ns[g->tree->node_of_stack[hit->stack]] += hit_weight_ns(hit);
	}
}

static bool is_sure(const struct finding *f)
{
	return f->n_causes && !f->causes[0].change.is_noise;
}

static void find_causes(const struct gatherer *g, struct finding *f)
{
	g_autofree uint64_t *self_ns = g_new0(uint64_t, g->tree->n_nodes);
	struct cause_search *s = &f->search;
	*s = (struct cause_search){g->profile,  g->tree, {.before = g->usual},
				   g->usual_ns, self_ns, .of_growth = true};
	for (size_t i = f->largest.first; i < f->largest.end; i++)
		add_slot(g, i, self_ns, &s->comparison.after);
	f->n_causes = causes_find(s, f->causes);

	/* Growth is tried first even if the level fell, since new work is the more useful thing to
	 * report. If there is no sure new work, look for what fell: the mix also changes when
	 * something stops. */
	if (f->largest.verdict != VERDICT_HIGH && (!is_sure(f) || !f->largest.has_new_mix)) {
		s->of_growth = false;
		f->n_causes = causes_find(s, f->causes);
	}
	s->before_ns = s->after_ns = NULL;
}

/* Returns a flag for each node that is true if the node's self time belongs to the cause. */
static bool *mark_nodes(const struct gatherer *g, const struct cause *cause)
{
	const struct call_node *nodes = g->tree->nodes;
	bool *marks = g_new0(bool, g->tree->n_nodes);
	for (uint32_t n = 1; n < g->tree->n_nodes; n++)
		marks[n] = profile_frame(g->profile, nodes[n].frame)->function == cause->function ||
			   (!cause->is_self && marks[nodes[n].parent]);
	return marks;
}

/* Returns true for a finding that should be dropped: only its mix is unusual, and no function
 * changed by more than sampling noise. An unusual level is reported even without a cause. */
static bool is_fluke(const struct finding *f)
{
	return f->largest.verdict == VERDICT_MIX && !is_sure(f);
}

/* Returns how far the main cause is above its usual level in these slots, in percent of a core. */
static double change_in(const struct gatherer *g, const struct finding *f, const bool marks[],
			size_t first, size_t end)
{
	struct exposure exposure = {0};
	uint64_t time_ns = 0;
	for (size_t i = first; i < end; i++) {
		const struct profile_slot *slot = slot_at(g, i);
		exposure_add(&exposure, &slot->summary);
		for (size_t h = 0; h < slot->n_samples; h++) {
			const struct hit *hit = profile_hit(g->profile, slot->first_hit + h);
			time_ns +=
				marks[g->tree->node_of_stack[hit->stack]] ? hit_weight_ns(hit) : 0;
		}
	}
	return exposure_percent(&exposure, time_ns) - f->causes[0].change.before;
}

/* Returns true if the episode belongs to the finding. `marks` comes from mark_cause(). */
static bool accounts_for(const struct gatherer *g, const struct finding *f, const bool marks[],
			 const struct episode *e)
{
	if ((e->verdict == VERDICT_LOW) != (f->largest.verdict == VERDICT_LOW))
		return false;
	if (is_fluke(f))
		return e->verdict == VERDICT_MIX && e->excess <= f->largest.excess;
	if (!f->n_causes)
		return true;
	/* When there is simply more of the usual work, the cause is near the root of the tree. Such
	 * a cause would appear to explain any episode, even one with new work. */
	if (e->has_new_mix && !f->largest.has_new_mix && f->search.of_growth)
		return false;

	double change = change_in(g, f, marks, e->first, e->end);
	return (f->search.of_growth ? change : -change) >= e->excess / 2;
}

static double size_of(const struct episode *e)
{
	return e->excess * (double)(e->end - e->first);
}

static struct episode largest_of(GArray *episodes)
{
	const struct episode *largest = &g_array_index(episodes, struct episode, 0);
	for (guint i = 1; i < episodes->len; i++)
		if (size_of(&g_array_index(episodes, struct episode, i)) > size_of(largest))
			largest = &g_array_index(episodes, struct episode, i);
	return *largest;
}

static bool lacks_cause(const struct gatherer *g, const struct finding *f, const bool marks[],
			size_t index, double growth)
{
	double excess = g->unusual->judgements[index].excess;
	return change_in(g, f, marks, index, index + 1) <
	       MIN(MIN_EDGE_GROWTH * growth, MIN_EDGE_EXCESS * excess);
}

/* Returns the episode without the slots at its edges that are unusual for another reason. */
static struct episode trim(const struct gatherer *g, const struct finding *f, const bool marks[],
			   struct episode e)
{
	if (!is_sure(f) || !f->search.of_growth || e.verdict == VERDICT_LOW)
		return e;
	double growth = change_in(g, f, marks, e.first, e.end);
	while (e.end - e.first > 1 && lacks_cause(g, f, marks, e.first, growth))
		e.first++;
	while (e.end - e.first > 1 && lacks_cause(g, f, marks, e.end - 1, growth))
		e.end--;
	return take_episode(g->unusual, e.first, e.end);
}

static bool *mark_cause(const struct gatherer *g, const struct finding *f)
{
	return f->n_causes ? mark_nodes(g, &f->causes[0]) : NULL;
}

/* Puts trimmed slots back on the list of episodes that are yet to be explained. */
static void leave(const struct gatherer *g, size_t first, size_t end, GArray *episodes)
{
	if (first == end)
		return;
	struct episode e = take_episode(g->unusual, first, end);
	g_array_append_val(episodes, e);
}

/* Makes a finding of the largest episode and all that share its cause, and removes them from
 * `episodes`. */
static struct finding take_finding(const struct gatherer *g, GArray *episodes)
{
	const struct episode whole = largest_of(episodes);
	struct finding f = {g_array_new(FALSE, FALSE, sizeof(struct episode)), .largest = whole};
	find_causes(g, &f);
	g_autofree bool *marks = mark_cause(g, &f);
	f.largest = trim(g, &f, marks, whole);
	if (f.largest.first != whole.first || f.largest.end != whole.end) {
		find_causes(g, &f);
		g_free(marks);
		marks = mark_cause(g, &f);
	}

	g_autoptr(GArray) all = g_array_copy(episodes);
	g_array_set_size(episodes, 0);
	for (guint i = 0; i < all->len; i++) {
		struct episode e = g_array_index(all, struct episode, i);
		if (e.first != whole.first && !accounts_for(g, &f, marks, &e)) {
			g_array_append_val(episodes, e);
			continue;
		}
		struct episode taken = e.first == whole.first ? f.largest : trim(g, &f, marks, e);
		g_array_append_val(f.episodes, taken);
		leave(g, e.first, taken.first, episodes);
		leave(g, taken.end, e.end, episodes);
	}
	return f;
}

static bool have_same_new_work(const struct finding *a, const struct finding *b)
{
	return is_sure(a) && is_sure(b) && a->search.of_growth && b->search.of_growth &&
	       a->largest.has_new_mix && b->largest.has_new_mix &&
	       a->causes[0].function == b->causes[0].function;
}

static int compare_episodes(const void *a, const void *b)
{
	size_t first_a = ((const struct episode *)a)->first,
	       first_b = ((const struct episode *)b)->first;
	return (first_a > first_b) - (first_a < first_b);
}

/* Extends `e` by the episode that follows it. The longer of the two gives the verdict. */
static void extend(struct episode *e, const struct episode *next)
{
	double n = (double)(e->end - e->first), n_next = (double)(next->end - next->first);
	e->verdict = n_next > n ? next->verdict : e->verdict;
	e->has_new_mix |= next->has_new_mix;
	e->level = (n * e->level + n_next * next->level) / (n + n_next);
	e->excess = (n * e->excess + n_next * next->excess) / (n + n_next);
	e->end = next->end;
}

/* Gives the episodes of `f` to an earlier finding of the same new work, if there is one. */
static bool join_earlier(const struct gatherer *g, GArray *findings, const struct finding *f)
{
	struct finding *earlier = NULL;
	for (guint i = 0; i < findings->len && !earlier; i++)
		if (have_same_new_work(&g_array_index(findings, struct finding, i), f))
			earlier = &g_array_index(findings, struct finding, i);
	if (!earlier)
		return false;

	g_array_append_vals(earlier->episodes, f->episodes->data, f->episodes->len);
	g_array_sort(earlier->episodes, compare_episodes);
	struct episode *episodes = (struct episode *)earlier->episodes->data, *last = episodes;
	for (guint i = 1; i < earlier->episodes->len; i++) {
		if (episodes[i].first == last->end)
			extend(last, &episodes[i]);
		else
			*++last = episodes[i];
	}
	g_array_set_size(earlier->episodes, last + 1 - episodes);
	while (last->first > earlier->largest.first)
		last--;
	earlier->largest = *last;
	find_causes(g, earlier);
	return true;
}

static void finding_clear(void *finding)
{
	g_array_unref(((struct finding *)finding)->episodes);
}

GArray *findings_new(const struct profile *p, const struct call_tree *tree, const struct unusual *u,
		     unsigned max_findings, struct reply *reply)
{
	g_autoptr(GArray) episodes = find_episodes(u);
	g_autofree uint64_t *usual_ns = g_new0(uint64_t, tree->n_nodes);
	struct gatherer g = {p, tree, u, .usual_ns = usual_ns};
	for (size_t i = 0; i < u->n_slots && episodes->len; i++)
		if (u->judgements[i].verdict == VERDICT_USUAL)
			add_slot(&g, i, usual_ns, &g.usual);

	GArray *findings = g_array_new(FALSE, FALSE, sizeof(struct finding));
	g_array_set_clear_func(findings, finding_clear);
	for (guint n_episodes = episodes->len; episodes->len && findings->len < max_findings;) {
		n_episodes = MAX(n_episodes, episodes->len);
		reply_progress(reply, "Finding causes", n_episodes - episodes->len, n_episodes);
		struct finding f = take_finding(&g, episodes);
		if (is_fluke(&f) || join_earlier(&g, findings, &f))
			finding_clear(&f);
		else
			g_array_append_val(findings, f);
	}
	if (episodes->len) {
		struct finding rest = {g_array_ref(episodes), .largest = largest_of(episodes)};
		g_array_append_val(findings, rest);
	}
	return findings;
}
