#include "query/baseline/baseline.h"

#include "base/clock.h"
#include "query/baseline/deploys.h"
#include "query/read/scan.h"
#include "query/scope/service_names.h"
#include "query/scope/wanted.h"
#include "store/slot/labels.h"

/* The longest time before a deploy that is compared, and after it if no range is given. An hour has
 * samples enough, and over longer times the load changes too. */
#define AROUND_DEPLOY_NS ((int64_t)(3600 * NSEC_PER_SEC))
/* The range, where it would otherwise be all slots and leave none for the baseline. */
#define N_USUAL_SLOTS 60

struct job {
	char *const *names;
	int first_fd;
	struct request request;
	struct reply *reply;
	struct comparands *c;
};

static const struct range whole_history = {.kind = RANGE_ALL, .last_slot = RANGE_OPEN_END};

void comparands_free(struct comparands *c)
{
	if (!c)
		return;
	subject_free(c->range);
	subject_free(c->baseline);
	g_free(c->name);
	g_free(c->file_name);
	g_free(c);
}

/* Replaces *subject with that of the job's request in another range. */
static int reopen(const struct job *j, struct range range, struct subject **subject)
{
	struct request request = j->request;
	request.range = range;
	g_clear_pointer(subject, subject_free);
	return subject_open(j->names, j->first_fd, &request, REACH_ONE, j->reply, subject);
}

/* Makes the job one about this target or service, and takes ownership of the name. */
static void rename_job(struct job *j, char *name)
{
	g_free(j->c->name);
	j->request.target = j->c->name = name;
}

static const char *name_of(const struct subject *s)
{
	const struct filter *f = &s->request.filter;
	return f->service ?: f->instance ?: source_target(s->sources->pdata[0]);
}

static bool is_unstated(const struct range *range)
{
	return range->kind == RANGE_ALL || (range->kind == RANGE_NEWEST && !range->moment);
}

/* Returns the time that the subject's slots in the range cover. With no slot it is reversed. */
static struct period extent_of(const struct subject *s, const struct range *range)
{
	struct period extent = {INT64_MAX, INT64_MIN};
	for (guint i = 0; i < s->sources->len; i++) {
		auto_free(census) c = census_take(s->sources->pdata[i], range, NULL);
		if (!c->n_slots)
			continue;
		extent.start_ns = MIN(extent.start_ns, c->oldest.start_wall_ns);
		extent.end_ns = MAX(extent.end_ns, slot_summary_end_ns(&c->newest));
	}
	return extent;
}

/* Returns the set of the services in the sources' range that the filter wants. */
static GHashTable *list_services(GPtrArray *sources, const struct range *range,
				 const struct filter *filter)
{
	GHashTable *services = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) censuses = choice_take_censuses(sources, range, NULL);
	for (guint i = 0; i < censuses->len; i++) {
		const struct census *c = censuses->pdata[i];
		for (guint k = 0; k < c->labels->len; k++) {
			const char *labels = ((struct census_labels *)c->labels->pdata[k])->labels;
			char *service = wanted_labels(filter, labels)
						? labels_get(labels, LABEL_SERVICE)
						: NULL;
			if (service)
				g_hash_table_add(services, service);
		}
	}
	return services;
}

/* Returns the set's member if it has just one, and otherwise NULL. */
static const char *only_one(GHashTable *set)
{
	g_autofree const char **members = (const char **)g_hash_table_get_keys_as_array(set, NULL);
	return g_hash_table_size(set) == 1 ? members[0] : NULL;
}

static int ignore_slots(void *unused, const struct source *source, struct pack *pack, size_t first,
			size_t end)
{
	return 0;
}

/* Sets *ret to the time that the range's slots cover, or fails as any report on that range does. */
static int find_range(const struct job *j, struct period *ret)
{
	const struct subject *s = j->c->range;
	*ret = extent_of(s, &s->request.range);
	if (ret->start_ns <= ret->end_ns)
		return 0;
	return scan_range(s->sources, &s->request.range, j->reply,
			  &(struct scan_visitor){ignore_slots})
		       ?: reply_fail(j->reply, "NoSuchSlots", "That range holds no slots.");
}

/* Without a NAME, the baseline must be of the target that was chosen for the range. */
static int open_baseline(struct job *j, struct range range)
{
	const struct subject *s = j->c->range;
	if (!j->request.target && !j->request.filter.services &&
	    sources_count_targets(s->sources, false) == 1)
		j->request.target = source_target(s->sources->pdata[0]);
	range.is_baseline = true;
	return reopen(j, range, &j->c->baseline);
}

