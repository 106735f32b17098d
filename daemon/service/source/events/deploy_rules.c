#include "service/source/events/deploy_rules.h"

#include <string.h>

/* DEPLOY_REPLACING_NS for a program that a wrapper runs, or that has preceded the service's own
 * before. It may well be something slow that comes first, so it is never a deploy. */
#define REPLACING_DOUBTFUL_NS (60 * NSEC_PER_SEC)
/* A rollout has been undone when only the old containers have run for this long. */
#define UNDONE_NS (30 * NSEC_PER_SEC)

static bool is_container(const struct runner *r)
{
	return r->instance && r->instance->kind == INSTANCE_CONTAINER;
}

static bool is_known(const struct version *v)
{
	return *v->family || *v->image;
}

static bool is_own_family(const struct deploy_state *s, const struct runner *r)
{
	return *r->version.family && g_str_equal(r->version.family, s->current.family);
}

static bool is_prelude(const struct deploy_state *s, const struct runner *r)
{
	return !s->is_tentative && g_str_equal(r->version.family, s->prelude);
}

static bool has_replica(const uint32_t replicas[DEPLOY_REPLICAS], const struct runner *r)
{
	for (size_t i = 0; is_container(r) && i < DEPLOY_REPLICAS; i++)
		if (replicas[i] == g_str_hash(r->instance->labels))
			return true;
	return false;
}

static void add_replica(uint32_t replicas[DEPLOY_REPLICAS], const struct runner *r)
{
	if (!is_container(r) || has_replica(replicas, r))
		return;
	memmove(replicas + 1, replicas, (DEPLOY_REPLICAS - 1) * sizeof(*replicas));
	replicas[0] = g_str_hash(r->instance->labels);
}

static void note_run(struct deploy_state *s, const struct runner *r)
{
	add_replica(s->replicas, r);
	if (!*r->version.family)
		return;
	s->has_run_others &= r->run_ns == s->run_ns;
	s->run_ns = r->run_ns;
}

enum deploy_interest deploy_rules_note_start(struct deploy_state *s, const struct runner *started)
{
	const struct version *v = &started->version;
	if (version_has_other_image(v, &s->current))
		return DEPLOY_MAYBE;
	if (!*v->family) {
		note_run(s, started);
		return *v->image && !*s->current.image ? DEPLOY_LEARN : DEPLOY_IGNORE;
	}
	if (is_own_family(s, started)) {
		if (!version_has_same_file(v, &s->current))
			return DEPLOY_MAYBE;
		note_run(s, started);
		return s->current.content ? DEPLOY_IGNORE : DEPLOY_LEARN;
	}

	bool is_same_run = started->run_ns == s->run_ns;
	s->has_run_others |= is_same_run && started->is_wrapped;
	if (is_same_run && is_prelude(s, started))
		return DEPLOY_IGNORE;
	if (!*s->current.family || is_same_run)
		return DEPLOY_LEARN;
	/* A container's health checks and `docker exec` are runners too. */
	if (is_container(started))
		return DEPLOY_IGNORE;
	return s->is_tentative || started->is_wrapped || is_prelude(s, started) ? DEPLOY_LEARN
										: DEPLOY_MAYBE;
}

/* Returns the newest runner of the version, or NULL. One without a program of the version's name
 * stands for its container's image, but only if the versions differ in that. */
static const struct runner *newest_of(const struct deploy_state *s, const struct deploy_look *look,
				      const struct version *v)
{
	const struct runner *newest = NULL;
	bool by_image = version_has_other_image(&s->current, &s->previous) ||
			version_has_other_image(&s->current, v) || !*v->family;
	for (size_t i = 0; i < look->n_runners; i++) {
		const struct runner *r = &look->runners[i];
		bool matches =
			g_str_equal(r->version.family, v->family)
				? version_matches(&r->version, v)
				: by_image && *v->image && g_str_equal(r->version.image, v->image);
		if (matches && (!newest || r->start_ns > newest->start_ns))
			newest = r;
	}
	return newest;
}

/* Returns whether `a` stands for its service better than `b` does: the newest runner of the known
 * program, else the oldest of any program. A process that `b` has started comes after it. */
