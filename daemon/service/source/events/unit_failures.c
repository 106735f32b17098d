#include "service/source/events/unit_failures.h"

#include <glib.h>

#include "base/text/text.h"
#include "service/discovery/cgroup_role.h"
#include "service/select/unit.h"

/* Failed units with made-up names are never heard of again. When there are this many, all are
 * forgotten, which at worst reports a failure in progress a second time. */
#define MAX_FAILED_UNITS 1024

struct failure {
	bool is_reported;
	char result[32];
};

struct unit_failures {
	GHashTable *failed;    /* A struct failure for each unit whose Result is not "success". */
	GHashTable *instances; /* By the name of their unit. */
};

struct unit_failures *unit_failures_new(void)
{
	struct unit_failures *f = g_new(struct unit_failures, 1);
	*f = (struct unit_failures){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
				    g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							  (GDestroyNotify)instance_unref)};
	return f;
}

void unit_failures_free(struct unit_failures *f)
{
	if (!f)
		return;
	g_hash_table_unref(f->failed);
	g_hash_table_unref(f->instances);
	g_free(f);
}

/* systemd announces a unit's Result first, and then the time of its last change of state. The
 * Result stays through all the states that follow, until the unit is started again. */
const char *unit_failures_hear(struct unit_failures *f, const struct unit_news *news)
{
	if (news->result && g_str_equal(news->result, "success")) {
		g_hash_table_remove(f->failed, news->unit);
		return NULL;
	}
	struct failure *failure = g_hash_table_lookup(f->failed, news->unit);
	if (news->result && !failure) {
		if (g_hash_table_size(f->failed) >= MAX_FAILED_UNITS)
			g_hash_table_remove_all(f->failed);
		failure = g_new0(struct failure, 1);
		g_hash_table_insert(f->failed, g_strdup(news->unit), failure);
	}
	if (news->result)
		g_strlcpy(failure->result, news->result, sizeof(failure->result));
	if (!failure || failure->is_reported || !news->state_changed_ns)
		return NULL;
	failure->is_reported = true;
	return failure->result;
}

static const char *unit_of(const struct instance *instance)
{
	const char *name = text_base_name(instance->path);
	return name + (*name == '_');
}

void unit_failures_note_instance(struct unit_failures *f, struct instance *instance)
{
	/* A user's own systemd has units of the same names, and the system bus tells nothing of
	 * them. */
	const char *users = strstr(instance->path, "/user@");
	if ((instance->kind == INSTANCE_UNIT || instance->kind == INSTANCE_CONTAINER) &&
	    !(users && strchr(users + 1, '/')))
		g_hash_table_replace(f->instances, g_strdup(unit_of(instance)),
				     instance_ref(instance));
}

void unit_failures_forget_instance(struct unit_failures *f, const struct instance *instance)
{
	if (g_hash_table_lookup(f->instances, unit_of(instance)) == instance)
		g_hash_table_remove(f->instances, unit_of(instance));
}

struct instance *unit_failures_instance(const struct unit_failures *f, const char *unit)
{
	struct instance *instance = g_hash_table_lookup(f->instances, unit);
	if (instance)
		return instance_ref(instance);
	g_autofree char *path = unit_cgroup_path("system.slice", unit);
	g_autofree char *name = cgroup_role_of(path, INSTANCE_OTHER).name;
	instance = instance_new(INSTANCE_UNIT, 0, path, name ?: unit, NULL);
	instance->is_named = true;
	return instance;
}
