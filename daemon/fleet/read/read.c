#include "fleet/read/read.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/failure.h"
#include "base/os/file.h"
#include "base/text/parse.h"
#include "base/text/target_name.h"
#include "fleet/database/account.h"
#include "fleet/database/tables.h"
#include "fleet/read/merge.h"
#include "proto/measure.h"
#include "proto/varlink.h"

#define MAX_CALL_BYTES (1 << 20)
#define MERGE_FD 3
#define DEFAULT_RANGE_NS (60 * NSEC_PER_SEC)
/* The newest slot is first looked for this far back, and only then in the whole history. */
#define RECENT_NS (900 * NSEC_PER_SEC)
#define MAX_STEPS 120
#define MAX_TARGETS_LISTED 50
#define MAX_SERVICES_SUGGESTED 10000

struct reader {
	json_t *query; /* The RPC's parameters. */
	const json_t *fleet;
	struct selector *selector;
	struct merge *merge;
	char *service; /* The name of a target or a service. */
};

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static bool is(const json_t *object, const char *key, const char *value)
{
	return g_strcmp0(text_of(object, key), value) == 0;
}

static int list_names(struct reader *r, const char *table, int max_names, GPtrArray *names,
		      char **ret_error)
{
	g_autofree char *sql = g_strdup_printf("SELECT service FROM %s WHERE service != '' "
					       "GROUP BY service ORDER BY service LIMIT %d",
					       table, max_names);
	g_autoptr(GByteArray) answer = g_byte_array_new();
	int result = select_slots(r->selector, sql, answer, ret_error);
	for (struct cursor in = cursor_make(answer->data, answer->len); cursor_left(&in);)
		g_ptr_array_add(names, row_string(&in));
	return result;
}

static const char *note_on_shards(const struct reader *r)
{
	return r->selector->is_partial ? " A shard is down, and may have more." : "";
}

static const char *note_on_services(const struct reader *r)
{
	return r->selector->has_shares
		       ? " `profctl services --fleet URL` lists the services."
		       : " The tables have no services until `profctl fleet init` is run again.";
}

/* If nothing was named and the fleet has exactly one target, chooses that. Otherwise fails with a
 * message that lists the targets. */
static int choose_target(struct reader *r, char **ret_error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, TRUE);
	int result = list_names(r, "slots", MAX_TARGETS_LISTED, names, ret_error);
	if (result < 0)
		return result;
	if (!names->len)
		return fail_with(ret_error, ENODATA,
				 "The fleet has no history yet: `profctl fleet push` sends it.%s",
				 note_on_shards(r));
	if (!r->service && names->len == 1) {
		r->service = g_strdup(names->pdata[0]);
		return 0;
	}
	g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
	const char *more = names->len == MAX_TARGETS_LISTED ? ", ..." : ".";
	if (!r->service)
		return fail_with(
			ret_error, EINVAL,
			"Several targets have history. Name one: %s%s Or name a service.%s", list,
			more, note_on_services(r));
	if (r->selector->has_shares &&
	    (result = list_names(r, "shares", MAX_SERVICES_SUGGESTED, names, ret_error)) < 0)
		return result;
	const char *nearest = parse_nearest(r->service, (const char *const *)names->pdata);
	g_autofree char *hint = nearest ? g_strdup_printf(" Did you mean %s?", nearest) : NULL;
	return fail_with(ret_error, ENODATA,
			 "%s has no history in the fleet.%s Targets with history: %s%s%s%s",
			 r->service, hint ?: "", list, more, note_on_services(r),
			 note_on_shards(r));
}

struct extent {
	int64_t start_ns, end_ns; /* Both 0 if there is no slot. */
};

static int widen_extent(struct reader *r, const char *table, const struct fleet_selection *s,
			struct extent *e, char **ret_error)
{
	g_autoptr(GString) sql = g_string_new(NULL);
	g_string_printf(sql,
			"SELECT min(start_ns), max(start_ns + toInt64(duration_ns)) FROM %s WHERE ",
			table);
	fleet_selection_put_condition(sql, r->service, s);
	g_autoptr(GByteArray) answer = g_byte_array_new();
	int result = select_slots(r->selector, g_string_append(sql, " GROUP BY service")->str,
				  answer, ret_error);
	for (struct cursor in = cursor_make(answer->data, answer->len); cursor_left(&in);) {
		int64_t start_ns = (int64_t)cursor_u64(&in), end_ns = (int64_t)cursor_u64(&in);
		*e = (struct extent){e->end_ns ? MIN(e->start_ns, start_ns) : start_ns,
				     MAX(e->end_ns, end_ns)};
	}
	return result;
}