static bool stands_better(const struct deploy_state *s, const struct runner *a,
			  const struct runner *b)
{
	if (is_own_family(s, a) != is_own_family(s, b))
		return is_own_family(s, a);
	if (is_own_family(s, a))
		return a->start_ns > b->start_ns;
	if (!*a->version.family != !*b->version.family)
		return *a->version.family;
	return a->start_ns < b->start_ns;
}

/* Returns the container that was started, or else the newest. NULL stands for any instance. */
static const struct instance *container_in_question(const struct deploy_look *look)
{
	const struct runner *chosen = look->started;
	for (size_t i = 0; !look->started && i < look->n_runners; i++) {
		const struct runner *r = &look->runners[i];
		if (!chosen || (r->instance != chosen->instance && r->run_ns > chosen->run_ns))
			chosen = r;
	}
	return chosen && is_container(chosen) && !look->is_whole_target ? chosen->instance : NULL;
}

static const struct runner *choose(const struct deploy_state *s, const struct deploy_look *look)
{
	const struct instance *container = container_in_question(look);
	const struct runner *best = NULL, *started = look->started;
	for (size_t i = 0; i < look->n_runners; i++) {
		const struct runner *r = &look->runners[i];
		if (container && r->instance != container)
			continue;
		/* An old server may fork a worker just after its successor has started. */
		if (started && is_own_family(s, r) &&
		    version_has_same_file(&r->version, &started->version))
			return r;
		if (!best || stands_better(s, r, best))
			best = r;
	}
	/* A new version that crashes at once has been deployed all the same. */
	if (started && (!best || !is_own_family(s, best)) &&
	    (is_own_family(s, started) || (!best && *started->version.image)))
		return started;
	return best;
}

/* A process that calls exec keeps its start time, and a daemon forks after its exec. */
static uint64_t start_of(const struct deploy_look *look, const struct runner *r)
{
	const struct runner *started = look->started;
	return started && (version_has_same_file(&r->version, &started->version) ||
			   (is_container(r) && !*started->version.family))
		       ? started->start_ns
		       : r->start_ns;
}

/* Returns whether the runner merely continues a version that was running beside the current one. */
static bool is_left_over(const struct deploy_state *s, const struct deploy_look *look,
			 const struct runner *r)
{
	const struct runner *current = newest_of(s, look, &s->current);
	uint64_t before_ns = current ? current->start_ns : start_of(look, r);
	bool has_older = false;
	for (size_t i = 0; i < look->n_runners; i++) {
		const struct runner *o = &look->runners[i];
		has_older |= o->start_ns < before_ns && (o != r || !look->started) &&
			     (g_str_equal(o->version.family, r->version.family) ||
			      version_has_other_image(&r->version, &s->current)) &&
			     version_matches(&o->version, &r->version);
	}
	bool is_previous = is_known(&s->previous) && version_matches(&r->version, &s->previous);
	if (is_previous && has_replica(s->previous_replicas, r))
		return current || has_older;
	return current && (has_older || (is_previous && !look->started));
}

/* Returns whether the runner was started from outside, as by `docker exec` or a health check, in a
 * container where the current version still runs. An image may well have two interpreters. */
static bool is_visitor(const struct deploy_state *s, const struct deploy_look *look,
		       const struct runner *r)
{
	for (size_t i = 0; i < look->n_runners; i++) {
		const struct runner *o = &look->runners[i];
		if (is_container(r) && o->instance == r->instance && o->run_ns < r->run_ns &&
		    is_own_family(s, o) && version_matches(&o->version, &s->current))
			return true;
	}
	return false;
}

static void adopt(struct deploy_state *s, const struct runner *r, struct deploy_verdict *verdict)
{
	struct version v = r->version;
	if (!v.content && version_has_same_file(&v, &s->current))
		v.content = s->current.content;
	verdict->has_changed_state |= !version_has_same_file(&v, &s->current) ||
				      v.content != s->current.content ||
				      !g_str_equal(v.image, s->current.image);
	s->current = v;
	note_run(s, r);
}

static void deploy(struct deploy_state *s, const struct runner *r, uint64_t time_ns,
		   struct deploy_verdict *verdict)
{
	s->previous = s->current;
	memcpy(s->previous_replicas, s->replicas, sizeof(s->replicas));
	memset(s->replicas, 0, sizeof(s->replicas));
	s->missing_since_ns = 0;
	if (!is_own_family(s, r))
		s->prelude[0] = '\0';
	adopt(s, r, verdict);
	verdict->deployed = r;
	verdict->time_ns = time_ns;
}

