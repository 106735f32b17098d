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
	g_autofree char *ending = g_strconcat("/", name, NULL);
	return g_str_equal(name, service)          ? FIT_SERVICE
	       : g_strcmp0(bare, service) == 0     ? FIT_UNIT
	       : g_strcmp0(name, pod) == 0         ? FIT_POD
	       : g_strcmp0(name, container) == 0   ? FIT_CONTAINER
	       : g_str_has_suffix(service, ending) ? FIT_LAST_PARTS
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

/* Returns a table that maps each word by which a service or target may be known to its name. */
static GHashTable *list_words(GPtrArray *censuses)
{
	GHashTable *words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	for (guint i = 0; i < censuses->len; i++) {
		const struct census *c = censuses->pdata[i];
		for (guint k = 0; k < c->labels->len; k++) {
			const char *labels = ((struct census_labels *)c->labels->pdata[k])->labels;
			g_autofree char *service = labels_get(labels, LABEL_SERVICE);
			if (!service)
				continue;
			if (!g_hash_table_contains(words, text_base_name(service)))
				g_hash_table_insert(words, g_strdup(text_base_name(service)),
						    g_strdup(service));
			g_hash_table_insert(words, g_strdup(service), g_strdup(service));
		}
		const char *target = source_target(c->source);
		g_hash_table_insert(words, g_strdup(target), text_printable(target));
	}
	return words;
}

char *service_names_nearest(GPtrArray *censuses, const char *name)
{
	g_autoptr(GHashTable) words = list_words(censuses);
	g_autoptr(GPtrArray) nearest = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *bare = target_name_of_service(name);
	guint n_words;
	g_autofree const char **list =
		(const char **)g_hash_table_get_keys_as_array(words, &n_words);
	qsort((void *)list, n_words, sizeof(*list), compare_strings);
	for (const char *word;
	     nearest->len < MAX_NEAREST && (word = parse_nearest(bare ?: name, list));) {
		add_once(nearest, g_hash_table_lookup(words, word));
		const char **at = list;
		while (*at != word)
			at++;
		for (; *at; at++)
			at[0] = at[1];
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
