#include "query/scope/subject.h"

#include "base/clock.h"
#include "base/text/target_name.h"
#include "query/reply/wording.h"
#include "query/scope/overlap.h"
#include "query/scope/service_names.h"
#include "query/scope/wanted.h"
#include "store/slot/value_names.h"

#define STALE_NS (60 * INT64_C(1000000000))

/* What is being searched, and for whom. */
struct search {
	char *const *names;
	int first_fd;
	struct reply *reply;
};

static const struct range whole_history = {.kind = RANGE_ALL, .last_slot = RANGE_OPEN_END};

static struct subject *subject_new(const struct request *request)
{
	struct subject *s = g_new(struct subject, 1);
	*s = (struct subject){.request = *request, .waiting = sources_new()};
	struct filter *filter = &s->request.filter;
	filter->service = filter->instance = NULL;
	filter->is_excerpt = s->request.is_one_of_many = s->request.has_lead = false;
	filter->answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	s->request.overlap = NULL;
	return s;
}

void subject_free(struct subject *s)
{
	if (!s)
		return;
	overlap_free(s->request.overlap);
	g_clear_pointer(&s->sources, g_ptr_array_unref);
	g_clear_pointer(&s->waiting, g_ptr_array_unref);
	g_hash_table_unref(s->request.filter.answers);
	g_free(s->service);
	g_free(s->instance);
	g_free(s);
}

static int fail_for_no_history(const struct search *search, const char *name)
{
	g_autofree char *places = g_strjoinv(", ", (char **)search->names);
	return reply_fail(search->reply, "NoSuchTarget",
			  "There is no history%s%s in %s yet. profctl status shows what is "
			  "recorded, and profctl enable NAME starts a recording.",
			  name ? " of " : "", name ?: "", places);
}

static int fail_for_unknown(const struct search *search, const char *name, GPtrArray *sources,
			    GPtrArray *censuses)
{
	g_autofree char *targets = sources_list_targets(sources, false);
	g_autofree char *nearest = service_names_nearest(censuses, name);
	g_autofree char *hint = nearest ? g_strdup_printf(" Did you mean %s?", nearest) : NULL;
	return reply_fail(
		search->reply, "NoSuchTarget", "%s has no history.%s Targets with history: %s.%s",
		name, hint ?: "", targets,
		service_names_exist(censuses) ? " profctl services lists their services." : "");
}

/* Sets *ret to the sources of a target, or leaves it NULL if there are none. */
static int find_target(const struct search *search, const char *target, GPtrArray **ret)
{
	g_autoptr(GPtrArray) found = NULL;
	int r = sources_find(search->names, search->first_fd, target, search->reply, &found);
	bool has_any = false;
	for (guint i = 0; r == 0 && i < found->len; i++)
		has_any |= g_str_equal(source_target(found->pdata[i]), target);
	if (!has_any)
		return r;
	for (guint i = found->len; i-- > 0;) {
		const struct source *s = found->pdata[i];
		if (g_str_equal(source_target(s), target))
			continue;
		if (search->names[1])
			reply_warning(search->reply, "%s holds %s, and is left out.",
				      source_name(s), source_target(s));
		g_ptr_array_remove_index(found, i);
	}
	*ret = g_steal_pointer(&found);
	return 0;
}

static bool has_wanted(const struct census *c, const struct filter *filter)
{
	for (guint i = 0; i < c->labels->len; i++)
		if (wanted_labels(filter, ((struct census_labels *)c->labels->pdata[i])->labels))
			return true;
	return false;
}

