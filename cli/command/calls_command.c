#include "cli/command/calls_command.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/failure.h"
#include "base/log.h"
#include "cli/ask/client.h"
#include "cli/ask/question.h"
#include "cli/command/report.h"
#include "cli/terminal/output.h"
#include "cli/terminal/progress.h"
#include "proto/field.h"

#define USUAL_DURATION "10s"

/* Checks the options before counting starts, so that a mistake does not waste a count. */
static int check_options(const struct arguments *a, char **ret_error)
{
	static const char *const stored[] = {"dir", "slots", "at", "since", "until", "last", NULL};
	static const char *const partial[] = {"service", "thread", "pid", "focus", "ignore", NULL};
	bool counts = arguments_get(a, "function");
	if (arguments_first_given(a, partial))
		return fail_usage(ret_error,
				  "A count is of all threads and callers: leave out --%s.",
				  arguments_first_given(a, partial));
	if (counts && arguments_first_given(a, stored))
		return fail_usage(ret_error,
				  "--function counts from now on, and --%s reads earlier counts. "
				  "Give one of them.",
				  arguments_first_given(a, stored));
	if (counts && !a->name)
		return fail_usage(ret_error, "Name the target: profctl calls NAME --function GLOB");
	if (!counts && arguments_get(a, "for"))
		return fail_usage(ret_error, "--for needs --function, to say what to count.");
	return 0;
}

static int announce(const json_t *reply, const char *duration, char **ret_error)
{
	progress_clear();
	size_t i;
	json_t *warning;
	json_array_foreach(json_object_get(reply, "warnings"), i, warning)
		log_warning("%s", json_string_value(warning) ?: "");
	int64_t n_probes = field_integer(reply, "probes");
	auto_free(output) out = output_new(STDERR_FILENO);
	output_linef(out, "dim", "Counting for %s with %" PRId64 " probe%s, from slot %" PRId64 ".",
		     duration, n_probes, n_probes == 1 ? "" : "s",
		     field_integer(reply, "first_slot"));
	return output_flush(out, ret_error);
}

/* Runs CountCalls to its end, and sets *ret to the range of slots that hold the counts. */
static int count(const struct arguments *a, const json_t *filter, json_t **ret, char **ret_error)
{
	const char *duration = arguments_get(a, "for") ?: USUAL_DURATION;
	uint64_t duration_ns;
	int r = arguments_duration("for", duration, &duration_ns, ret_error);
	if (r < 0)
		return r;
	json_auto_t *parameters =
		json_pack("{ss so sf sO*}", "name", a->name, "functions",
			  question_list(a, "function"), "duration_s", (double)duration_ns / 1e9,
			  "frames", json_object_get(filter, "frames"));
	auto_free(client) client = NULL;
	r = client_start(client_socket(a), "CountCalls", parameters, &client, ret_error);
	while (r == 0) {
		json_auto_t *reply = NULL;
		r = client_receive(client, &reply, ret_error);
		if (r == 0) {
			*ret = g_steal_pointer(&reply);
			break;
		}
		if (r > 0)
			r = announce(reply, duration, ret_error);
	}
	return r;
}

int calls_run(const struct arguments *a, char **ret_error)
{
	int r = check_options(a, ret_error);
	if (r < 0 || !arguments_get(a, "function"))
		return r ?: report_run(a, ret_error);

	auto_free(destination) d = NULL;
	json_auto_t *question = NULL;
	json_auto_t *range = NULL;
	if ((r = destination_open(a, &d, ret_error)) < 0 ||
	    (r = question_build(a, d->format, (int64_t)clock_ns(CLOCK_REALTIME), 0, &question,
				ret_error)) < 0 ||
	    (r = count(a, json_object_get(question, "filter"), &range, ret_error)) < 0)
		return r;
	json_object_set(question, "range", range);
	return report_write(a, NULL, question, d, ret_error);
}