static int find_extent(struct reader *r, const struct fleet_selection *s, struct extent *ret,
		       char **ret_error)
{
	*ret = (struct extent){0};
	int result = widen_extent(r, "slots", s, ret, ret_error);
	if (result == 0 && r->service && r->selector->has_shares)
		result = widen_extent(r, "shares", s, ret, ret_error);
	return result;
}

/* `web.service` stands for `web`, unless something has that very name. */
static int resolve_alias(struct reader *r, char **ret_error)
{
	g_autofree char *alias = target_name_of_service(r->service);
	if (!alias)
		return 0;
	struct extent e;
	int result = find_extent(
		r, &(struct fleet_selection){.since_ns = INT64_MIN, .until_ns = INT64_MAX}, &e,
		ret_error);
	if (result == 0 && !e.end_ns) {
		g_free(r->service);
		r->service = g_steal_pointer(&alias);
	}
	return result;
}

static char *format_time(int64_t ns)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(ns / (int64_t)NSEC_PER_SEC);
	return g_date_time_format(time, "%F %T");
}

/* Returns a sentence on the slots at both sides of a range that lies in a gap, or "". */
static char *describe_gap(struct reader *r, const struct fleet_selection *s)
{
	struct fleet_selection earlier = *s, later = *s;
	earlier.since_ns = INT64_MIN;
	later.until_ns = INT64_MAX;
	struct extent before, after;
	g_autofree char *error = NULL;
	if (find_extent(r, &earlier, &before, &error) < 0 || !before.end_ns ||
	    find_extent(r, &later, &after, &error) < 0 || !after.end_ns)
		return g_strdup("");
	g_autofree char *end = format_time(before.end_ns), *start = format_time(after.start_ns);
	return g_strdup_printf(" The nearest end at %s and begin at %s.", end, start);
}

static int fail_for_no_slots(struct reader *r, const struct fleet_selection *s, const char *what,
			     char **ret_error)
{
	struct fleet_selection ever = *s, all = {.since_ns = INT64_MIN, .until_ns = INT64_MAX};
	ever.since_ns = INT64_MIN;
	ever.until_ns = INT64_MAX;
	g_autofree char *scope = fleet_selection_describe(s);
	struct extent e;
	int result = find_extent(r, &ever, &e, ret_error);
	if (result == 0 && e.end_ns) {
		g_autofree char *start = format_time(e.start_ns), *end = format_time(e.end_ns);
		g_autofree char *gap = describe_gap(r, s);
		return fail_with(ret_error, ENODATA,
				 "%s holds no slots. %s%s%s has slots from %s to %s.%s%s", what,
				 r->service ?: "The fleet", *scope ? " on " : "", scope, start, end,
				 gap, note_on_shards(r));
	}
	if (result < 0 || (result = find_extent(r, &all, &e, ret_error)) < 0)
		return result;
	if (!e.end_ns)
		return choose_target(r, ret_error) ?: -ENODATA;
	return fail_with(ret_error, ENODATA, "No host that records %s matches %s.%s",
			 r->service ?: "anything", scope, note_on_shards(r));
}

static int fail_for_no_services(struct reader *r, const struct fleet_selection *s, char **ret_error)
{
	struct extent e;
	int result = find_extent(r, s, &e, ret_error);
	if (result < 0 || !e.end_ns)
		return result ?: fail_for_no_slots(r, s, "That range", ret_error);
	return fail_with(ret_error, ENODATA, "The slots of that range name no service.%s%s",
			 r->selector->has_shares ? " Nothing ran, or an older profd recorded them."
						 : note_on_services(r),
			 note_on_shards(r));
}

/* Sets the default range: the last minute that has data. Each host numbers its own slots, so "the
 * newest 60 slots" has no meaning in a fleet. Slots from the future are ignored, so that a host
 * whose clock is ahead does not decide the range. */
static int take_newest(struct reader *r, struct fleet_selection *s, char **ret_error)
{
	struct fleet_selection where = *s;
	where.until_ns = (int64_t)clock_ns(CLOCK_REALTIME);
	where.since_ns = where.until_ns - (int64_t)RECENT_NS;
	struct extent e;
	int result = find_extent(r, &where, &e, ret_error);
	where.since_ns = INT64_MIN;
	if (result == 0 && !e.end_ns)
		result = find_extent(r, &where, &e, ret_error);
	if (result < 0)
		return result;
	s->since_ns = e.end_ns - (int64_t)DEFAULT_RANGE_NS;
	s->until_ns = e.end_ns;
	return e.end_ns ? 0 : fail_for_no_slots(r, s, "The past", ret_error);
}