/* Makes the match the subject, with those of the sources whose census has it. */
static void take_match(struct subject *s, struct service_match *match, GPtrArray *sources,
		       GPtrArray *censuses)
{
	struct filter *filter = &s->request.filter;
	filter->service = s->service = g_steal_pointer(&match->service);
	filter->instance = s->instance = g_steal_pointer(&match->instance);
	s->request.is_one_of_many = sources_count_targets(sources, false) > 1;

	/* Another host, or a copy, may have been idle in the range. It still counts as a source. */
	g_autoptr(GHashTable) targets =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct filter only_name = {.service = s->service, .instance = s->instance};
	for (guint i = 0; i < sources->len; i++)
		if (has_wanted(censuses->pdata[i], &only_name))
			g_hash_table_add(targets, g_strdup(source_target(sources->pdata[i])));
	for (guint i = sources->len; i-- > 0;)
		if (!g_hash_table_contains(targets, source_target(sources->pdata[i])))
			g_ptr_array_remove_index(sources, i);
	g_clear_pointer(&s->sources, g_ptr_array_unref);
	s->sources = g_ptr_array_ref(sources);
}

static int find_service(const struct search *search, struct subject *s, const char *typed,
			enum reach reach)
{
	g_autoptr(GPtrArray) all = NULL;
	int r = sources_find(search->names, search->first_fd, NULL, search->reply, &all);
	if (r < 0)
		return r;
	g_autofree char *name = service_names_as_stored(typed);
	if (!all->len)
		return fail_for_no_history(search, name);

	/* The newest slots of a target that has stopped must not hide that another one is
	 * recording the service, idle though it is now. Nor may a target that is followed drop out
	 * for having no new slot yet. */
	const struct range *range = &s->request.range;
	bool is_recent = range->kind == RANGE_NEWEST || range->kind == RANGE_AFTER;
	bool needs_all = range->kind == RANGE_ALL || reach == REACH_EACH ||
			 (is_recent && sources_count_targets(all, false) > 1);
	g_autofree char *bare = target_name_of_service(name);
	struct service_match match = {0};
	g_autoptr(GPtrArray) censuses = NULL;
	for (int pass = needs_all; pass < 2; pass++) {
		g_clear_pointer(&censuses, g_ptr_array_unref);
		censuses = choice_take_censuses(all, pass ? &whole_history : range, bare ?: name);
		if (reach != REACH_TARGET && service_names_match(censuses, name, &match))
			break;
	}

	if (match.choices)
		r = reply_fail(search->reply, "Failed", "%s is in several services. Name one: %s.",
			       name, match.choices);
	else if (!match.service && !match.instance)
		r = fail_for_unknown(search, name, all, censuses);
	else
		take_match(s, &match, all, censuses);
	service_match_clear(&match);
	return r;
}

static bool was_active(GPtrArray *sources, const struct range *range)
{
	bool was = false;
	for (guint i = 0; i < sources->len && !was; i++)
		was = census_was_active(sources->pdata[i], range);
	return was;
}

/* Returns when the newest slot of the sources ended. */
static int64_t newest_end_ns(GPtrArray *sources)
{
	int64_t end_ns = INT64_MIN;
	for (guint i = 0; i < sources->len; i++) {
		const struct source *source = sources->pdata[i];
		uint64_t last = source_entry(source, source_n_entries(source) - 1)->last_slot;
		struct slot_summary newest;
		if (source_find_summary(source, last, &newest) == 0)
			end_ns = MAX(end_ns, slot_summary_end_ns(&newest));
	}
	return end_ns;
}

/* Finds the service of the target's name in a range, and makes it the subject of `s`. Returns 1 if
 * it is there, and 0 if not. */
static int find_namesake(const struct search *search, struct subject *s, const char *target,
			 const struct range *range)
{
	g_autoptr(GPtrArray) all = NULL;
	int r = sources_find(search->names, search->first_fd, NULL, search->reply, &all);
	if (r < 0)
		return r;
	for (guint i = all->len; i-- > 0;)
		if (g_str_equal(source_target(all->pdata[i]), target))
			g_ptr_array_remove_index(all, i);
	g_autoptr(GPtrArray) censuses = choice_take_censuses(all, range, target);
	struct service_match match;
	service_names_match(censuses, target, &match);
	bool is_there = g_strcmp0(match.service, target) == 0;
	if (is_there) {
		take_match(s, &match, all, censuses);
		s->request.is_one_of_many = true;
	}
	service_match_clear(&match);
	return is_there;
}

