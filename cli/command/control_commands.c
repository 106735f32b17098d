#include "cli/command/control_commands.h"

#include <inttypes.h>
#include <string.h>

#include "base/failure.h"
#include "base/text/parse.h"
#include "cli/ask/client.h"
#include "cli/ask/question.h"
#include "cli/command/status.h"
#include "cli/terminal/output.h"
#include "proto/field.h"
#include "proto/measure.h"

int control_add_sampling(const struct arguments *a, json_t *parameters, char **ret_error)
{
	const char *frequency = arguments_get(a, "frequency"), *unwind = arguments_get(a, "unwind");
	unsigned hz = 0;
	if (frequency && parse_frequency(frequency, &hz) < 0)
		return fail_usage(
			ret_error,
			"--frequency takes a whole number of hertz from 1 to %d, not \"%s\".",
			FREQUENCY_MAX_HZ, frequency);
	if (frequency)
		json_object_set_new(parameters, "frequency", json_integer(hz));
	if (arguments_get(a, "wall") || arguments_get(a, "no-wall"))
		json_object_set_new(parameters, "wall", json_boolean(arguments_get(a, "wall")));
	/* A --measure that counts waits would show none without --wall, so it implies --wall. Only
	 * `record` has both options. */
	else if (measure_counts(measure_find(arguments_get(a, "measure")), SAMPLE_WAIT))
		json_object_set_new(parameters, "wall", json_true());
	if (unwind)
		json_object_set_new(parameters, "unwind", json_string(unwind));
	return 0;
}

/* Resolves a program's path here, because the daemon has neither our working folder nor our
 * PATH. */
static char *absolute_program(const char *typed)
{
	g_autofree char *found = strchr(typed, '/') ? NULL : g_find_program_in_path(typed);
	bool is_unknown = !found && !strchr(typed, '/') && !g_file_test(typed, G_FILE_TEST_EXISTS);
	return is_unknown || g_path_is_absolute(typed)
		       ? g_strdup(typed)
		       : g_canonicalize_filename(found ?: typed, NULL);
}

static int add_selector(const struct arguments *a, json_t *parameters, char **ret_error)
{
	for (guint i = 0; i < a->options->len; i++) {
		const struct given_option *o = &g_array_index(a->options, struct given_option, i);
		const char *kind = o->option->name;
		if (g_strcmp0(o->option->excludes, "selector") != 0)
			continue;
		int pid,
			r = g_str_equal(kind, "pid") ? arguments_pid(o->value, &pid, ret_error) : 0;
		if (r < 0)
			return r;
		g_autofree char *path =
			g_str_equal(kind, "exe") ? absolute_program(o->value) : NULL;
		json_t *selector = json_pack("{ss ss*}", "kind", kind, "value",
					     *o->value ? path ?: o->value : NULL);
		if (path && !g_utf8_validate(path, -1, NULL))
			r = fail_usage(ret_error, "The path %s is not UTF-8.", path);
		json_object_set_new(parameters, "selector", selector);
		return r;
	}
	return 0;
}

static int build_enable(const struct arguments *a, json_t *parameters, char **ret_error)
{
	const char *duration = arguments_get(a, "for");
	uint64_t duration_ns = 0;
	int r = duration ? arguments_duration("for", duration, &duration_ns, ret_error) : 0;
	if (r < 0 || (r = add_selector(a, parameters, ret_error)) < 0)
		return r;
	if (duration)
		json_object_set_new(parameters, "duration_s", json_real((double)duration_ns / 1e9));
	g_auto(GStrv) threads = arguments_get_all(a, "thread");
	if (*threads)
		json_object_set_new(parameters, "threads",
				    g_strv_contains((const char *const *)threads, "*")
					    ? json_array()
					    : question_list(a, "thread"));
	return control_add_sampling(a, parameters, ret_error);
}

int control_enable(const struct arguments *a, char **ret_error)
{
	json_auto_t *parameters = json_pack("{ss}", "name", a->name);
	json_auto_t *reply = NULL;
	int r = build_enable(a, parameters, ret_error);
	if (r < 0 || (r = client_call(client_socket(a), "Enable", json_incref(parameters), &reply,
				      ret_error)) < 0)
		return r;

	const json_t *target = json_object_get(reply, "target");
	g_autofree char *options = status_describe_options(target);
	auto_free(output) out = output_new(STDOUT_FILENO);
	output_linef(out, NULL, "%s is %s: %s, at %" PRId64 " Hz%s%s.", a->name,
		     field_text(target, "state"), field_text(reply, "matched"),
		     field_integer(target, "frequency"), *options ? ", " : "", options);
	size_t i;
	json_t *note;
	json_array_foreach(json_object_get(target, "notes"), i, note)
		output_linef(out, "yellow", "Note: %s", json_string_value(note) ?: "");
	if (g_str_equal(field_text(json_object_get(target, "selector"), "kind"), "all"))
		output_linef(out, NULL,
			     "Each service and container gets a history under its own name. To "
			     "list them: profctl services");
	return output_flush(out, ret_error);
}

/* Calls a method that takes only the target's name, and prints the target's new state. */
static int change(const struct arguments *a, const char *method, char **ret_error)
{
	json_auto_t *reply = NULL;
	int r = client_call(client_socket(a), method, json_pack("{ss}", "name", a->name), &reply,
			    ret_error);
	if (r < 0)
		return r;

	const json_t *target = json_object_get(reply, "target");
	const char *state = field_text(target, "state");
	g_autofree char *slots = status_describe_slots(target);
	auto_free(output) out = output_new(STDOUT_FILENO);
	if (g_str_equal(method, "Reset"))
		output_linef(out, NULL, "The history of %s is deleted. It is %s.", a->name, state);
	else if (g_str_equal(method, "Disable") && *slots)
		output_linef(out, NULL, "%s is %s. Its history stays: %s %s.", a->name, state,
			     strchr(slots, '-') ? "slots" : "slot", slots);
	else if (!g_str_equal(method, "Disable") && g_str_equal(state, "disabled"))
		output_linef(out, NULL, "%s is disabled. To record it: profctl enable %s", a->name,
			     a->name);
	else
		output_linef(out, NULL, "%s is %s.", a->name, state);
	return output_flush(out, ret_error);
}

int control_disable(const struct arguments *a, char **ret_error)
{
	return change(a, "Disable", ret_error);
}

int control_pause(const struct arguments *a, char **ret_error)
{
	return change(a, "Pause", ret_error);
}

int control_resume(const struct arguments *a, char **ret_error)
{
	return change(a, "Resume", ret_error);
}

int control_reset(const struct arguments *a, char **ret_error)
{
	return change(a, "Reset", ret_error);
}