static int choose_step(struct reader *r, const struct fleet_selection *s, unsigned *ret_s,
		       char **ret_error)
{
	static const unsigned steps_s[] = {1, 2, 5, 10, 30, 60, 120, 300, 900, 3600, 21600, 86400};
	const char *asked = text_of(json_object_get(r->query, "options"), "step");
	uint64_t asked_ns;
	if (asked && parse_duration(asked, &asked_ns) == 0) {
		*ret_s = CLAMP(asked_ns / NSEC_PER_SEC, 1, INT32_MAX);
		return 0;
	}
	struct extent e;
	int result = find_extent(r, s, &e, ret_error);
	uint64_t length_s = ((uint64_t)e.end_ns - (uint64_t)e.start_ns) / NSEC_PER_SEC;
	size_t i = 0;
	while (i + 1 < G_N_ELEMENTS(steps_s) && length_s / steps_s[i] > MAX_STEPS)
		i++;
	*ret_s = steps_s[i];
	return result;
}

/* Whether the answer has a row for each service, and needs no stacks. */
static bool lists_services(const struct reader *r)
{
	const json_t *filter = json_object_get(r->query, "filter");
	return is(r->query, "view", "services") ||
	       (is(r->query, "view", "timeline") &&
		(is(filter, "by", "service") || is(filter, "by", "container")));
}

/* Decides what to fetch. The sums are split by time, host, thread or waker only if the view or the
 * filters need that. */
static struct merge_plan make_plan(const struct reader *r)
{
	const json_t *q = r->query, *filter = json_object_get(q, "filter");
	bool is_timeline = is(q, "view", "timeline"), is_waits = is(q, "view", "waits");
	bool picks_services = json_object_get(filter, "services");
	bool picks_threads = json_object_get(filter, "threads") ||
			     json_object_get(filter, "pids") || picks_services;
	if (lists_services(r))
		return (struct merge_plan){r->service, .lists_services = true, .wants_values = true,
					   .splits = is_timeline ? SPLITS_STEP : 0};
	bool drops = picks_threads || json_object_get(filter, "focus") ||
		     json_object_get(filter, "ignore");
	/* profd-query refuses a measure that it does not know. */
	int measure = MAX(measure_find(json_string_value(json_object_get(filter, "measure"))), 0);
	struct merge_plan plan = {
		r->service,
		.wants_values = is_timeline && !picks_services,
		.wants_labels = picks_services || is(filter, "by", "service") ||
				is(filter, "by", "container") || is(q, "view", "threads"),
		.wants_cpu = is_timeline ? drops : is_waits || measure_counts(measure, SAMPLE_CPU),
		.wants_waits =
			is_timeline ? drops : is_waits || measure_counts(measure, SAMPLE_WAIT),
	};
	/* profd-query adds up the samples of the chosen services in place of the summaries. */
	plan.wants_cpu |= picks_services;
	plan.wants_waits |= picks_services;
	if (is_timeline || is(q, "format", "html"))
		plan.splits |= SPLITS_STEP;
	if (is(filter, "by", "host"))
		plan.splits |= SPLITS_HOST;
	if (picks_threads || is_waits || plan.wants_labels || is(filter, "by", "thread") ||
	    is(filter, "by", "process"))
		plan.splits |= SPLITS_THREAD;
	if (is_waits)
		plan.splits |= SPLITS_WAKER | SPLITS_UNBROKEN;
	return plan;
}

static int add_part(struct reader *r, const struct merge_plan *plan,
		    const struct fleet_selection *s, const char *what, char **ret_error)
{
	int result = merge_add_part(r->merge, plan, s, ret_error);
	if (result == -ENODATA && plan->lists_services)
		return fail_for_no_services(r, s, ret_error);
	return result == -ENODATA ? fail_for_no_slots(r, s, what, ret_error) : result;
}