static int open_time(struct job *j)
{
	struct range range = j->request.range, baseline = j->request.baseline;
	bool has_end = baseline.until_ns != INT64_MAX;
	if (range.kind == RANGE_ALL && !has_end)
		range = (struct range){.kind = RANGE_NEWEST,
				       .n_newest = N_USUAL_SLOTS,
				       .last_slot = RANGE_OPEN_END};
	struct period now;
	int r;
	if ((r = reopen(j, range, &j->c->range)) < 0 || (r = find_range(j, &now)) < 0)
		return r;

	if (!has_end) {
		baseline.until_ns = deploys_range_of((struct period){0, now.start_ns}).until_ns;
		if (baseline.since_ns >= baseline.until_ns)
			return reply_fail(
				j->reply, "Failed",
				"The baseline would end where the range starts, but that is not "
				"after "
				"--baseline-since. Give %s.",
				is_unstated(&range)
					? "a range, such as --last 10s, or --baseline-until"
					: "an earlier time, or --baseline-until");
	} else if (is_unstated(&range)) {
		/* As with a baseline of slots, the range is what came after it. */
		int64_t end_ns = extent_of(j->c->range, &baseline).end_ns;
		if (end_ns > now.start_ns && end_ns < now.end_ns &&
		    (r = reopen(j, deploys_range_of((struct period){end_ns, now.end_ns}),
				&j->c->range)) < 0)
			return r;
	}
	return open_baseline(j, baseline);
}

static void announce_deploy(const struct job *j, const struct deploy *d, bool is_narrowed)
{
	g_autofree char *image = labels_get(d->details, LABEL_IMAGE);
	g_autofree char *previous = labels_get(d->details, "previous");
	g_autofree char *executable = labels_get(d->details, "executable");
	reply_span(j->reply, STYLE_HEADING, "%s was deployed", d->service ?: name_of(j->c->range));
	reply_span(j->reply, STYLE_PLAIN, " at ");
	reply_time_span(j->reply, STYLE_PLAIN, d->time_ns);
	if (image || executable)
		reply_span(j->reply, STYLE_PLAIN, ": %s", image ?: executable);
	if (previous && g_strcmp0(previous, image) != 0)
		reply_span(j->reply, STYLE_PLAIN, ", after %s", previous);
	reply_line(j->reply, STYLE_PLAIN, ".%s",
		   is_narrowed ? " That is the newest deploy, and only this service is compared."
			       : "");
	if (request_is_text(&j->request))
		reply_blank_line(j->reply);
}

static int fail_for_no_deploy(const struct job *j, bool is_in_range)
{
	return reply_fail(
		j->reply, "Failed",
		"%s has no deploy in %s. A deploy is a change of executable or image that "
		"profd saw while it was recording. %s",
		name_of(j->c->range), is_in_range ? "that range" : "its history",
		is_in_range ? "Leave out the range to find the newest one."
			    : "To compare with a time, give --baseline-since.");
}

/* The deploy's own slot is in neither period. */
static int compare_around(struct job *j, const struct deploy *d, int64_t end_ns)
{
	const struct subject *s = j->c->range;
	struct period before = {d->slot.start_ns - AROUND_DEPLOY_NS, d->slot.start_ns};
	struct period after = {d->slot.end_ns, end_ns};
	struct range both = deploys_range_of((struct period){before.start_ns, after.end_ns});
	g_autoptr(GHashTable) services = list_services(s->sources, &both, &s->request.filter);
	bool is_narrowed = d->service && g_hash_table_size(services) > 1 &&
			   !g_str_equal(d->service, name_of(s));
	const char *service = is_narrowed ? d->service : NULL;

	struct deploy earlier;
	if (deploys_find_newest(s, service, before, &earlier))
		before.start_ns = earlier.slot.end_ns;
	deploy_clear(&earlier);
	if (after.end_ns <= after.start_ns)
		return reply_fail(
			j->reply, "Failed",
			"The deploy of %s is in the range's last slot, so nothing after it "
			"can be compared.",
			d->service ?: name_of(s));
	struct range earlier_slots = deploys_range_of(before);
	if (extent_of(s, &earlier_slots).start_ns >= earlier_slots.until_ns ||
	    earlier_slots.since_ns == earlier_slots.until_ns)
		return reply_fail(j->reply, "Failed",
				  "There is no slot in the hour before the newest deploy of %s, or "
				  "none since the deploy before it. To compare with another time, "
				  "give --baseline-since.",
				  d->service ?: name_of(s));
	if (is_narrowed || filter_picks_services(&s->request.filter)) {
		before = deploys_trim_to_life(s, service, before);
		if (is_unstated(&j->request.range))
			after = deploys_trim_to_life(s, service, after);
	}

	announce_deploy(j, d, is_narrowed);
	if (is_narrowed)
		rename_job(j, g_strdup(service));
	return reopen(j, deploys_range_of(after), &j->c->range)
		       ?: open_baseline(j, deploys_range_of(before));
}

