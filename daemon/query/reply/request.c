#include "query/reply/request.h"

#include "base/text/parse.h"
#include "proto/varlink.h"

/* The stacks, and what a view builds from them, must fit in CONFINE_MEMORY_BYTES beside the
 * samples. */
#define MAX_STACKS 3000000

const char *const split_names[] = {"none",    "thread",    "process", "host",
				   "service", "container", NULL};

static int invalid(struct reply *reply, const char *parameter)
{
	reply_error(reply, "org.varlink.service.InvalidParameter",
		    json_pack("{ss}", "parameter", parameter));
	return -ECANCELED;
}

/* To Varlink a null field and a missing one are the same, but not to json_unpack(). */
static void drop_nulls(json_t *object)
{
	const char *key;
	json_t *value;
	void *next;
	json_object_foreach_safe(object, next, key, value)
	{
		if (json_is_null(value))
			json_object_del(object, key);
	}
}

/* Returns the word's index among the names: 0 if it is NULL, and -1 if it is not among them. */
static int choose(const char *word, const char *const names[])
{
	for (int i = 0; word && names[i]; i++)
		if (g_str_equal(word, names[i]))
			return i;
	return word ? -1 : 0;
}

static int parse_range(json_t *json, struct reply *reply, struct range *ret)
{
	json_int_t newest = 0, first = 0, last = -1, after = 0;
	json_int_t since = INT64_MIN, until = INT64_MAX;
	const char *moment_name = NULL;
	drop_nulls(json);
	if (json_unpack(json, "{s?I s?I s?I s?I s?I s?I s?s !}", "newest", &newest, "first_slot",
			&first, "last_slot", &last, "after_slot", &after, "since_ns", &since,
			"until_ns", &until, "moment", &moment_name) < 0)
		return invalid(reply, "range");

	int moment = choose(moment_name, (const char *[]){"none", "instant", "period", NULL});
	bool has_newest = json_object_get(json, "newest");
	bool has_after = json_object_get(json, "after_slot");
	bool has_last = json_object_get(json, "last_slot");
	bool has_slots = has_last || json_object_get(json, "first_slot");
	bool has_time = since != INT64_MIN || until != INT64_MAX;
	if (has_newest + has_after + has_slots + has_time > 1 || (has_newest && newest < 1) ||
	    first < 0 || after < 0 || moment < 0 || (has_last && last < 0))
		return invalid(reply, "range");
	if ((has_last && first > last) || since > until)
		return reply_fail(reply, "Failed",
				  "The range is reversed: it ends before it starts.");

	*ret = (struct range){
		.kind = has_newest  ? RANGE_NEWEST
			: has_after ? RANGE_AFTER
			: has_slots ? RANGE_SLOTS
			: has_time  ? RANGE_TIME
				    : RANGE_ALL,
		.n_newest = newest,
		.first_slot = has_after ? (uint64_t)after + 1 : (uint64_t)first,
		.last_slot = has_last ? (uint64_t)last : RANGE_OPEN_END,
		.since_ns = since,
		.until_ns = until,
		.moment = moment,
	};
	return 0;
}

static bool is_list_of(const json_t *list, json_type type)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (json_typeof(json_array_get(list, i)) != type)
			return false;
	return !list || json_is_array(list);
}

static int parse_regex(const char *text, struct reply *reply, GRegex **ret)
{
	g_autoptr(GError) error = NULL;
	if (text && !(*ret = g_regex_new(text, 0, 0, &error)))
		return reply_fail(reply, "Failed", "%s", error->message);
	return 0;
}

static int parse_filter(json_t *json, struct reply *reply, struct filter *f)
{
	const char *focus = NULL, *ignore = NULL, *by = NULL, *frames = NULL, *measure = NULL;
	int no_kernel = false;
	drop_nulls(json);
	if (json_unpack(json, "{s?o s?o s?o s?s s?s s?b s?s s?s s?s !}", "services", &f->services,
			"threads", &f->threads, "pids", &f->pids, "focus", &focus, "ignore",
			&ignore, "no_kernel", &no_kernel, "by", &by, "frames", &frames, "measure",
			&measure) < 0)
		return invalid(reply, "filter");

	int split = choose(by, split_names);
	f->only = frames ? language_find_only(frames) : NULL;
	int shown = f->only ? SHOW_ONE_LANGUAGE
			    : choose(frames, (const char *[]){"default", "native", NULL});
	int measured = measure_find(measure);
	if (split < 0 || shown < 0 || measured < 0 || !is_list_of(f->threads, JSON_STRING) ||
	    !is_list_of(f->services, JSON_STRING) || !is_list_of(f->pids, JSON_INTEGER))
		return invalid(reply, "filter");
	f->by = split;
	f->frames = shown;
	f->measure = measured;
	f->no_kernel = no_kernel;
	if (!json_array_size(f->threads))
		f->threads = NULL;
	if (!json_array_size(f->services))
		f->services = NULL;
	if (!json_array_size(f->pids))
		f->pids = NULL;

	int r = parse_regex(focus, reply, &f->focus);
	return r < 0 ? r : parse_regex(ignore, reply, &f->ignore);
}

