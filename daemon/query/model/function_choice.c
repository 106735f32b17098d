#include "query/model/function_choice.h"

#include "base/text/parse.h"
#include "base/text/symbol_name.h"
#include "query/reply/wording.h"

#define MAX_CANDIDATES_LISTED 12
#define MAX_PLACE_COLONS 8

/* Whether `text` is `end`, or ends with one of the separators and then `end`. */
static bool ends_with_part(const char *text, const char *end, const char *separators)
{
	size_t n_text = strlen(text), n_end = strlen(end);
	return n_end && g_str_has_suffix(text, end) &&
	       (n_text == n_end || strchr(separators, text[n_text - n_end - 1]));
}

static bool has_last_part(const char *whole, const char *name)
{
	/* Template arguments may be left out too. */
	g_autofree char *stem = g_strdup(whole);
	char *end = stem + strlen(stem);
	for (int depth = 0; end > stem && (depth > 0 || end[-1] == '>'); end--)
		depth += (end[-1] == '>') - (end[-1] == '<');
	*end = '\0';
	return ends_with_part(whole, name, ":./") || ends_with_part(stem, name, ":./");
}

static bool has_name(const struct function *f, const char *name, bool by_last_part)
{
	if (!by_last_part)
		return g_str_equal(f->label, name) || g_str_equal(f->title, name) ||
		       g_str_equal(f->mangled, name);
	g_auto(GStrv) folded = g_strsplit(f->name, SYMBOL_SEPARATOR, -1);
	for (char **one = folded; *one; one++)
		if (has_last_part(*one, name))
			return true;
	return *f->detail && ends_with_part(f->title, name, ".");
}

static bool has_line(const struct profile *p, const struct function *f, guint64 line)
{
	for (guint i = 0; i < p->frames->len; i++)
		if (profile_frame(p, i)->line == line && profile_frame_function(p, i) == f)
			return true;
	return f->first_line == line;
}

/* Returns the function's source file or, if that is unknown, the path of its object. */
static const char *home_of(const struct profile *p, const struct function *f)
{
	return *f->file || f->object == PROFILE_NONE ? f->file : profile_object(p, f->object)->path;
}

/* Whether the function is at `place`, which is FILE or FILE:LINE. This may modify `place`. */
static bool is_at(const struct profile *p, const struct function *f, char *place)
{
	char *colon = strrchr(place, ':');
	guint64 line;
	if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &line, NULL)) {
		*colon = '\0';
		return ends_with_part(f->file, place, "/") && has_line(p, f, line);
	}
	return ends_with_part(f->file, place, "/") ||
	       (f->object != PROFILE_NONE &&
		ends_with_part(profile_object(p, f->object)->path, place, "/"));
}

/* Both files and names may hold colons, so each colon is tried as the one between them. */
static bool fits(const struct profile *p, const struct function *f, const char *text,
		 bool by_last_part)
{
	const char *colon = text;
	for (int i = 0; i < MAX_PLACE_COLONS && (colon = strchr(colon, ':')); i++, colon++) {
		if (!has_name(f, colon + 1, by_last_part))
			continue;
		g_autofree char *place = g_strndup(text, colon - text);
		if (is_at(p, f, place))
			return true;
	}
	return has_name(f, text, by_last_part);
}

static const struct function *function_at(const struct profile *p, GArray *indexes, guint at)
{
	return profile_function(p, g_array_index(indexes, uint32_t, at));
}

static int compare_totals(const void *left, const void *right, void *profile)
{
	uint64_t a = profile_function(profile, *(const uint32_t *)left)->cost.total_ns;
	uint64_t b = profile_function(profile, *(const uint32_t *)right)->cost.total_ns;
	return (a < b) - (a > b);
}

static GArray *find(const struct profile *p, const char *text)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (int by_last_part = 0; by_last_part < 2 && !found->len; by_last_part++)
		for (uint32_t i = 0; i < p->functions->len; i++)
			if (profile_function(p, i)->cost.n_total &&
			    fits(p, profile_function(p, i), text, by_last_part))
				g_array_append_val(found, i);
	g_array_sort_with_data(found, compare_totals, (void *)p);
	return found;
}