static int fetch_parts(struct reader *r, struct fleet_selection *range,
		       struct fleet_selection *baseline, char **ret_error)
{
	bool is_default = range->since_ns == INT64_MIN && range->until_ns == INT64_MAX;
	int result = r->service          ? resolve_alias(r, ret_error)
		     : lists_services(r) ? 0
					 : choose_target(r, ret_error);
	if (result < 0 || (is_default && (result = take_newest(r, range, ret_error)) < 0))
		return result;
	struct merge_plan plan = make_plan(r);
	if (plan.splits & SPLITS_STEP)
		result = choose_step(r, range, &plan.step_s, ret_error);
	const json_t *wanted = json_object_get(r->fleet, "baseline");
	if (result == 0 && wanted) {
		fleet_selection_split(range, wanted, baseline);
		result = add_part(r, &plan, baseline, "The baseline", ret_error);
	}
	if (result < 0 || (result = add_part(r, &plan, range, "That range", ret_error)) < 0)
		return result;
	return merge_finish(r->merge, &plan, ret_error);
}

/* Fetches what the query needs, and returns the descriptor from merge_finish(). */
static int fetch(json_t *query, const struct endpoint *endpoint, char **ret_error)
{
	auto_free(clickhouse) c = clickhouse_new(endpoint, endpoint->url);
	int result = tables_check(c, ret_error);
	struct selector selector = {c};
	if (result < 0 || (result = tables_have_shares(c, &selector.has_shares, ret_error)) < 0)
		return result;
	auto_free(merge) merge = merge_new(&selector);
	struct reader r = {query, json_object_get(query, "fleet"), &selector, merge,
			   g_strdup(text_of(query, "target"))};
	json_int_t since_ns = INT64_MIN, until_ns = INT64_MAX;
	json_unpack(json_object_get(query, "range"), "{s?I s?I}", "since_ns", &since_ns, "until_ns",
		    &until_ns);
	if (is(json_object_get(query, "range"), "moment", "instant"))
		until_ns = since_ns;
	struct fleet_selection baseline = {0},
			       range = {json_incref(json_object_get(r.fleet, "hosts")),
					json_incref(json_object_get(r.fleet, "labels")),
					.since_ns = since_ns, .until_ns = until_ns};
	result = fetch_parts(&r, &range, &baseline, ret_error);
	fleet_selection_clear(&range);
	fleet_selection_clear(&baseline);
	g_free(r.service);
	return result;
}

/* Finds the endpoint. The default settings are optional here, because a user who queries the fleet
 * may not be allowed to read them. */
static int find_endpoint(const json_t *fleet, struct endpoint **ret, char **ret_error)
{
	const char *path = text_of(fleet, "config");
	auto_free(settings) s = NULL;
	int r = path || access(SETTINGS_DEFAULT_PATH, R_OK) == 0
			? settings_load(path, &s, ret_error)
			: 0;
	return r < 0 ? r
		     : endpoint_from_url(text_of(fleet, "url") ?: "", text_of(fleet, "credentials"),
					 s, ret, ret_error);
}

static int answer(char **ret_error)
{
	g_autofree char *text = NULL;
	int r = file_read_fd(STDIN_FILENO, MAX_CALL_BYTES, &text, NULL);
	json_auto_t *call = r < 0 ? NULL : json_loads(text, 0, NULL);
	json_t *query = json_object_get(call, "parameters");
	auto_free(endpoint) endpoint = NULL;
	if ((r = find_endpoint(json_object_get(query, "fleet"), &endpoint, ret_error)) < 0 ||
	    (r = account_enter(account_find(), ret_error)) < 0)
		return r;
	int fd = fetch(query, endpoint, ret_error);
	if (fd < 0)
		return fd;
	if (lseek(STDIN_FILENO, 0, SEEK_SET) == 0 && dup2(fd, MERGE_FD) >= 0 &&
	    fcntl(MERGE_FD, F_SETFD, 0) == 0)
		execl(ACCOUNT_QUERY_PROGRAM, "profd-query", endpoint->url, NULL);
	return fail_with(ret_error, errno, "Cannot run profd-query: %s.", g_strerror(errno));
}

int read_run(void)
{
	/* Take the name of profd-query before executing it. This process may be killed in the same
	 * way, and service/slot/incident_rules.c goes by the name to report no incident. */
	prctl(PR_SET_NAME, "profd-query");
	g_autofree char *error = NULL;
	int r = answer(&error);
	json_auto_t *reply = varlink_errorf(r == -ENODATA ? "NoSuchSlots" : "Failed", "%s",
					    error ? g_strchomp(error) : g_strerror(-r));
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	varlink_put(bytes, reply);
	return file_write_all(STDOUT_FILENO, bytes->data, bytes->len) < 0;
}
