#include "service/socket/enable.h"

#include "base/clock.h"
#include "service/socket/status_reply.h"

#define MAX_DURATION_S (10 * 366 * 24 * 3600.0)

struct enabling {
	struct targets *targets;
	const char *name;
	struct rpc *rpc;
	struct target *target;
	char *matched;
};

static const json_t *parameter(const struct rpc *rpc, const char *key)
{
	const json_t *value = json_object_get(rpc->parameters, key);
	return json_is_null(value) ? NULL : value;
}

static char *describe(const struct found *found, unsigned n_members)
{
	const struct selector *s = &found->selector;
	if (s->kind == SELECT_ALL)
		return g_strdup("all processes");
	if (found->survey) {
		g_autofree char *matches = survey_describe(found->survey, s);
		return g_strdup_printf("%s %s (%s)", selector_kind_names[s->kind], s->value,
				       matches);
	}
	unsigned n = found->folder ? found->n_processes : n_members;
	g_autofree char *count =
		n ? g_strdup_printf("%u process%s", n, n == 1 ? "" : "es")
		  : g_strdup(found->exists || found->error ? "no process yet"
							   : "which does not exist yet");
	return g_strdup_printf("%s %s (%s)", selector_kind_names[s->kind], s->value, count);
}

static json_t *new_override(const struct enabling *e, const struct found *found)
{
	json_t *override = target_override(e->target);
	static const char *const options[] = {"frequency", "unwind", "threads", "wall", "launcher"};
	for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
		if (parameter(e->rpc, options[i]))
			json_object_set_new(override, options[i],
					    json_deep_copy(parameter(e->rpc, options[i])));
	/* A selector from the settings file is not copied into the override, so that a later change
	 * to the file takes effect. */
	if (parameter(e->rpc, "selector") || !e->target->config.selector.value) {
		const json_t *given = parameter(e->rpc, "selector");
		json_object_set_new(override, "selector",
				    given ? json_deep_copy(given)
					  : json_pack("{s:s, s:s}", "kind",
						      selector_kind_names[found->selector.kind],
						      "value", found->selector.value));
		/* If the process has exited, its birth is kept. Otherwise the next process with its
		 * pid would match. */
		if (!found->error)
			json_object_del(override, OVERRIDE_BIRTH);
		if (found->selector.birth)
			json_object_set_new(override, OVERRIDE_BIRTH,
					    json_string(found->selector.birth));
	}
	json_object_set_new(override, OVERRIDE_ENABLED, json_true());
	json_object_del(override, OVERRIDE_PAUSED);
	if (!parameter(e->rpc, "duration_s")) {
		json_object_del(override, OVERRIDE_UNTIL);
		json_object_del(override, OVERRIDE_AFTERWARDS);
	}
	return override;
}

/* Sets the time limit, counting from now, when the recording has started. If requests overlap, the
 * later end wins. If the target was being recorded without a limit, `unlimited` is its previous
 * override, which is restored when the time is up. */
static void limit_time(struct enabling *e, json_t *unlimited)
{
	double duration_s = json_number_value(parameter(e->rpc, "duration_s"));
	int64_t until_ns = (int64_t)(clock_ns(CLOCK_REALTIME) + (uint64_t)(duration_s * 1e9));
	json_t *override = target_override(e->target);
	json_object_set_new(override, OVERRIDE_UNTIL,
			    json_integer(MAX(until_ns, e->target->config.until_ns)));
	if (unlimited)
		json_object_set(override, OVERRIDE_AFTERWARDS, unlimited);
	target_set_override(e->target, override, NULL);
}

static void finish(struct enabling *e, json_t *reply)
{
	rpc_end(e->rpc, reply);
	g_free(e->matched);
	g_free(e);
}

static void on_saved(void *enabling)
{
	struct enabling *e = enabling;
	finish(e, varlink_reply(json_pack("{s:o, s:o}", "target", status_of_target(e->target),
					  "matched", json_text(e->matched)),
				false));
}

static void on_found(void *enabling, const struct found *found)
{
	struct enabling *e = enabling;
	struct target *t = e->target = targets_add(e->targets, e->name);
	enum recording_state state = recording_state(t->recording);
	bool same = found->selector.value && selector_equal(&t->config.selector, &found->selector);
	/* A process's descendants may be recorded after it has ended. */
	if (found->error && !(same && recording_n_members(t->recording))) {
		finish(e, varlink_errorf("Failed", "%s", found->error));
		return;
	}

	json_auto_t *before = target_override(t);
	bool was_unlimited =
		same && !t->config.until_ns && (state == STATE_RECORDING || state == STATE_WAITING);
	json_t *override = new_override(e, found);
	if (!same) {
		json_object_del(override, OVERRIDE_UNTIL);
		json_object_del(override, OVERRIDE_AFTERWARDS);
	}
	if (target_set_override(t, override, found) < 0) {
		json_t *reply = varlink_errorf("Failed", "%s", recording_problem(t->recording));
		target_set_override(t, json_incref(before), NULL);
		finish(e, reply);
		return;
	}
	if (parameter(e->rpc, "duration_s"))
		limit_time(e, was_unlimited ? before : NULL);
	e->matched = describe(found, recording_n_members(t->recording));
	target_save(t, false, on_saved, e);
}

/* Validates the request. Returns an error reply, or NULL after storing in *config the configuration
 * that the target would get. */
static json_t *check(struct targets *targets, const char *name, const struct rpc *rpc,
		     struct target_config *config)
{
	if (!targets->parts->settings->enabled)
		return varlink_errorf("Failed",
				      "Nothing is recorded while the top-level enable_profiler is "
				      "false. Change it in the settings file, and reload profd.");
	const json_t *duration = parameter(rpc, "duration_s");
	if (duration &&
	    !(json_number_value(duration) > 0 && json_number_value(duration) <= MAX_DURATION_S))
		return varlink_errorf("Failed",
				      "A time limit is above zero and at most ten years.");

	const struct target *t = targets_find(targets, name);
	if (t)
		target_config_copy(config, &t->config);
	g_autofree char *error = NULL;
	if (target_config_override(config, rpc->parameters, &error) < 0)
		return varlink_errorf("Failed", "%s", error);
	return NULL;
}

void enable_target(struct targets *targets, const char *name, struct rpc *rpc)
{
	auto_target_config config = {0};
	json_t *error = check(targets, name, rpc, &config);
	if (error) {
		rpc_end(rpc, error);
		return;
	}
	struct enabling *e = g_new(struct enabling, 1);
	*e = (struct enabling){targets, name, rpc};
	lookup_request(targets->parts->lookups, engine_directory(targets->engine), name,
		       &config.selector, on_found, e);
}
