#include "cli/ask/question.h"

#include <inttypes.h>

#include "base/failure.h"
#include "base/text/moment_parse.h"
#include "base/text/parse.h"
#include "cli/ask/baseline_question.h"
#include "cli/ask/fleet_question.h"
#include "proto/moment_range.h"
#include "proto/varlink.h"
#include "runtime/language.h"

#define DEFAULT_SLOTS 60

unsigned question_default_slots(const struct arguments *a)
{
	return arguments_get(a, "dir") ? 0 : DEFAULT_SLOTS;
}

json_t *question_list(const struct arguments *a, const char *name)
{
	g_auto(GStrv) values = arguments_get_all(a, name);
	json_t *list = *values ? json_array() : NULL;
	for (char **value = values; *value; value++)
		json_array_append_new(list, json_string(*value));
	return list;
}

int question_set_slots(json_t *range, const char *name, const char *text, char **ret_error)
{
	uint64_t first, last;
	if (parse_slots(text, &first, &last) < 0)
		return fail_usage(ret_error, "--%s takes slots as in 10-20, 10 or 10-, not \"%s\".",
				  name, text);
	if (first > last)
		return fail_usage(ret_error,
				  "The range %s is reversed. Did you mean --%s %" PRIu64 "-%" PRIu64
				  "?",
				  text, name, last, first);
	json_object_set_new(range, "first_slot", json_integer((json_int_t)first));
	if (last != UINT64_MAX)
		json_object_set_new(range, "last_slot", json_integer((json_int_t)last));
	return 0;
}

static int fail_for_time(const char *name, const char *text, const char *cause, char **ret_error)
{
	if (cause)
		return fail_usage(ret_error, "--%s \"%s\": %s", name, text, cause);
	return fail_usage(
		ret_error,
		"--%s takes a time such as 03:12, '2026-03-01 03:12:07', 'Mar 01 03:12:07', "
		"'yesterday 3pm' or -10m, not \"%s\".",
		name, text);
}

int question_set_times(json_t *range, const struct arguments *a, const char *since_name,
		       const char *until_name, int64_t now_ns, char **ret_error)
{
	const char *since = arguments_get(a, since_name), *until = arguments_get(a, until_name);
	int64_t since_ns = 0, until_ns = now_ns;
	g_autofree char *cause = NULL;
	if (since && moment_parse(since, now_ns, &since_ns, &cause) < 0)
		return fail_for_time(since_name, since, cause, ret_error);
	if (until && (since ? moment_parse_end(until, now_ns, since_ns, &until_ns, &cause)
			    : moment_parse(until, now_ns, &until_ns, &cause)) < 0)
		return fail_for_time(until_name, until, cause, ret_error);
	if (since && until && since_ns > until_ns)
		return fail_usage(ret_error, "The range is reversed: %s is after %s.", since,
				  until);
	if (since)
		json_object_set_new(range, "since_ns", json_integer(since_ns));
	if (until)
		json_object_set_new(range, "until_ns", json_integer(until_ns));
	return 0;
}

static int set_times(json_t *range, const struct arguments *a, int64_t now_ns, char **ret_error)
{
	const char *last = arguments_get(a, "last");
	uint64_t length_ns;
	int r = question_set_times(range, a, "since", "until", now_ns, ret_error);
	if (r < 0 || !last || (r = arguments_duration("last", last, &length_ns, ret_error)) < 0)
		return r;
	const json_t *until = json_object_get(range, "until_ns");
	int64_t until_ns = until ? json_integer_value(until) : now_ns;
	json_object_set_new(range, "since_ns", json_integer(MAX(until_ns, 0) - (int64_t)length_ns));
	return 0;
}

static int set_moment(json_t *range, const char *text, int64_t now_ns, char **ret_error)
{
	struct named_time m;
	g_autofree char *cause = NULL;
	if (moment_parse_whole(text, now_ns, &m, &cause) < 0)
		return fail_for_time("at", text, cause, ret_error);
	json_object_update_new(range, moment_range(m, now_ns));
	return 0;
}

static int set_range(json_t *range, const struct arguments *a, int64_t now_ns, unsigned n_newest,
		     char **ret_error)
{
	const char *slots = arguments_get(a, "slots"), *at = arguments_get(a, "at");
	if ((slots || at) && arguments_get(a, "until"))
		return fail_usage(ret_error, "Give either --%s or --until, not both.",
				  slots ? "slots" : "at");
	int r = slots ? question_set_slots(range, "slots", slots, ret_error)
		: at  ? set_moment(range, at, now_ns, ret_error)
		      : set_times(range, a, now_ns, ret_error);
	if (r == 0 && !json_object_size(range) && n_newest)
		json_object_set_new(range, "newest", json_integer(n_newest));
	return r;
}