static bool has_settled(const struct deploy_look *look, const struct runner *r, uint64_t wait_ns)
{
	return !look->is_unit_changing && look->now_ns >= start_of(look, r) + wait_ns;
}

/* The runner is of the service's program, or of another image. */
static void judge_version(struct deploy_state *s, const struct deploy_look *look,
			  const struct runner *r, struct deploy_verdict *verdict)
{
	bool is_new_image = version_has_other_image(&r->version, &s->current);
	if (version_matches(&r->version, &s->current)) {
		adopt(s, r, verdict);
	} else if (is_visitor(s, look, r)) {
		return;
	} else if (!is_new_image && r->is_wrapped &&
		   (s->runs_builds || (s->has_run_others && r->run_ns == s->run_ns))) {
		s->runs_builds = true;
		adopt(s, r, verdict);
	} else if (!is_left_over(s, look, r)) {
		deploy(s, r, start_of(look, r), verdict);
	}
}

/* The service's program does not run, and one of another name does. */
static void judge_stranger(struct deploy_state *s, const struct deploy_look *look,
			   const struct runner *r, struct deploy_verdict *verdict)
{
	bool is_same_run = r->run_ns == s->run_ns;
	if (is_same_run && is_prelude(s, r))
		return;
	if (!*s->current.family || is_same_run || s->is_tentative) {
		if (is_same_run || (s->is_tentative && look->started))
			g_strlcpy(s->prelude, s->current.family, sizeof(s->prelude));
		s->is_tentative = !is_container(r);
		s->has_run_others = false;
		adopt(s, r, verdict);
		return;
	}
	if (is_container(r) && !look->is_whole_target)
		return;
	bool is_doubtful = r->is_wrapped || is_prelude(s, r);
	bool may_be_deploy = !is_doubtful && (look->started || !look->is_whole_target);
	if (!has_settled(look, r, is_doubtful ? REPLACING_DOUBTFUL_NS : DEPLOY_REPLACING_NS)) {
		verdict->wants_another_look = true;
		verdict->is_undecided = may_be_deploy;
	} else if (may_be_deploy) {
		deploy(s, r, start_of(look, r), verdict);
	} else {
		adopt(s, r, verdict);
	}
}

static void follow_rollout(struct deploy_state *s, const struct deploy_look *look,
			   struct deploy_verdict *verdict)
{
	const struct runner *old = is_known(&s->previous) ? newest_of(s, look, &s->previous) : NULL;
	verdict->is_mixed = old && is_container(old) && !look->is_whole_target;
	if (!verdict->is_mixed || newest_of(s, look, &s->current))
		s->missing_since_ns = 0;
	else if (!s->missing_since_ns)
		s->missing_since_ns = look->now_ns;
	else if (look->now_ns >= s->missing_since_ns + UNDONE_NS)
		deploy(s, old, s->missing_since_ns, verdict);
}

struct deploy_verdict deploy_rules_look(struct deploy_state *s, const struct deploy_look *look)
{
	struct deploy_verdict verdict = {0};
	const struct runner *r = look->reason == LOOK_AT_ROLLOUT ? NULL : choose(s, look);
	if (r && (is_own_family(s, r) || version_has_other_image(&r->version, &s->current)))
		judge_version(s, look, r, &verdict);
	else if (r && *r->version.family)
		judge_stranger(s, look, r, &verdict);
	else if (r && !is_known(&s->current))
		adopt(s, r, &verdict);

	if (r && r != look->started && s->is_tentative && is_own_family(s, r)) {
		s->is_tentative = !has_settled(look, r, DEPLOY_REPLACING_NS);
		verdict.has_changed_state |= !s->is_tentative;
		verdict.wants_another_look = s->is_tentative;
	}
	for (size_t i = 0; i < look->n_runners; i++)
		if (look->reason == LOOK_AT_FIRST &&
		    version_matches(&look->runners[i].version, &s->current))
			add_replica(s->replicas, &look->runners[i]);
	follow_rollout(s, look, &verdict);
	return verdict;
}
