#include "service/select/cgroup_set.h"

#include "base/clock.h"
#include "base/text/parse.h"
#include "kernel/selectors.h"
#include "service/select/cgroup.h"
#include "service/select/pattern.h"

/* The least time between two calls of on_change, which may scan all tasks. */
#define CHANGE_GAP_NS (100 * NSEC_PER_MSEC)
/* How often the matches that were refused get another chance. */
#define RETRY_NS (10 * NSEC_PER_SEC)
/* Missing the start of a new match is worth a note from this much CPU time on. A container's
 * runtime uses less to set it up. */
#define NOTABLE_UNSAMPLED_NS (50 * NSEC_PER_MSEC)

struct match {
	uint64_t id;
	char *path;
	bool populated;
	uint64_t usage_ns, read_ns; /* Its total CPU time at the last reading, and when that was. */
	/* What the samples since then add up to. It replaces the last reading if the cgroup is
	 * removed before that can be taken. */
	uint64_t sampled_ns;
	GList link;
};

struct cgroup_set {
	struct cgroup_set_parts parts;
	struct selector selector;
	GHashTable *by_id;
	GQueue matches; /* The one that was read longest ago comes first. */
	unsigned n_populated, n_refused;
	/* A cgroup with a higher id is new: all its CPU time is the target's, and none is counted
	 * yet. */
	uint64_t known_id;
	uint64_t cpu_ns;

	uint32_t n_news_lost; /* BPF's count, when it was last looked at. */
	/* When the last survey began, and the last time that a change may have gone untold. */
	uint64_t surveyed_ns, doubted_ns;
	bool has_grown;
	/* Since the last notes: the CPU time of new matches before they joined, and how many were
	 * gone by then. */
	uint64_t unsampled_ns;
	unsigned n_missed;

	struct alarm change;
	uint64_t changed_ns;
};

static void on_change(void *set)
{
	struct cgroup_set *s = set;
	s->changed_ns = clock_ns(CLOCK_MONOTONIC);
	s->parts.on_change(s->parts.context);
}

static void set_populated(struct cgroup_set *s, struct match *m, bool populated)
{
	if (m->populated == populated)
		return;
	m->populated = populated;
	s->n_populated += populated ? 1 : -1;
	s->has_grown |= populated;
	alarm_set(&s->change, s->changed_ns + CHANGE_GAP_NS);
}

static void free_match(void *match)
{
	g_free(((struct match *)match)->path);
	g_free(match);
}

static void drop(struct cgroup_set *s, struct match *m)
{
	s->cpu_ns += m->sampled_ns;
	set_populated(s, m, false);
	selectors_drop_match(s->parts.program, s->parts.target_id, m->id);
	g_queue_unlink(&s->matches, &m->link);
	g_hash_table_remove(s->by_id, &m->id);
}

/* Counts the member's CPU time up to now. Returns false if it is gone, and has been dropped. */
static bool measure(struct cgroup_set *s, struct match *m)
{
	uint64_t usage_ns;
	int r = cgroup_read_usage(m->path, m->id, &usage_ns);
	if (r == -ENOENT) {
		drop(s, m);
		return false;
	}
	if (r == 0) {
		s->cpu_ns += usage_ns - MIN(usage_ns, m->usage_ns);
		m->usage_ns = MAX(usage_ns, m->usage_ns);
		m->read_ns = clock_ns(CLOCK_MONOTONIC);
		m->sampled_ns = 0;
	}
	g_queue_unlink(&s->matches, &m->link);
	g_queue_push_tail_link(&s->matches, &m->link);
	return true;
}

/* Drops a member that may still be there. */
static void dismiss(struct cgroup_set *s, struct match *m)
{
	s->known_id = MAX(s->known_id, m->id);
	if (measure(s, m))
		drop(s, m);
}

/* Visits each member once, also if the body measures or drops it. */
#define matches_foreach(m, s)                                                    \
	for (GList *at_ = (s)->matches.head, *last_ = (s)->matches.tail, *next_; \
	     at_ && ((m) = at_->data, next_ = at_ == last_ ? NULL : at_->next, true); at_ = next_)

static bool is_within_member(struct cgroup_set *s, const char *path)
{
	struct match *m;
	/* The member may be an earlier cgroup at its path, whose removal is yet to be told. */
	matches_foreach(m, s) {
		if (cgroup_path_within(path, m->path) && measure(s, m))
			return true;
	}
	return false;
}

/* Gives the id to BPF. If there is no room, an empty member makes way for a cgroup that has
 * processes: it joins again when it gets some. */