static int add_pids(json_t *pids, const struct arguments *a, char **ret_error)
{
	/* One value may hold several pids: pidof separates them with spaces, and `pgrep -d,` with
	 * commas. */
	g_auto(GStrv) values = arguments_get_all(a, "pid");
	g_autofree char *joined = g_strjoinv(",", values);
	g_auto(GStrv) words = g_strsplit_set(joined, ", \n", 0);
	for (char **word = words; *word; word++) {
		int pid, r = arguments_pid(*word, &pid, ret_error);
		if (r < 0)
			return r;
		json_array_append_new(pids, json_integer(pid));
	}
	return 0;
}

static int check_regex(const struct arguments *a, const char *name, char **ret_error)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GRegex) regex = g_regex_new(arguments_get(a, name) ?: "", 0, 0, &error);
	return regex ? 0 : fail_usage(ret_error, "--%s: %s.", name, error->message);
}

static int build_filter(const struct arguments *a, json_t **ret, char **ret_error)
{
	json_auto_t *pids = json_array();
	int r;
	if ((r = add_pids(pids, a, ret_error)) < 0 ||
	    (r = check_regex(a, "focus", ret_error)) < 0 ||
	    (r = check_regex(a, "ignore", ret_error)) < 0)
		return r;
	g_autofree char *frames = arguments_get(a, "native") ? g_strdup("native") : NULL;
	for (const struct language *const *l = languages; *l && !frames; l++)
		if (arguments_get(a, (*l)->only_flag))
			frames = g_strconcat((*l)->name, "_only", NULL);
	*ret = json_pack(
		"{so* so* sO* ss* ss* so* ss* ss* ss*}", "services", question_list(a, "service"),
		"threads", question_list(a, "thread"), "pids", json_array_size(pids) ? pids : NULL,
		"focus", arguments_get(a, "focus"), "ignore", arguments_get(a, "ignore"),
		"no_kernel", arguments_get(a, "no-kernel") ? json_true() : NULL, "by",
		arguments_get(a, "by"), "frames", frames, "measure", arguments_get(a, "measure"));
	return 0;
}

/* The view would refuse these mistakes too, but as a failure and not as wrong usage. */
static int check_view_options(const struct arguments *a, const struct format *format,
			      char **ret_error)
{
	if (arguments_get(a, "samples") && !format_is(format, "json"))
		return fail_usage(ret_error, "--samples needs --format json.");

	const char *limit = arguments_get(a, "limit");
	if (limit && parse_percent(limit, &(double){0}) < 0)
		return fail_usage(ret_error, "--limit takes a share from 0%% to 100%%, not \"%s\".",
				  limit);

	const char *step = arguments_get(a, "step");
	if (step && arguments_get(a, "follow"))
		return fail_usage(ret_error, "Give either --step or --follow, not both.");
	if (step && g_ascii_strcasecmp(step, "slot") != 0 &&
	    parse_duration(step, &(uint64_t){0}) < 0)
		return fail_usage(
			ret_error,
			"--step takes a duration such as 10s or 1h, or `slot`, not \"%s\".", step);
	return 0;
}

static json_t *view_options(const struct arguments *a)
{
	json_t *options = json_object();
	for (guint i = 0; i < a->options->len; i++) {
		const struct given_option *o = &g_array_index(a->options, struct given_option, i);
		if (o->option->for_view)
			json_object_set_new(options, o->option->name, json_string(o->value));
	}
	/* The view adds these options to the commands that it suggests, so that they work when
	 * pasted. */
	if (arguments_get(a, "dir"))
		json_object_set_new(options, "dir", json_string(""));
	else if (arguments_get(a, "socket"))
		json_object_set_new(options, "socket", json_text(arguments_get(a, "socket")));
	return options;
}

int question_build(const struct arguments *a, const struct format *format, int64_t now_ns,
		   unsigned n_newest, json_t **ret, char **ret_error)
{
	json_auto_t *range = json_object();
	json_auto_t *filter = NULL;
	json_auto_t *fleet = NULL;
	int r;
	if ((r = fleet_question_build(a, format, now_ns, &fleet, ret_error)) < 0 ||
	    (r = set_range(range, a, now_ns, n_newest, ret_error)) < 0 ||
	    (r = build_filter(a, &filter, ret_error)) < 0 ||
	    (r = check_view_options(a, format, ret_error)) < 0)
		return r;

	const char *view = format->view ?: a->command->view ?: a->command->name;
	const char *asked_format = format->view               ? NULL
				   : format_is(format, "png") ? "dot"
							      : format->name;
	json_auto_t *question =
		json_pack("{ss ss* ss* sO sO so sb sO*}", "view", view, "format", asked_format,
			  "target", a->name, "range", range, "filter", filter, "options",
			  view_options(a), "packed", true, "fleet", fleet);
	if ((r = baseline_question_add(a, now_ns, question, ret_error)) == 0)
		*ret = g_steal_pointer(&question);
	return r;
}
