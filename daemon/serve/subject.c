#include "serve/subject.h"

#include "base/clock.h"
#include "base/failure.h"
#include "proto/field.h"
#include "proto/measure.h"

/* A service that a disabled target is named after must have been recorded in so many slots past. */
#define RECENT_SLOTS 3

static const char *const splits[] = {"thread", "process", "service", "container", "host", NULL};

static int check_choice(const char *name, const char *value, const char *const choices[],
			char **ret_error)
{
	if (!value || g_strv_contains(choices, value))
		return 0;
	g_autofree char *list = g_strjoinv(", ", (char **)choices);
	return fail_usage(ret_error, "%s takes one of %s, not \"%s\".", name, list, value);
}

static int check_text(const char *name, const char *value, char **ret_error)
{
	if (value && (!*value || !g_utf8_validate(value, -1, NULL)))
		return fail_usage(ret_error, "%s takes a name in UTF-8, not \"%s\".", name, value);
	return 0;
}

int subject_read(const struct request *request, struct subject *ret, char **ret_error)
{
	const char *name = g_hash_table_lookup(request->parameters, "target");
	const char *glob = g_hash_table_lookup(request->parameters, "service");
	const char *by = g_hash_table_lookup(request->parameters, "by");
	const char *measure = g_hash_table_lookup(request->parameters, "measure") ?: "cpu";
	*ret = (struct subject){.targets = g_ptr_array_new()};
	int r;
	if ((r = check_text("target", name, ret_error)) < 0 ||
	    (r = check_text("service", glob, ret_error)) < 0 ||
	    (r = check_choice("by", by, splits, ret_error)) < 0 ||
	    (r = check_choice("measure", measure, measure_names, ret_error)) < 0)
		return r;
	ret->question =
		json_pack("{ss* s{ss ss* so*}}", "target", name, "filter", "measure", measure, "by",
			  by, "services", glob ? json_pack("[s]", glob) : NULL);
	return 0;
}

void subject_clear(struct subject *s)
{
	json_decref(s->question);
	g_clear_pointer(&s->targets, g_ptr_array_unref);
}

static json_t *filter_of(const struct subject *s)
{
	return json_object_get(s->question, "filter");
}

static const char *name_of(const struct subject *s)
{
	return json_string_value(json_object_get(s->question, "target"));
}

static enum measure measure_of(const struct subject *s)
{
	return measure_find(field_text(filter_of(s), "measure"));
}

json_t *subject_profile_query(const struct subject *s, json_t *range)
{
	return json_pack("{ss ss ss* sO sO}", "view", "dump", "format", "pprof", "target",
			 name_of(s), "range", range, "filter", filter_of(s));
}

/* Asks for a timeline, which is cheap, to learn from its last reply what the name stands for. If
 * that fails for a name or a range that profd understood, the request is at fault. */
static int probe(const struct subject *s, struct upstream *u, json_t *range, enum measure measure,
		 json_t **ret, char **ret_error)
{
	json_t *question =
		json_pack("{ss ss* sO s{ss sO*}}", "view", "timeline", "target", name_of(s),
			  "range", range, "filter", "measure", measure_names[measure], "services",
			  json_object_get(filter_of(s), "services"));
	int r = upstream_query(u, question, NULL, ret, ret_error);
	return r == -EIO ? -EUSAGE : r;
}

/* A profile of wall time would come back as one of CPU time with a warning, which pprof cannot
 * carry. Asking for the waits alone makes it an error. */
int subject_check_recorded(const struct subject *s, struct upstream *u, json_t *range,
			   char **ret_error)
{
	bool has_waits = measure_counts(measure_of(s), SAMPLE_WAIT);
	return probe(s, u, range, has_waits ? MEASURE_WAIT : MEASURE_CPU, NULL, ret_error);
}

bool subject_is_enabled(const json_t *target)
{
	return !g_str_equal(field_text(target, "state"), "disabled");
}

static json_t *find_target(const json_t *status, const char *name)
{
	size_t i;
	json_t *target;
	json_array_foreach(json_object_get(status, "targets"), i, target)
		if (g_strcmp0(field_text(target, "name"), name) == 0)
			return target;
	return NULL;
}

static int fail_for_disabled(const char *name, char **ret_error)
{
	return fail_with(ret_error, ENODATA, "%s %s being recorded. To start: profctl enable %s",
			 name ?: "No target", name ? "is not" : "is", name ?: "NAME");
}

/* Finds the targets that record the service, or the services that match the glob. */
static int find_recorders(struct subject *s, struct upstream *u, const json_t *status,
			  char **ret_error)
{
	bool is_disabled = find_target(status, name_of(s));
	double slot_s = field_number(json_object_get(status, "daemon"), "slot_duration_s");
	json_int_t since_ns = (json_int_t)clock_ns(CLOCK_REALTIME) -
			      (json_int_t)(RECENT_SLOTS * slot_s * NSEC_PER_SEC);
	json_auto_t *range = is_disabled ? json_pack("{sI}", "since_ns", since_ns)
					 : json_pack("{si}", "newest", 1);
	json_auto_t *about = NULL;
	int r = probe(s, u, range, measure_of(s), &about, ret_error);
	if (r < 0 && !(r == -ENODATA && is_disabled))
		return r;
	g_clear_pointer(ret_error, g_free);
	g_auto(GStrv) names = g_strsplit(field_text(about, "target"), "+", 0);
	for (char **name = names; *name; name++) {
		json_t *target = find_target(status, *name);
		if (target && subject_is_enabled(target))
			g_ptr_array_add(s->targets, target);
	}
	return s->targets->len ? 0 : fail_for_disabled(*names ?: name_of(s), ret_error);
}

static int find_targets(struct subject *s, struct upstream *u, const json_t *status,
			char **ret_error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	size_t i;
	json_t *target;
	json_array_foreach(json_object_get(status, "targets"), i, target) {
		const char *name = field_text(target, "name");
		if (subject_is_enabled(target) && (!name_of(s) || g_str_equal(name, name_of(s))))
			g_ptr_array_add(names, (char *)name);
	}
	if (names->len == 1) {
		g_ptr_array_add(s->targets, find_target(status, names->pdata[0]));
		json_object_set_new(s->question, "target", json_string(names->pdata[0]));
		return 0;
	}
	if (name_of(s) || (names->len && json_object_get(filter_of(s), "services")))
		return find_recorders(s, u, status, ret_error);
	if (!names->len)
		return fail_for_disabled(NULL, ret_error);
	g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
	return fail_usage(ret_error,
			  "Several targets are being recorded. Name one with target=: %s.", list);
}

int subject_find_recording(struct subject *s, struct upstream *u, const json_t *status,
			   char **ret_error)
{
	int r = find_targets(s, u, status, ret_error);
	const char *option = measures[measure_of(s)].enabled_by;
	for (guint i = 0; r == 0 && option && i < s->targets->len; i++)
		if (!json_is_true(json_object_get(s->targets->pdata[i], option)))
			r = fail_usage(
				ret_error,
				"Waits are not being recorded. To start: profctl enable %s --%s",
				field_text(s->targets->pdata[i], "name"), option);
	return r;
}
