#include "service/select/survey.h"

#include <fts.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "service/select/cgroup.h"
#include "service/select/pattern.h"

#define MAX_CGROUPS 8192
#define MAX_NAMES_SHOWN 5

static void clear_cgroup(void *cgroup)
{
	g_free(((struct surveyed_cgroup *)cgroup)->path);
}

static void add_cgroup(struct survey *s, uint64_t id, const char *path)
{
	if (s->cgroups->len < MAX_CGROUPS)
		g_array_append_vals(s->cgroups, &((struct surveyed_cgroup){id, g_strdup(path)}), 1);
	else
		s->n_left_out++;
}

static void add_name(GPtrArray *names, const char *name)
{
	if (name && names->len < MAX_CGROUPS)
		g_ptr_array_add(names, g_strdup(name));
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void sort_names(GPtrArray *names)
{
	g_ptr_array_sort(names, compare_names);
	for (guint i = names->len; i-- > 1;)
		if (g_str_equal(names->pdata[i], names->pdata[i - 1]))
			g_ptr_array_remove_index(names, i);
}

static void visit(struct survey *s, const struct selector *selector, uint64_t id, const char *path)
{
	if (selector->kind == SELECT_CONTAINER) {
		bool populated;
		if (cgroup_read_populated(path, id, &populated) == 0 && populated)
			add_cgroup(s, id, path);
		return;
	}
	const char *name = pattern_name_of(selector->kind, path);
	bool matches = pattern_matches_name(selector, name);
	if (matches)
		add_cgroup(s, id, path);
	add_name(matches ? s->matches : s->others, name);
}

struct survey *survey_take(const struct selector *selector)
{
	struct survey *s = g_new(struct survey, 1);
	*s = (struct survey){
		.started_ns = clock_ns(CLOCK_MONOTONIC),
		.cgroups = g_array_new(FALSE, FALSE, sizeof(struct surveyed_cgroup)),
		.matches = g_ptr_array_new_with_free_func(g_free),
		.others = g_ptr_array_new_with_free_func(g_free),
		.instances = g_ptr_array_new_with_free_func((GDestroyNotify)instance_unref),
	};
	g_array_set_clear_func(s->cgroups, clear_cgroup);

	char *mount = (char *)cgroup_mount();
	FTS *tree = fts_open((char *[]){mount, NULL},
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		struct stat st;
		if (entry->fts_info != FTS_D || !entry->fts_level || stat(entry->fts_path, &st) < 0)
			continue;
		s->newest_id = MAX(s->newest_id, st.st_ino);
		visit(s, selector, st.st_ino, entry->fts_path + strlen(mount));
	}
	if (tree)
		fts_close(tree);
	sort_names(s->matches);
	sort_names(s->others);
	return s;
}

void survey_free(struct survey *s)
{
	if (!s)
		return;
	g_array_unref(s->cgroups);
	g_ptr_array_unref(s->matches);
	g_ptr_array_unref(s->others);
	g_ptr_array_unref(s->instances);
	g_free(s);
}

void survey_find_instances(struct survey *s, struct directory *directory)
{
	for (guint i = 0; i < s->cgroups->len; i++) {
		const struct surveyed_cgroup *c =
			&g_array_index(s->cgroups, struct surveyed_cgroup, i);
		struct instance *instance = directory_find_path(directory, cgroup_mount(), c->path);
		if (instance && instance->cgroup_id == c->id)
			g_ptr_array_add(s->instances, instance_ref(instance));
	}
}

bool survey_is_named(const struct survey *s)
{
	for (guint i = 0; i < s->instances->len; i++)
		if (!((const struct instance *)s->instances->pdata[i])->is_named)
			return false;
	return true;
}

void survey_name_containers(struct survey *s, const struct selector *selector)
{
	for (guint i = 0; i < s->instances->len; i++) {
		const struct instance *instance = s->instances->pdata[i];
		if (instance->kind == INSTANCE_CONTAINER)
			add_name(pattern_matches_container(selector, instance) ? s->matches
									       : s->others,
				 instance->service);
	}
	sort_names(s->matches);
	sort_names(s->others);
}

char *survey_describe(const struct survey *s, const struct selector *selector)
{
	if (!s->matches->len) {
		g_autofree char *nearest = pattern_nearest(selector, s->others);
		return g_strconcat("which matches nothing yet", nearest ? "; nearest: " : NULL,
				   nearest, NULL);
	}
	GString *text = g_string_new("which matches ");
	for (guint i = 0; i < MIN(s->matches->len, MAX_NAMES_SHOWN); i++)
		g_string_append_printf(text, "%s%s", i ? ", " : "", (char *)s->matches->pdata[i]);
	if (s->matches->len > MAX_NAMES_SHOWN)
		g_string_append_printf(
			text, " and %u more",
			s->matches->len - MAX_NAMES_SHOWN +
				(selector->kind == SELECT_CONTAINER ? 0 : s->n_left_out));
	return g_string_free(text, FALSE);
}