static bool are_alike(const struct profile *p, const struct function *a, const struct function *b)
{
	return a->title == b->title && a->first_line == b->first_line &&
	       home_of(p, a) == home_of(p, b);
}

static bool are_all_like(const struct profile *p, GArray *found, const struct function *f)
{
	for (guint i = 0; i < found->len; i++)
		if (!are_alike(p, function_at(p, found, i), f))
			return false;
	return true;
}

char *function_spelling(const struct profile *p, const struct function *f)
{
	const char *home = home_of(p, f);
	g_autofree char *base = g_path_get_basename(home);
	g_autofree char *line =
		f->first_line ? g_strdup_printf("%u:", f->first_line) : g_strdup("");
	g_auto(GStrv) spellings = g_new0(char *, 5);
	spellings[0] = g_strdup(f->title);
	spellings[1] = g_strconcat(base, ":", f->title, NULL);
	spellings[2] = g_strconcat(base, ":", line, f->title, NULL);
	spellings[3] = g_strconcat(home, ":", line, f->title, NULL);
	for (int i = 0;; i++) {
		g_autoptr(GArray) found = find(p, spellings[i]);
		if (!*home || !spellings[i + 1] || are_all_like(p, found, f))
			return g_strdup(spellings[i]);
	}
}

static char *list_candidates(const struct profile *p, GArray *found)
{
	GString *list = g_string_new(NULL);
	for (guint i = 0; i < MIN(found->len, MAX_CANDIDATES_LISTED); i++) {
		const struct function *f = function_at(p, found, i);
		g_autofree char *spelling = function_spelling(p, f);
		g_string_append_printf(list, "%s%s (%s)", i ? ", " : "", spelling,
				       wording_share(f->cost.total_ns, p->time_ns).text);
	}
	if (found->len > MAX_CANDIDATES_LISTED)
		g_string_append_printf(list, " and %u more", found->len - MAX_CANDIDATES_LISTED);
	return g_string_free(list, FALSE);
}

static int fail_for_no_match(const struct profile *p, const char *text, struct reply *reply)
{
	const char *name = strrchr(text, ':') ? strrchr(text, ':') + 1 : text;
	g_autofree char *lower_name = g_ascii_strdown(name, -1);
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	g_autoptr(GArray) similar = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (uint32_t i = 0; i < p->functions->len; i++) {
		const struct function *f = profile_function(p, i);
		if (!f->cost.n_total)
			continue;
		g_autofree char *lower = g_ascii_strdown(f->name, -1);
		g_ptr_array_add(names, (char *)f->label);
		if (strstr(lower, lower_name))
			g_array_append_val(similar, i);
	}
	g_array_sort_with_data(similar, compare_totals, (void *)p);
	g_autofree char *hint =
		similar->len ? list_candidates(p, similar)
			     : g_strdup(parse_nearest(name, (const char *const *)names->pdata));
	return reply_fail(reply, "Failed", "No sample in this range has a function \"%s\".%s%s%s",
			  text, hint ? " Did you mean " : "", hint ?: "", hint ? "?" : "");
}

int function_choose(const struct profile *p, const char *text, struct reply *reply, GArray **ret)
{
	if (!text || !*text)
		return reply_fail(reply, "Failed", "Name a function: --function [FILE:]NAME.");
	if (strlen(text) > 2 * PATH_MAX)
		return reply_fail(reply, "Failed", "No function has so long a name.");
	g_autoptr(GArray) found = find(p, text);
	if (!found->len)
		return fail_for_no_match(p, text, reply);
	if (!are_all_like(p, found, function_at(p, found, 0))) {
		g_autofree char *list = list_candidates(p, found);
		return reply_fail(reply, "Failed", "\"%s\" is ambiguous. Name one of: %s.", text,
				  list);
	}
	*ret = g_steal_pointer(&found);
	return 0;
}
