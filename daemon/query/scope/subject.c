#include "query/scope/subject.h"

#include "base/text/target_name.h"
#include "query/scope/overlap.h"
#include "query/scope/service_names.h"
#include "query/scope/wanted.h"
#include "store/slot/value_names.h"

/* What is being searched, and for whom. */
struct search {
	char *const *names;
	int first_fd;
	struct reply *reply;
};

static const struct range whole_history = {.kind = RANGE_ALL, .last_slot = RANGE_OPEN_END};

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
	 * recording the service, idle though it is now. */
	const struct range *range = &s->request.range;
	bool needs_all = range->kind == RANGE_ALL || reach == REACH_EACH ||
			 (range->kind == RANGE_NEWEST && sources_count_targets(all, false) > 1);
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

/* If the target recorded nothing in a range of time, switches to the service of its name. */
static int give_way_to_service(const struct search *search, struct subject *s, const char *target)
{
	const struct range *range = &s->request.range;
	if (range->kind != RANGE_TIME || was_active(s->sources, range))
		return 0;
	g_autoptr(GPtrArray) all = NULL;
	int r = sources_find(search->names, search->first_fd, NULL, search->reply, &all);
	if (r < 0)
		return r;
	g_autoptr(GPtrArray) censuses = choice_take_censuses(all, range, target);
	struct service_match match;
	service_names_match(censuses, target, &match);
	if (g_strcmp0(match.service, target) == 0) {
		take_match(s, &match, all, censuses);
		g_autofree char *others = sources_list_targets(s->sources, false);
		reply_warning(
			search->reply,
			"The target %s recorded nothing in that range. This is the service %s, "
			"as %s recorded it.",
			target, target, others);
	}
	service_match_clear(&match);
	return 0;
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
	return reach == REACH_TARGET ? 0 : give_way_to_service(search, s, name);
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
	auto_free(subject) s = g_new(struct subject, 1);
	*s = (struct subject){.request = *request, .waiting = sources_new()};
	struct filter *filter = &s->request.filter;
	filter->service = filter->instance = NULL;
	filter->is_excerpt = s->request.is_one_of_many = s->request.has_lead = false;
	filter->answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	s->request.overlap = NULL;

	int r = request->target ? find_name(&search, s, reach)
				: sources_find(names, first_fd, NULL, reply, &s->sources);
	if (r < 0)
		return r;
	if (!s->sources->len)
		return fail_for_no_history(&search, NULL);
	filter->is_excerpt = are_excerpts(s->sources);
	if ((r = choice_make(s, reach, reply)) < 0)
		return r;
	*ret = g_steal_pointer(&s);
	return 0;
}
