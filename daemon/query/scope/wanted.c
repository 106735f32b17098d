#include "query/scope/wanted.h"

#include <fnmatch.h>

#include "base/text/target_name.h"
#include "store/slot/labels.h"

static bool matches(const char *glob, const char *service)
{
	return g_str_equal(glob, service) || fnmatch(glob, service, FNM_NOESCAPE) == 0;
}

bool wanted_matches(const char *glob, const char *service)
{
	g_autofree char *bare = target_name_of_service(glob);
	/* "*.service" must not come to match containers and scopes as well. */
	return matches(glob, service) || (bare && matches(bare, service) && !strchr(service, '/') &&
					  !g_str_has_suffix(service, ".scope"));
}

static bool has_label(const char *labels, const char *key, const char *wanted)
{
	g_autofree char *value = labels_get(labels, key);
	return value && g_str_equal(value, wanted);
}

static bool decide(const struct filter *f, const char *labels)
{
	g_autofree char *service = labels_get(labels, LABEL_SERVICE);
	if (!service || (f->service && !g_str_equal(f->service, service)))
		return false;
	g_autofree char *container = f->instance ? labels_get_container(labels) : NULL;
	if (f->instance && g_strcmp0(container, f->instance) != 0 &&
	    !has_label(labels, LABEL_CONTAINER, f->instance) &&
	    !has_label(labels, LABEL_POD, f->instance))
		return false;
	for (size_t i = 0; i < json_array_size(f->services); i++)
		if (wanted_matches(json_string_value(json_array_get(f->services, i)), service))
			return true;
	return !f->services;
}

bool wanted_labels(const struct filter *f, const char *labels)
{
	void *answer;
	if (!filter_picks_services(f))
		return true;
	if (f->answers && g_hash_table_lookup_extended(f->answers, labels, NULL, &answer))
		return answer;
	bool is_wanted = decide(f, labels);
	if (f->answers)
		g_hash_table_insert(f->answers, g_strdup(labels), GINT_TO_POINTER(is_wanted));
	return is_wanted;
}

bool wanted_by_filter(void *filter, const char *labels)
{
	return wanted_labels(filter, labels);
}
