#include "service/discovery/instance.h"

#include <glib.h>

#include "store/slot/labels.h"

struct instance *instance_new(enum instance_kind kind, uint64_t cgroup_id, const char *path,
			      const char *name, struct instance *outer)
{
	struct label labels[] = {
		{LABEL_SERVICE, name},
		{LABEL_CONTAINER, kind == INSTANCE_CONTAINER ? name : NULL},
	};
	struct instance *i = g_rc_box_new(struct instance);
	*i = (struct instance){kind, cgroup_id, g_strdup(path), outer ? instance_ref(outer) : NULL,
			       .labels = labels_encode(labels, G_N_ELEMENTS(labels))};
	i->service = labels_get(i->labels, LABEL_SERVICE);
	return i;
}

struct instance *instance_ref(struct instance *i)
{
	return g_rc_box_acquire(i);
}

static void clear(void *instance)
{
	struct instance *i = instance;
	instance_unref(i->outer);
	g_free(i->path);
	g_free(i->service);
	g_free(i->labels);
}

void instance_unref(struct instance *i)
{
	if (i)
		g_rc_box_release_full(i, clear);
}
