#include "service/target/targets.h"

#include "base/clock.h"
#include "base/log.h"
#include "service/target/overrides.h"
#include "store/folder/layout.h"

/* A pending target_save(). */
struct save_request {
	struct target *target;
	bool with_slots;
	done_fn *done;
	void *context;
};

static json_t *override_of(const struct target *t)
{
	return json_object_get(t->all->overrides, t->name);
}

json_t *target_override(const struct target *t)
{
	return override_of(t) ? json_deep_copy(override_of(t)) : json_object();
}

/* The time limit is stored as a wall-clock time, but the alarm runs on the monotonic clock, so a
 * step of the wall clock does not move it. */
static void set_expiry(struct target *t, int64_t until_ns)
{
	if (!until_ns) {
		alarm_clear(&t->expiry);
	} else if (until_ns != t->config.until_ns) {
		int64_t left_ns = until_ns - (int64_t)clock_ns(CLOCK_REALTIME);
		t->expiry_ns = clock_ns(CLOCK_MONOTONIC) + MAX(left_ns, 0);
		alarm_set(&t->expiry, t->expiry_ns);
	}
}

/* Computes the target's configuration from the settings and its override, and applies it to the
 * recording. */
static int apply(struct target *t, const struct found *found)
{
	const struct settings *settings = t->all->parts->settings;
	auto_target_config config;
	g_autofree char *error = NULL;
	target_config_init(&config, settings, t->name);
	target_config_override(&config, override_of(t), &error);
	config.enabled &= settings->enabled && config.selector.value && !t->all->stopped;
	set_expiry(t, config.until_ns);
	target_config_copy(&t->config, &config);
	return recording_set(t->recording, &config, found);
}

int target_set_override(struct target *t, json_t *override, const struct found *found)
{
	if (json_object_size(override))
		json_object_set(t->all->overrides, t->name, override);
	else
		json_object_del(t->all->overrides, t->name);
	json_decref(override);
	return apply(t, found);
}

static void on_saved(void *save_request, int error)
{
	g_autofree struct save_request *e = save_request;
	struct targets *all = e->target->all;
	if (error && error != all->save_error)
		log_error("Cannot write " LAYOUT_OVERRIDES_FILE ": %s", g_strerror(-error));
	all->save_error = error;
	if (e->with_slots)
		recording_settle(e->target->recording, e->done, e->context);
	else if (e->done)
		e->done(e->context);
}

void target_save(struct target *t, bool with_slots, done_fn *done, void *context)
{
	g_autoptr(GBytes) file = overrides_encode(t->all->overrides);
	struct save_request e = {t, with_slots, done, context};
	writer_put_file(t->all->parts->writer, LAYOUT_OVERRIDES_FILE, file, on_saved,
			g_memdup2(&e, sizeof(e)));
}

json_t *target_disabled_override(const struct target *t)
{
	const json_t *afterwards = json_object_get(override_of(t), OVERRIDE_AFTERWARDS);
	json_t *override = afterwards ? json_deep_copy(afterwards) : target_override(t);
	json_object_del(override, OVERRIDE_UNTIL);
	json_object_del(override, OVERRIDE_PAUSED);
	json_object_set_new(override, OVERRIDE_ENABLED, json_false());
	return override;
}

static json_t *after_expiry(const struct target *t)
{
	const json_t *afterwards = json_object_get(override_of(t), OVERRIDE_AFTERWARDS);
	return afterwards ? json_deep_copy(afterwards) : target_disabled_override(t);
}

static void on_expiry(void *target)
{
	struct target *t = target;
	log_info("%s: its time is up.", t->name);
	target_set_override(t, after_expiry(t), NULL);
	target_save(t, false, NULL, NULL);
}

struct target *targets_add(struct targets *all, const char *name)
{
	struct target *t = g_tree_lookup(all->by_name, name);
	if (t)
		return t;
	t = g_new(struct target, 1);
	*t = (struct target){all, g_strdup(name), .expiry = {all->parts->event, on_expiry, t}};
	target_config_init(&t->config, all->parts->settings, name);
	t->recording = recording_new(all->parts, all->engine, t->name);
	g_tree_insert(all->by_name, t->name, t);
	return t;
}

static void target_free(gpointer target)
{
	struct target *t = target;
	alarm_clear(&t->expiry);
	recording_free(t->recording);
	target_config_clear(&t->config);
	g_free(t->name);
	g_free(t);
}