/* The newest slots of a target that has stopped are still what was asked for, but they may be taken
 * for the present. */
static int point_to_namesake(const struct search *search, const struct subject *s,
			     const char *target)
{
	int64_t end_ns = newest_end_ns(s->sources);
	double age_ns = (double)clock_ns(CLOCK_REALTIME) - (double)end_ns;
	if (age_ns < STALE_NS)
		return 0;
	auto_free(subject) other = subject_new(&s->request);
	struct range since = {.kind = RANGE_TIME,
			      .last_slot = RANGE_OPEN_END,
			      .since_ns = end_ns + STALE_NS,
			      .until_ns = INT64_MAX};
	int r = find_namesake(search, other, target, &since);
	if (r > 0)
		reply_warning(search->reply,
			      "The target %s ended %s ago, and %s has recorded that service since. "
			      "For that, give a time, such as --last 1m.",
			      target, wording_duration(age_ns).text,
			      source_target(other->sources->pdata[0]));
	return MIN(r, 0);
}

/* If the target recorded nothing in the range, switches to the service of its name. Slot numbers
 * are the target's own, and say nothing about another's. */
static int give_way_to_service(const struct search *search, struct subject *s, const char *target)
{
	const struct range *range = &s->request.range;
	if (range->kind != RANGE_TIME && range->kind != RANGE_NEWEST && range->kind != RANGE_ALL)
		return 0;
	if (was_active(s->sources, range))
		return range->kind == RANGE_NEWEST ? point_to_namesake(search, s, target) : 0;
	int r = find_namesake(search, s, target, range);
	if (r > 0) {
		g_autofree char *others = sources_list_targets(s->sources, false);
		reply_warning(
			search->reply,
			"The target %s recorded nothing in that range. This is the service %s, "
			"as %s recorded it.",
			target, target, others);
	}
	return MIN(r, 0);
}

static int find_name(const struct search *search, struct subject *s, enum reach reach)
{
	const char *name = s->request.target;
	g_autofree char *bare = target_name_of_service(name);
	int r = find_target(search, name, &s->sources);
	if (r == 0 && !s->sources && bare)
		r = find_target(search, name = bare, &s->sources);
	if (r < 0 || !s->sources)
		return r ?: find_service(search, s, s->request.target, reach);
	/* A client that follows a service says so by naming the target that it has slots of. */
	const char *followed = request_option(&s->request, "slots-of");
	if (reach != REACH_TARGET && followed && !g_str_equal(followed, name))
		r = find_namesake(search, s, name, &whole_history);
	else if (reach != REACH_TARGET)
		r = give_way_to_service(search, s, name);
	return MIN(r, 0);
}

/* Whether `save` has kept only some services in all of the sources. */
static bool are_excerpts(GPtrArray *sources)
{
	bool are = true;
	for (guint i = 0; i < sources->len && are; i++) {
		auto_free(pack) pack = NULL;
		auto_free(slot_values) values = NULL;
		are = source_is_saved(sources->pdata[i]) &&
		      source_read(sources->pdata[i], 0, &pack) == 0 &&
		      pack_values(pack, 0, &values) == 0 &&
		      slot_values_counter(values, VALUE_EXCERPT);
	}
	return are;
}

int subject_open(char *const names[], int first_fd, const struct request *request, enum reach reach,
		 struct reply *reply, struct subject **ret)
{
	struct search search = {names, first_fd, reply};
	auto_free(subject) s = subject_new(request);
	int r = request->target ? find_name(&search, s, reach)
				: sources_find(names, first_fd, NULL, reply, &s->sources);
	if (r < 0)
		return r;
	if (!s->sources || !s->sources->len)
		return fail_for_no_history(&search, NULL);
	s->request.filter.is_excerpt = are_excerpts(s->sources);
	if ((r = choice_make(s, reach, reply)) < 0)
		return r;
	*ret = g_steal_pointer(&s);
	return 0;
}