static bool claim_place(struct cgroup_set *s, uint64_t id, bool may_displace)
{
	int r = selectors_add_match(s->parts.program, s->parts.target_id, id);
	if (r != -ENOSPC || !may_displace || s->n_populated == s->matches.length)
		return r == 0;
	GList *link = s->matches.head;
	while (((struct match *)link->data)->populated)
		link = link->next;
	dismiss(s, link->data);
	return selectors_add_match(s->parts.program, s->parts.target_id, id) == 0;
}

/* Makes a matching cgroup a member. `has_run` says that it is known to have had a process. */
static void offer(struct cgroup_set *s, uint64_t id, const char *path, bool has_run)
{
	if (g_hash_table_contains(s->by_id, &id) || is_within_member(s, path))
		return;
	bool populated = false;
	uint64_t usage_ns = 0;
	int r = cgroup_read_populated(path, id, &populated);
	bool has_place = r == 0 && claim_place(s, id, populated);
	if (has_place && (r = cgroup_read_usage(path, id, &usage_ns)) < 0)
		selectors_drop_match(s->parts.program, s->parts.target_id, id);
	if (r == -ENOENT) {
		s->n_missed += has_run && id > s->known_id;
		return;
	}
	if (r < 0 || !has_place) {
		s->n_refused += has_run || r < 0 || (populated && id <= s->known_id);
		s->known_id = MAX(s->known_id, id);
		return;
	}

	struct match *m;
	matches_foreach(m, s) {
		if (cgroup_path_within(m->path, path))
			dismiss(s, m);
	}
	if (id > s->known_id) {
		s->cpu_ns += usage_ns;
		s->unsampled_ns += usage_ns;
	}
	m = g_new(struct match, 1);
	*m = (struct match){id, g_strdup(path), .usage_ns = usage_ns,
			    .read_ns = clock_ns(CLOCK_MONOTONIC), .link.data = m};
	g_hash_table_insert(s->by_id, &m->id, m);
	g_queue_push_tail_link(&s->matches, &m->link);
	set_populated(s, m, populated);
}

static void offer_instance(struct cgroup_set *s, struct instance *i, bool has_run)
{
	i->is_wanted = true;
	if (i->is_named && pattern_matches_container(&s->selector, i))
		offer(s, i->cgroup_id, i->path, has_run);
}

static void on_instance_news(void *set, struct instance *instance, enum instance_news news,
			     uint64_t time_ns)
{
	if (news == INSTANCE_NAMED || news == INSTANCE_RENAMED || news == INSTANCE_FILLED)
		offer_instance(set, instance, true);
}

static void on_cgroup_news(void *set, const struct cgroup_record *record, const char *path)
{
	struct cgroup_set *s = set;
	struct match *m = g_hash_table_lookup(s->by_id, &record->id);
	if (m && record->event == CGROUP_REMOVED) {
		drop(s, m);
	} else if (m && record->event == CGROUP_EMPTIED) {
		set_populated(s, m, false);
		measure(s, m);
	} else if (m && record->event == CGROUP_FILLED) {
		set_populated(s, m, true);
	} else if (!m && path && s->selector.kind != SELECT_CONTAINER &&
		   (record->event == CGROUP_DESCRIBED || record->event == CGROUP_FILLED) &&
		   pattern_matches_name(&s->selector, pattern_name_of(s->selector.kind, path))) {
		offer(s, record->id, path, record->event == CGROUP_FILLED);
		/* The lookup then finds that the value is this path, and no glob. */
		if (g_str_equal(path, s->selector.value))
			s->doubted_ns = clock_ns(CLOCK_MONOTONIC);
	}
}

static uint32_t count_news_lost(const struct program *program)
{
	return __atomic_load_n(&program->control->n_cgroup_news_lost, __ATOMIC_RELAXED);
}

bool cgroup_set_needs_survey(struct cgroup_set *s)
{
	uint32_t n_news_lost = count_news_lost(s->parts.program);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	if (n_news_lost != s->n_news_lost)
		s->doubted_ns = now_ns;
	s->n_news_lost = n_news_lost;
	return s->doubted_ns > s->surveyed_ns ||
	       (s->n_refused && now_ns > s->surveyed_ns + RETRY_NS);
}

void cgroup_set_take_survey(struct cgroup_set *s, const struct survey *survey)
{
	s->surveyed_ns = survey->started_ns;
	s->n_refused = survey->n_left_out;
	struct match *m;
	matches_foreach(m, s) {
		bool populated;
		if (measure(s, m) && cgroup_read_populated(m->path, m->id, &populated) == 0)
			set_populated(s, m, populated);
	}

	for (guint i = 0; i < survey->cgroups->len; i++) {
		const struct surveyed_cgroup *c =
			&g_array_index(survey->cgroups, struct surveyed_cgroup, i);
		if (s->selector.kind != SELECT_CONTAINER) {
			offer(s, c->id, c->path, false);
			continue;
		}
		struct instance *instance =
			directory_find_path(s->parts.directory, cgroup_mount(), c->path);
		if (instance && instance->cgroup_id == c->id)
			offer_instance(s, instance, false);
	}
	s->known_id = MAX(s->known_id, survey->newest_id);
}