static int parse_baseline_slots(const char *text, struct reply *reply, struct range *ret)
{
	if (!text)
		return reply_fail(reply, "Failed",
				  "Name the slots to compare with: --baseline A-B.");
	uint64_t first, last;
	if (parse_slots(text, &first, &last) < 0)
		return reply_fail(reply, "Failed",
				  "--baseline takes slots, such as 10-20, or deploy, not \"%s\".",
				  text);
	if (first > last)
		return reply_fail(reply, "Failed",
				  "The baseline is reversed: it ends before it starts.");
	*ret = (struct range){
		.is_baseline = true, .kind = RANGE_SLOTS, .first_slot = first, .last_slot = last};
	return 0;
}

static int parse_baseline(json_t *parameters, struct reply *reply, struct request *r)
{
	const char *text = request_option(r, "baseline");
	json_t *times = json_object_get(parameters, "baseline");
	/* Only profctl sets this, for a profd-query of its own whose last source is the file. */
	bool is_file = json_is_true(json_object_get(parameters, "baseline_is_file"));
	r->baseline_kind = is_file                          ? BASELINE_FILE
			   : times                          ? BASELINE_TIME
			   : g_strcmp0(text, "deploy") == 0 ? BASELINE_DEPLOY
							    : BASELINE_SLOTS;
	if (r->baseline_kind == BASELINE_SLOTS)
		return parse_baseline_slots(text, reply, &r->baseline);
	int result = times ? parse_range(times, reply, &r->baseline) : 0;
	if (result == 0 && times && (text || r->baseline.kind != RANGE_TIME))
		return invalid(reply, "baseline");
	return result;
}

int request_parse(json_t *call, struct reply *reply, struct request *ret)
{
	*ret = (struct request){
		.format = "text", .range.last_slot = RANGE_OPEN_END, .max_stacks = MAX_STACKS};
	if (!json_is_true(json_object_get(call, "more"))) {
		reply_error(reply, "org.varlink.service.ExpectedMore", NULL);
		return -ECANCELED;
	}

	json_t *parameters = json_object_get(call, "parameters");
	drop_nulls(parameters);
	const struct {
		const char *name;
		const char **value;
	} strings[] = {{"view", &ret->view}, {"format", &ret->format}, {"target", &ret->target}};
	for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
		json_t *value = json_object_get(parameters, strings[i].name);
		if (value && !(*strings[i].value = json_string_value(value)))
			return invalid(reply, strings[i].name);
	}
	if (!ret->view)
		return invalid(reply, "view");
	if (json_is_true(json_object_get(parameters, "packed")))
		reply_allow_packed(reply);
	ret->options = json_object_get(parameters, "options");
	if (ret->options && !json_is_object(ret->options))
		return invalid(reply, "options");
	const char *name;
	json_t *option;
	json_object_foreach(ret->options, name, option) {
		if (!json_is_string(option))
			return invalid(reply, "options");
	}

	json_t *range = json_object_get(parameters, "range");
	json_t *filter = json_object_get(parameters, "filter");
	int r = range ? parse_range(range, reply, &ret->range) : 0;
	ret->has_baseline = g_str_equal(ret->view, "diff");
	/* In a query of the fleet, profd-fleet has already fetched the baseline. */
	if (r == 0 && ret->has_baseline && !json_object_get(parameters, "fleet"))
		r = parse_baseline(parameters, reply, ret);
	return r < 0 || !filter ? r : parse_filter(filter, reply, &ret->filter);
}

void request_clear(struct request *r)
{
	g_clear_pointer(&r->filter.focus, g_regex_unref);
	g_clear_pointer(&r->filter.ignore, g_regex_unref);
}

const char *request_option(const struct request *r, const char *name)
{
	return json_string_value(json_object_get(r->options, name));
}

bool request_is_text(const struct request *r)
{
	return g_str_equal(r->format, "text");
}

bool filter_drops_samples(const struct filter *f)
{
	return f->threads || f->pids || f->focus || f->ignore ||
	       measures[f->measure].kinds != 1 << SAMPLE_CPU;
}

bool filter_picks_services(const struct filter *f)
{
	return f->services || f->service || f->instance || f->is_excerpt;
}