static bool has_history(const struct target *t)
{
	struct history_extent extent = writer_ledger(t->all->parts->writer, t->name).extent;
	return extent.next_slot || extent.disk_bytes;
}

struct target *targets_find(struct targets *all, const char *name)
{
	struct target *t = g_tree_lookup(all->by_name, name);
	return t && (t->config.selector.value || has_history(t)) ? t : NULL;
}

#define targets_foreach(t, all)                                    \
	for (GTreeNode *node_ = g_tree_node_first((all)->by_name); \
	     node_ && ((t) = g_tree_node_value(node_)); node_ = g_tree_node_next(node_))

GPtrArray *targets_list(struct targets *all)
{
	GPtrArray *list = g_ptr_array_new();
	struct target *t;
	targets_foreach(t, all) {
		if (targets_find(all, t->name))
			g_ptr_array_add(list, t);
	}
	return list;
}

void targets_configure(struct targets *all)
{
	const GPtrArray *configured = all->parts->settings->targets;
	for (guint i = 0; i < configured->len; i++)
		targets_add(all, ((const struct target_settings *)configured->pdata[i])->name);
	struct target *t;
	targets_foreach(t, all) {
		apply(t, NULL);
	}
}

static void on_pid_found(void *target, const struct found *found)
{
	struct target *t = target;
	if (found->error)
		json_object_set_new(override_of(t), OVERRIDE_ENABLED, json_false());
}

/* Updates an override for what happened while the daemon was down: its time limit may have passed,
 * or its process may have exited. The override of a disabled target with no settings and no history
 * is dropped. */
static void revive(struct target *t)
{
	auto_target_config config = {0};
	g_autofree char *error = NULL;
	target_config_override(&config, override_of(t), &error);
	if (config.until_ns && config.until_ns <= (int64_t)clock_ns(CLOCK_REALTIME)) {
		json_object_set_new(t->all->overrides, t->name, after_expiry(t));
		target_config_clear(&config);
		target_config_override(&config, override_of(t), &error);
	}
	if (config.enabled && config.selector.birth)
		lookup_selector(t->all->parts->lookups, &config.selector, on_pid_found, t);
	else if (!config.enabled && !t->config.selector.value && !has_history(t))
		json_object_del(t->all->overrides, t->name);
}

static int compare_names(gconstpointer a, gconstpointer b, gpointer unused)
{
	return strcmp(a, b);
}

int targets_open(const struct daemon_parts *parts, struct engine *engine, struct targets **ret,
		 char **ret_error)
{
	json_t *overrides;
	int r = overrides_load(history_root_fd(writer_history(parts->writer)), &overrides);
	if (r < 0) {
		*ret_error = g_strdup_printf(
			"Cannot read %s/" LAYOUT_OVERRIDES_FILE ": %s", parts->settings->root_path,
			r == -EPROTONOSUPPORT ? "a newer profd wrote it" : g_strerror(-r));
		return r;
	}
	struct targets *all = g_new(struct targets, 1);
	*all = (struct targets){parts, engine,
				g_tree_new_full(compare_names, NULL, NULL, target_free), overrides};
	for (char *const *name = writer_first_targets(parts->writer); *name; name++)
		targets_add(all, *name);
	for (void *i = json_object_iter(overrides); i; i = json_object_iter_next(overrides, i))
		targets_add(all, json_object_iter_key(i));
	struct target *t;
	targets_foreach(t, all) {
		revive(t);
	}

	/* The daemon is ready only once its targets are being recorded. */
	lookups_finish(parts->lookups);
	targets_configure(all);
	lookups_finish(parts->lookups);
	*ret = all;
	return 0;
}

struct stopping {
	unsigned n_left;
	done_fn *done;
	void *context;
};

static void on_stopped(void *stopping)
{
	struct stopping *s = stopping;
	if (--s->n_left > 0)
		return;
	s->done(s->context);
	g_free(s);
}

void targets_stop(struct targets *all, done_fn *done, void *context)
{
	all->stopped = true;
	targets_configure(all);
	struct stopping *s = g_new(struct stopping, 1);
	*s = (struct stopping){g_tree_nnodes(all->by_name) + 1, done, context};
	struct target *t;
	targets_foreach(t, all) {
		recording_settle(t->recording, on_stopped, s);
	}
	on_stopped(s);
}

void targets_free(struct targets *all)
{
	if (!all)
		return;
	g_tree_unref(all->by_name);
	json_decref(all->overrides);
	g_free(all);
}
