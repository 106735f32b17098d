#include "query/scope/service_names.h"

#include "base/compare.h"
#include "base/text/parse.h"
#include "base/text/target_name.h"
#include "base/text/text.h"
#include "query/reply/wording.h"
#include "store/slot/labels.h"

#define MAX_CHOICES 10
#define MAX_NEAREST 3

/* How a name matches a set of labels, from the best to none. */
enum fit {
	FIT_SERVICE,
	FIT_UNIT,
	FIT_POD,
	FIT_CONTAINER,
	FIT_LAST_PARTS,
	FIT_NONE,
};

char *service_names_as_stored(const char *name)
{
	g_autofree char *labels = labels_encode(&(struct label){LABEL_SERVICE, name}, 1);
	return labels_get(labels, LABEL_SERVICE) ?: g_strdup("");
}

static enum fit fit_of(const char *name, const char *labels, const char *service)
{
	g_autofree char *bare = target_name_of_service(name);
	g_autofree char *pod = labels_get(labels, LABEL_POD);
	g_autofree char *container = labels_get(labels, LABEL_CONTAINER);
	g_autofree char *in_full = labels_get_container(labels);
	g_autofree char *ending = g_strconcat("/", name, NULL);
	return g_str_equal(name, service)                                         ? FIT_SERVICE
	       : g_strcmp0(bare, service) == 0                                    ? FIT_UNIT
	       : g_strcmp0(name, pod) == 0                                        ? FIT_POD
	       : g_strcmp0(name, container) == 0 || g_strcmp0(name, in_full) == 0 ? FIT_CONTAINER
	       : g_str_has_suffix(service, ending)                                ? FIT_LAST_PARTS
										  : FIT_NONE;
}

static void add_once(GPtrArray *names, const char *name)
{
	if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
		g_ptr_array_add(names, g_strdup(name));
}

/* Quotes the names, so that each can be pasted. */
static char *list_names(GPtrArray *names, guint n_most, const char *last_separator)
{
	GString *list = g_string_new(NULL);
	guint n = MIN(names->len, n_most);
	for (guint i = 0; i < n; i++) {
		g_autofree char *word = wording_shell_word(names->pdata[i]);
		g_string_append_printf(list, "%s%s",
				       !i                    ? ""
				       : i + 1 == names->len ? last_separator
							     : ", ",
				       word);
	}
	if (names->len > n)
		g_string_append_printf(list, " and %u more", names->len - n);
	return g_string_free(list, FALSE);
}

bool service_names_match(GPtrArray *censuses, const char *name, struct service_match *ret)
{
	enum fit best = FIT_NONE;
	g_autoptr(GPtrArray) services = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < censuses->len; i++) {
		const struct census *c = censuses->pdata[i];
		for (guint k = 0; k < c->labels->len; k++) {
			const char *labels = ((struct census_labels *)c->labels->pdata[k])->labels;
			g_autofree char *service = labels_get(labels, LABEL_SERVICE);
			enum fit fit = service ? fit_of(name, labels, service) : FIT_NONE;
			/* A Kubernetes container's name stands for its service in all pods. */
			if (fit == FIT_CONTAINER && g_str_equal(text_base_name(service), name))
				fit = FIT_LAST_PARTS;
			if (fit < best)
				g_ptr_array_set_size(services, 0);
			best = MIN(best, fit);
			if (fit == best && fit != FIT_NONE)
				add_once(services, service);
		}
	}

	*ret = (struct service_match){0};
	g_ptr_array_sort(services, compare_strings);
	if (best == FIT_POD || (best == FIT_CONTAINER && services->len == 1))
		ret->instance = g_strdup(name);
	else if (services->len == 1)
		ret->service = g_strdup(services->pdata[0]);
	else if (services->len)
		ret->choices = list_names(services, MAX_CHOICES, ", ");
	return best != FIT_NONE;
}

void service_match_clear(struct service_match *m)
{
	g_clear_pointer(&m->service, g_free);
	g_clear_pointer(&m->instance, g_free);
	g_clear_pointer(&m->choices, g_free);
}

/* Returns the set of the names of all services and targets. */
static GHashTable *list_known(GPtrArray *censuses)
{
	GHashTable *known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; i < censuses->len; i++) {
		const struct census *c = censuses->pdata[i];
		for (guint k = 0; k < c->labels->len; k++) {
			const char *labels = ((struct census_labels *)c->labels->pdata[k])->labels;
			char *service = labels_get(labels, LABEL_SERVICE);
			if (service)
				g_hash_table_add(known, service);
		}
		g_hash_table_add(known, text_printable(source_target(c->source)));
	}
	return known;
}

char *service_names_nearest(GPtrArray *censuses, const char *name)
{
	g_autoptr(GHashTable) known = list_known(censuses);
	guint n;
	g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(known, &n);
	qsort((void *)names, n, sizeof(*names), compare_strings);
	/* Each name is compared as a whole, and by its last part. */
	g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(2 * n + 1, NULL, TRUE);
	g_autoptr(GPtrArray) owners = g_ptr_array_new();
	for (guint i = 0; i < 2 * n; i++) {
		g_ptr_array_add(words, (char *)(i < n ? names[i] : text_base_name(names[i - n])));
		g_ptr_array_add(owners, (char *)names[i < n ? i : i - n]);
	}

	g_autoptr(GPtrArray) nearest = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *bare = target_name_of_service(name);
	while (nearest->len < MAX_NEAREST) {
		const char *word = parse_nearest(bare ?: name, (const char *const *)words->pdata);
		guint at;
		if (!word || !g_ptr_array_find(words, word, &at))
			break;
		add_once(nearest, g_ptr_array_steal_index(owners, at));
		g_ptr_array_remove_index(words, at);
	}
	return nearest->len ? list_names(nearest, MAX_NEAREST, " or ") : NULL;
}

bool service_names_exist(GPtrArray *censuses)
{
	for (guint i = 0; i < censuses->len; i++) {
		const struct census *c = censuses->pdata[i];
		if (c->labels->len > (guint)g_hash_table_contains(c->by_text, ""))
			return true;
	}
	return false;
}
