#include "cli/ask/fleet_question.h"

#include "base/clock.h"
#include "base/failure.h"
#include "base/text/parse.h"
#include "cli/ask/question.h"

static const char *const baseline_options[] = {"baseline-host", "baseline-label", "baseline-since",
					       "baseline-until", NULL};

static int check_without_fleet(const struct arguments *a, char **ret_error)
{
	const char *name =
		arguments_first_given(a, (const char *[]){"host", "label", "config", "credentials",
							  "baseline-host", "baseline-label", NULL});
	return name ? fail_usage(ret_error, "--%s needs --fleet URL.", name) : 0;
}

/* The fleet has each service's totals, but only a report on stacks can filter its samples. */
static int check_totals(const struct arguments *a, char **ret_error)
{
	const char *by = arguments_get(a, "by") ?: "", *step = arguments_get(a, "step");
	bool has_totals = g_str_equal(a->command->name, "services") ||
			  (g_str_equal(a->command->name, "timeline") &&
			   (g_str_equal(by, "service") || g_str_equal(by, "container")));
	const char *filter = arguments_first_given(
		a, (const char *[]){"thread", "pid", "focus", "ignore", NULL});
	if (has_totals && filter)
		return fail_usage(ret_error,
				  "With --fleet, the totals of services cannot take --%s. Try "
				  "hotpath --by service.",
				  filter);
	uint64_t step_ns;
	if (step && (parse_duration(step, &step_ns) < 0 || !step_ns || step_ns % NSEC_PER_SEC))
		return fail_usage(ret_error,
				  "With --fleet, --step takes whole seconds or more, such as 10s, "
				  "not \"%s\".",
				  step);
	return 0;
}

static int check_with_fleet(const struct arguments *a, const struct format *format,
			    char **ret_error)
{
	if (arguments_get(a, "slots"))
		return fail_usage(ret_error, "Each host numbers its own slots. With --fleet, give "
					     "--at, --since or --last.");
	if (g_str_equal(a->command->name, "diff") &&
	    (arguments_get(a, "baseline") || !arguments_first_given(a, baseline_options)))
		return fail_usage(
			ret_error,
			"Each host has its own slots and deploys. With --fleet, name the baseline "
			"by --baseline-host, --baseline-label or --baseline-since.");
	if (arguments_get(a, "follow"))
		return fail_usage(ret_error,
				  "--follow does not go with --fleet, whose hosts send "
				  "their slots in batches. `profctl top --fleet` is live.");
	if (arguments_get(a, "samples") || format_is(format, "firefox") ||
	    format_is(format, "profd"))
		return fail_usage(ret_error,
				  "%s%s needs each sample's time, which the fleet does not keep. "
				  "Choose another format, such as pprof or html.",
				  arguments_get(a, "samples") ? "--samples" : "The format ",
				  arguments_get(a, "samples") ? "" : format->name);
	return 0;
}

static int check_labels(const struct arguments *a, const char *name, char **ret_error)
{
	g_auto(GStrv) labels = arguments_get_all(a, name);
	for (char **label = labels; *label; label++)
		if (**label == '=' || !strchr(*label, '='))
			return fail_usage(ret_error,
					  "--%s takes NAME=VALUE, such as region=eu, not \"%s\".",
					  name, *label);
	return 0;
}

int fleet_question_build(const struct arguments *a, const struct format *format, int64_t now_ns,
			 json_t **ret, char **ret_error)
{
	const char *url = arguments_get(a, "fleet");
	if (!url)
		return check_without_fleet(a, ret_error);
	json_auto_t *times = json_object();
	int r;
	if ((r = check_with_fleet(a, format, ret_error)) < 0 ||
	    (r = check_totals(a, ret_error)) < 0 || (r = check_labels(a, "label", ret_error)) < 0 ||
	    (r = check_labels(a, "baseline-label", ret_error)) < 0 ||
	    (r = question_set_times(times, a, "baseline-since", "baseline-until", now_ns,
				    ret_error)) < 0)
		return r;
	json_t *baseline = NULL;
	if (arguments_first_given(a, baseline_options))
		baseline = json_pack("{so* so* sO*}", "hosts", question_list(a, "baseline-host"),
				     "labels", question_list(a, "baseline-label"), "range",
				     json_object_size(times) ? times : NULL);
	*ret = json_pack("{ss ss* ss* so* so* so*}", "url", url, "config",
			 arguments_get(a, "config"), "credentials", arguments_get(a, "credentials"),
			 "hosts", question_list(a, "host"), "labels", question_list(a, "label"),
			 "baseline", baseline);
	return 0;
}