static int open_deploy(struct job *j)
{
	bool has_range = !is_unstated(&j->request.range);
	struct period within;
	int r;
	if ((r = reopen(j, j->request.range, &j->c->range)) < 0 || (r = find_range(j, &within)) < 0)
		return r;
	if (!has_range)
		within.start_ns = 0;
	struct deploy d;
	if (!deploys_find_newest(j->c->range, NULL, within, &d))
		return fail_for_no_deploy(j, has_range);
	r = compare_around(j, &d,
			   has_range ? within.end_ns
				     : MIN(within.end_ns, d.slot.end_ns + AROUND_DEPLOY_NS));
	deploy_clear(&d);
	return r;
}

static bool has_name(GPtrArray *sources, const char *name)
{
	for (guint i = 0; i < sources->len; i++)
		if (g_str_equal(source_target(sources->pdata[i]), name))
			return true;
	g_autoptr(GPtrArray) censuses = choice_take_censuses(sources, &whole_history, name);
	struct service_match match;
	service_names_match(censuses, name, &match);
	bool has = g_strcmp0(match.service ?: match.instance, name) == 0;
	service_match_clear(&match);
	return has;
}

/* Sets the name under which the file is read, or leaves it NULL for all of the file. One service is
 * never compared with a whole host: the side that has several is narrowed to the other's. */
static int match_file(struct job *j, GPtrArray *file, const char *path)
{
	const struct subject *s = j->c->range;
	struct filter any_name = {.services = j->request.filter.services};
	g_autoptr(GHashTable) ours =
		list_services(s->sources, &s->request.range, &s->request.filter);
	g_autoptr(GHashTable) theirs = list_services(file, &whole_history, &any_name);
	const char *our_one = only_one(ours), *their_one = only_one(theirs);
	bool is_service = s->request.filter.service || s->request.filter.instance;

	if (their_one && g_hash_table_size(ours) > 1 && !is_service &&
	    g_hash_table_contains(ours, their_one)) {
		reply_line(j->reply, STYLE_PLAIN,
			   "The baseline has only the service %s, so only that is compared.",
			   their_one);
		rename_job(j, g_strdup(their_one));
		return reopen(j, j->request.range, &j->c->range);
	}
	if (has_name(file, name_of(s)))
		j->c->file_name = g_strdup(name_of(s));
	else if (our_one && g_hash_table_contains(theirs, our_one))
		j->c->file_name = g_strdup(our_one);
	else if ((is_service || our_one) && g_hash_table_size(theirs) > 1)
		return reply_fail(j->reply, "Failed",
				  "%s has several services, and %s is not among them. Save the one "
				  "to compare with: profctl --dir FILE save SERVICE -o one.profd",
				  path, name_of(s));
	return 0;
}

static int open_file(struct job *j)
{
	guint n_places = g_strv_length((char **)j->names) - 1;
	if (!n_places)
		return reply_fail(j->reply, "Failed",
				  "profd opens no file for a client. profctl diff reads it.");
	char *const *file_names = j->names + n_places;
	int file_fd = j->first_fd + (int)n_places;
	g_autofree char **places = g_new0(char *, n_places + 1);
	memcpy(places, j->names, n_places * sizeof(*places));
	struct job own = *j;
	own.names = places;

	g_autoptr(GPtrArray) file = NULL;
	int r = sources_find(file_names, file_fd, NULL, j->reply, &file);
	if (r == 0 && !file->len)
		return reply_fail(j->reply, "Failed", "%s holds no slots.", *file_names);
	if (r < 0 || (r = reopen(&own, j->request.range, &j->c->range)) < 0 ||
	    (r = match_file(&own, file, *file_names)) < 0)
		return r;
	struct request request = j->request;
	request.target = j->c->file_name;
	request.range = whole_history;
	request.range.is_baseline = true;
	return subject_open(file_names, file_fd, &request, REACH_ONE, j->reply, &j->c->baseline);
}

int baseline_open(char *const names[], int first_fd, const struct request *request,
		  struct reply *reply, struct comparands **ret)
{
	auto_free(comparands) c = g_new0(struct comparands, 1);
	struct job j = {names, first_fd, *request, reply, c};
	int r = request->baseline_kind == BASELINE_FILE     ? open_file(&j)
		: request->baseline_kind == BASELINE_DEPLOY ? open_deploy(&j)
							    : open_time(&j);
	if (r < 0)
		return r;
	c->range->request.baseline_sources = c->baseline->sources;
	c->range->request.baseline_request = &c->baseline->request;
	*ret = g_steal_pointer(&c);
	return 0;
}
