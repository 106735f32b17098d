#include "cli/ask/baseline_question.h"

#include <unistd.h>

#include "base/failure.h"
#include "base/text/moment_parse.h"
#include "base/text/parse.h"
#include "cli/ask/question.h"

#define DEPLOY "deploy"

static bool is_slots(const char *text)
{
	return parse_slots(text, &(uint64_t){0}, &(uint64_t){0}) == 0;
}

const char *baseline_question_path(const struct arguments *a)
{
	const char *text = arguments_get(a, "baseline");
	if (!text || is_slots(text) || g_ascii_strcasecmp(text, DEPLOY) == 0)
		return NULL;
	bool is_file =
		strchr(text, '/') || g_str_has_suffix(text, ".profd") || access(text, F_OK) == 0;
	return is_file ? text : NULL;
}

static int fail_for_word(const char *text, int64_t now_ns, char **ret_error)
{
	g_autofree char *cause = NULL, *valid = g_utf8_make_valid(text, -1);
	bool is_time = moment_parse(valid, now_ns, &(int64_t){0}, &cause) != -EINVAL;
	return fail_usage(
		ret_error,
		"--baseline takes slots as in 10-20, the word deploy, or a saved file, not "
		"\"%s\".%s",
		valid, is_time ? " For a time, give --baseline-since." : "");
}

static int add_times(const struct arguments *a, int64_t now_ns, json_t *question, char **ret_error)
{
	json_auto_t *times = json_object();
	int r = question_set_times(times, a, "baseline-since", "baseline-until", now_ns, ret_error);
	if (r == 0)
		json_object_set(question, "baseline", times);
	return r;
}

int baseline_question_add(const struct arguments *a, int64_t now_ns, json_t *question,
			  char **ret_error)
{
	if (!g_str_equal(a->command->name, "diff"))
		return 0;
	const char *text = arguments_get(a, "baseline"),
		   *since = arguments_get(a, "baseline-since");
	if (arguments_get(a, "baseline-until") && !since)
		return fail_usage(ret_error, "--baseline-until needs --baseline-since.");
	if (arguments_get(a, "fleet"))
		return 0;
	if (since)
		return add_times(a, now_ns, question, ret_error);
	if (!text)
		return fail_usage(
			ret_error,
			"diff needs --baseline (slots, the word deploy, or a saved file) or "
			"--baseline-since, as in: profctl diff myservice --baseline 0-9");
	if (baseline_question_path(a)) {
		json_object_set_new(question, "baseline_is_file", json_true());
		return 0;
	}
	json_auto_t *range = json_object();
	bool is_deploy = g_ascii_strcasecmp(text, DEPLOY) == 0;
	int r = is_deploy        ? 0
		: is_slots(text) ? question_set_slots(range, "baseline", text, ret_error)
				 : fail_for_word(text, now_ns, ret_error);
	if (r == 0)
		json_object_set_new(json_object_get(question, "options"), "baseline",
				    json_string(is_deploy ? DEPLOY : text));
	return r;
}
