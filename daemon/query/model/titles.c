#include "query/model/titles.h"

/* pprof is here because it merges the functions of one name. */
static const char *const titled_formats[] = {"svg", "html", "dot", "pprof", NULL};

static bool is_sampled(const struct profile *p, uint32_t function)
{
	return profile_function(p, function)->cost.n_total ||
	       (p->baseline && profile_function(p->baseline, function)->cost.n_total);
}

/* Returns the set of names that have several signatures. */
static GHashTable *find_overloads(const struct profile *p)
{
	g_autoptr(GHashTable) signatures = g_hash_table_new(NULL, NULL);
	GHashTable *overloads = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < p->functions->len; i++) {
		const struct function *f = profile_function(p, i);
		if (!*f->detail || !is_sampled(p, i))
			continue;
		const char *other = g_hash_table_lookup(signatures, f->name);
		if (other && other != f->detail)
			g_hash_table_add(overloads, (char *)f->name);
		g_hash_table_insert(signatures, (char *)f->name, (char *)f->detail);
	}
	return overloads;
}

static char *make_title(const struct profile *p, const struct function *f, GHashTable *overloads)
{
	if (function_is_anonymous(f) && *f->file) {
		g_autofree char *place = profile_place(p, f, f->file, f->first_line);
		return g_strconcat(f->name, " ", place, *f->detail ? ":" : "", f->detail, NULL);
	}
	bool is_overloaded = f->language && f->language->has_signatures &&
			     g_hash_table_contains(overloads, f->name);
	return is_overloaded ? g_strconcat(f->name, f->detail, NULL) : NULL;
}

void titles_give(struct profile *p, const struct request *request)
{
	bool is_for_people =
		request_is_text(request) || g_strv_contains(titled_formats, request->format);
	g_autoptr(GHashTable) overloads = find_overloads(p);
	for (guint i = 0; i < p->functions->len; i++) {
		struct function *f = profile_function(p, i);
		g_autofree char *title = make_title(p, f, overloads);
		if (!title)
			continue;
		f->title = profile_string(p, title);
		f->label = is_for_people ? f->title : f->label;
		if (p->baseline) {
			profile_function(p->baseline, i)->title = f->title;
			profile_function(p->baseline, i)->label = f->label;
		}
	}
}