struct cgroup_set *cgroup_set_new(const struct cgroup_set_parts *parts,
				  const struct selector *selector, const struct survey *survey)
{
	struct cgroup_set *s = g_new(struct cgroup_set, 1);
	*s = (struct cgroup_set){
		.parts = *parts,
		.selector = {selector->kind, g_strdup(selector->value)},
		.by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_match),
		.n_news_lost = count_news_lost(parts->program),
		.known_id = survey->newest_id,
		.change = {parts->event, on_change, s},
	};
	selectors_use_matches(parts->program, parts->target_id, selector->kind != SELECT_CONTAINER);
	directory_watch_cgroups(parts->directory, on_cgroup_news, s);
	if (selector->kind == SELECT_CONTAINER)
		directory_watch(parts->directory, on_instance_news, s);
	cgroup_set_take_survey(s, survey);
	s->doubted_ns = clock_ns(CLOCK_MONOTONIC);
	return s;
}

void cgroup_set_free(struct cgroup_set *s)
{
	if (!s)
		return;
	directory_unwatch(s->parts.directory, s);
	alarm_clear(&s->change);
	g_hash_table_unref(s->by_id);
	g_free(s->selector.value);
	g_free(s);
}

bool cgroup_set_present(const struct cgroup_set *s)
{
	return s->n_populated;
}

struct cgroup_set_counts cgroup_set_count(const struct cgroup_set *s)
{
	return (struct cgroup_set_counts){s->n_populated, s->n_refused};
}

/* Returns the member at or above a cgroup, or NULL. */
static struct match *find_above(const struct cgroup_set *s, uint64_t id)
{
	struct match *m = NULL;
	while (id && !(m = g_hash_table_lookup(s->by_id, &id)))
		id = directory_parent(s->parts.directory, id);
	return m;
}

bool cgroup_set_covers(const struct cgroup_set *s, const struct instance *instance)
{
	/* Names decide where they can, so that the answer is the same just before a match joins and
	 * after it has gone. */
	return s->n_refused ? find_above(s, instance->cgroup_id) != NULL
			    : pattern_covers(&s->selector, instance);
}

void cgroup_set_list_folders(const struct cgroup_set *s, GPtrArray *folders)
{
	const struct match *m;
	matches_foreach(m, s) {
		if (m->populated)
			g_ptr_array_add(folders, g_strconcat(cgroup_mount(), m->path, NULL));
	}
}

bool cgroup_set_take_growth(struct cgroup_set *s)
{
	bool has_grown = s->has_grown;
	s->has_grown = false;
	return has_grown;
}

void cgroup_set_take_notes(struct cgroup_set *s, GPtrArray *notes)
{
	if (s->n_refused)
		g_ptr_array_add(
			notes, g_strdup("More cgroups match than can be followed, and some are "
					"missing: select a cgroup above them, or the whole host."));
	if (s->n_missed)
		g_ptr_array_add(notes, g_strdup("A new match was gone before it could be followed, "
						"and is missing. `--all` misses none."));
	if (s->unsampled_ns >= NOTABLE_UNSAMPLED_NS) {
		g_autofree char *time =
			format_duration(s->unsampled_ns / NSEC_PER_MSEC * NSEC_PER_MSEC);
		g_ptr_array_add(notes,
				g_strdup_printf("New matches used %s of CPU time before they were "
						"recognized, which has no samples.",
						time));
	}
	s->n_missed = 0;
	s->unsampled_ns = 0;
}

void cgroup_set_sampled(struct cgroup_set *s, const struct sample_record *record,
			uint64_t period_ns)
{
	struct match *m = find_above(s, record->cgroup_id);
	/* With none, a reading has found the member gone while its samples were in the ring. */
	if (!m)
		s->cpu_ns += period_ns;
	else if (record->time_ns > m->read_ns)
		m->sampled_ns += period_ns;
}

void cgroup_set_read_all(struct cgroup_set *s)
{
	struct match *m;
	matches_foreach(m, s) {
		measure(s, m);
	}
}

uint64_t cgroup_set_take_cpu_ns(struct cgroup_set *s)
{
	/* The members without samples take turns, one at a time, in case the timer keeps missing
	 * one that runs. */
	bool has_turn = true;
	struct match *m;
	matches_foreach(m, s) {
		bool takes_turn = has_turn && m->populated && !m->sampled_ns;
		has_turn &= !takes_turn;
		if (m->sampled_ns || takes_turn)
			measure(s, m);
	}
	uint64_t cpu_ns = s->cpu_ns;
	s->cpu_ns = 0;
	return cpu_ns;
}
