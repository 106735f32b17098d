#include "query/names/lineage.h"

#include "query/names/namesakes.h"

/* Pairing is quadratic in time and memory, so a larger group is paired in chunks of this size. */
#define MAX_NAMESAKES 1024
#define MIN_HASH_LENGTH 7
#define MOVED_NOTE                                                                             \
	"Some functions moved between two versions. They are shown at the newer one's lines, " \
	"which "                                                                               \
	"may be a few off for the older one's samples."

/* Whether the word looks like a version: "2", "v2", "0rc1" or a commit's hash, but not "3d". */
static bool is_version(const char *word, size_t length)
{
	return (g_ascii_isdigit(word[*word == 'v']) && g_ascii_isdigit(word[length - 1])) ||
	       (length >= MIN_HASH_LENGTH && strspn(word, "0123456789abcdef") >= length);
}

/* Versions are removed from the object's name: "libz.so.1.3" and "app-2.1" become "libz.so" and
 * "app". */
char *lineage_native_key(const char *name, const char *object_name)
{
	GString *key = g_string_new(name);
	g_string_append_c(key, '\n');
	for (const char *at = object_name; *at;) {
		size_t length = 1 + strcspn(at + 1, "-_.");
		if (at == object_name || !is_version(at + 1, length - 1))
			g_string_append_len(key, at, (gssize)length);
		at += length;
	}
	return g_string_free(key, FALSE);
}

static char *drop_serial_numbers(const struct language *l, const char *name)
{
	static GRegex *compiled[MAX_LANGUAGES];
	if (!l || !l->serial_numbers)
		return g_strdup(name);
	size_t n = 0;
	while (languages[n] != l)
		n++;
	compiled[n] = compiled[n] ?: g_regex_new(l->serial_numbers, G_REGEX_RAW, 0, NULL);
	return g_regex_replace_literal(compiled[n], name, -1, 0, "", 0, NULL) ?: g_strdup(name);
}

static bool is_numbered(const struct function *f)
{
	g_autofree char *plain = drop_serial_numbers(f->language, f->name);
	return !g_str_equal(plain, f->name);
}

/* Folders with a digit in their names are left out of the key, because they may change with each
 * release: "releases/41", "lib3.11". */
char *lineage_script_key(const struct function *f)
{
	const struct language *l = f->language;
	g_autofree char *name = drop_serial_numbers(l, f->mangled);
	const char *file = l && l->package_folder ? g_strrstr(f->file, l->package_folder) : NULL;
	file = file ?: f->file;
	GString *key = g_string_new(NULL);
	g_string_printf(key, "\n%d\n%s\n%s\n", f->kind, name,
			l && l->has_signatures && f->detail ? f->detail : "");
	for (const char *slash; (slash = strchr(file, '/')); file = slash + 1) {
		if (file + strcspn(file, G_CSET_DIGITS) > slash)
			g_string_append_len(key, file, slash - file);
		g_string_append_c(key, '/');
	}
	return g_string_free(g_string_append(key, file), FALSE);
}

struct build_file {
	const char *file;
	uint64_t build;
};

struct joiner {
	struct profile *profile;
	const struct sightings *sightings;
	GArray *namesakes;   /* struct namesake; those with the same key are adjacent. */
	uint32_t *entry_of;  /* For each function: its index in `namesakes` plus one, or 0. */
	GHashTable *sources; /* The set of struct build_file: each build's source files. */
	uint32_t *versions;  /* For each function: its newest version. */
};

static struct namesake *namesake_at(const struct joiner *j, size_t index)
{
	return &g_array_index(j->namesakes, struct namesake, index);
}

static const char *key_at(const struct joiner *j, size_t index)
{
	return profile_function(j->profile, namesake_at(j, index)->function)->key;
}

static int compare_keys(const void *left, const void *right, void *profile)
{
	uintptr_t a = (uintptr_t)profile_function(profile, *(const uint32_t *)left)->key;
	uintptr_t b = (uintptr_t)profile_function(profile, *(const uint32_t *)right)->key;
	return (a > b) - (a < b);
}

/* Lists the functions that share their key with another function. */
static void list_namesakes(struct joiner *j)
{
	const struct profile *p = j->profile;
	g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (uint32_t i = 0; i < p->functions->len; i++)
		if (profile_function(p, i)->key)
			g_array_append_val(order, i);
	g_array_sort_with_data(order, compare_keys, j->profile);
	for (guint i = 0; i < order->len; i++) {
		const uint32_t *f = &g_array_index(order, uint32_t, i);
		if ((!i || compare_keys(f - 1, f, j->profile)) &&
		    (i + 1 == order->len || compare_keys(f, f + 1, j->profile)))
			continue;
		struct namesake n = {*f, g_array_new(FALSE, FALSE, sizeof(uint32_t)),
				     g_array_new(FALSE, FALSE, sizeof(uint32_t)),
				     .is_numbered = is_numbered(profile_function(p, *f))};
		g_array_append_val(j->namesakes, n);
		j->entry_of[*f] = j->namesakes->len;
	}
}

static void namesake_clear(void *namesake)
{
	g_array_unref(((struct namesake *)namesake)->places);
	g_array_unref(((struct namesake *)namesake)->callers);
}

static void add_sightings(struct joiner *j, const struct intern *sightings, bool are_callers)
{
	for (uint32_t i = 0; i < sightings->n_items; i++) {
		const struct sighting *s = (const struct sighting *)sightings->items + i;
		if (!j->entry_of[s->function])
			continue;
		struct namesake *n = namesake_at(j, j->entry_of[s->function] - 1);
		g_array_append_val(are_callers ? n->callers : n->places, s->other);
	}
}

static guint hash_build_file(const void *key)
{
	const struct build_file *k = key;
	return g_direct_hash(k->file) ^ (guint)k->build * 31;
}

static gboolean build_files_equal(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct build_file)) == 0;
}

static bool has_file(void *joiner, uint32_t build, const char *file)
{
	return g_hash_table_contains(((struct joiner *)joiner)->sources,
				     &(struct build_file){file, build});
}

static void add_builds(struct joiner *j)
{
	const struct profile *p = j->profile;
	struct intern in_builds = INTERN_INIT(struct sighting);
	for (guint i = 0; i < p->frames->len; i++) {
		const struct frame *f = profile_frame(p, i);
		if (f->object == PROFILE_NONE)
			continue;
		struct build_file source = {profile_function(p, f->function)->file,
					    profile_object(p, f->object)->build};
		if (!g_hash_table_contains(j->sources, &source))
			g_hash_table_add(j->sources, g_memdup2(&source, sizeof(source)));
		intern_add(&in_builds, &(struct sighting){f->function, source.build});
	}
	add_sightings(j, &in_builds, false);
	intern_clear(&in_builds);
}

static int compare_indexes(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return (a > b) - (a < b);
}

/* Pairs each group of namesakes. Returns false if no function has two versions. */
static bool pair_groups(struct joiner *j)
{
	const struct profile *p = j->profile;
	struct namesake_facts facts = {p, j->sightings, .has_file = has_file, .context = j};
	for (guint i = 0; i < p->functions->len; i++)
		facts.has_qualified_names |= profile_function(p, i)->language &&
					     profile_function(p, i)->language->may_qualify_names &&
					     strchr(profile_function(p, i)->name, '.');
	bool has_versions = false;
	for (size_t first = 0, end = 0; first < j->namesakes->len; first = end) {
		while (end < j->namesakes->len && end - first < MAX_NAMESAKES &&
		       key_at(j, end) == key_at(j, first))
			g_array_sort(namesake_at(j, end++)->places, compare_indexes);
		namesakes_pair(&facts, namesake_at(j, first), end - first);
		for (size_t i = first; i < end; i++) {
			namesake_at(j, i)->leader += first;
			has_versions |= namesake_at(j, i)->leader != i;
		}
	}
	return has_versions;
}

/* What decides which version is the newest, with the most important field first. Slots are read
 * from old to new, so in a tie the version that was seen last wins. */
struct recency {
	bool has_file, is_in_range;
	int64_t last_ns; /* When it last ran; for native code, when it was built, or 0. */
};

static struct recency recency_of(const struct joiner *j, const struct namesake *n,
				 const struct cost range_costs[])
{
	const struct function *f = profile_function(j->profile, n->function);
	struct recency r = {*f->file, range_costs[n->function].n_total > 0, INT64_MIN};
	if (f->kind == FUNCTION_NATIVE)
		r.last_ns = profile_object(j->profile, f->object)->built_ns;
	for (guint i = 0; f->kind != FUNCTION_NATIVE && i < n->places->len; i++)
		r.last_ns = MAX(r.last_ns, g_array_index(j->sightings->lives, struct process_life,
							 g_array_index(n->places, uint32_t, i))
						   .last_ns);
	return r;
}

static bool is_older(struct recency a, struct recency b)
{
	if (a.has_file != b.has_file)
		return b.has_file;
	return a.is_in_range != b.is_in_range ? b.is_in_range : a.last_ns < b.last_ns;
}

static void choose_newest(struct joiner *j)
{
	g_autofree struct cost *costs = profile_tally_functions(j->profile);
	g_autofree struct recency *best = g_new(struct recency, j->namesakes->len);
	/* For each leader: the newest version's function index plus one, or 0. */
	g_autofree uint32_t *newest = g_new0(uint32_t, j->namesakes->len);
	for (guint i = 0; i < j->namesakes->len; i++) {
		const struct namesake *n = namesake_at(j, i);
		struct recency r = recency_of(j, n, costs);
		if (newest[n->leader] && is_older(r, best[n->leader]))
			continue;
		best[n->leader] = r;
		newest[n->leader] = n->function + 1;
	}
	for (uint32_t i = 0; i < j->profile->functions->len; i++)
		j->versions[i] =
			j->entry_of[i] ? newest[namesake_at(j, j->entry_of[i] - 1)->leader] - 1 : i;
}

static void move_frame(struct frame *frame, const struct function *from, const struct function *to)
{
	if (frame->file != from->file || !*from->file)
		return;
	frame->file = to->file;
	if (frame->line && from->first_line && to->first_line)
		frame->line = MAX((int64_t)frame->line + to->first_line - from->first_line, 1);
}

static void move_calls(const struct profile *p, struct function_calls *from,
		       struct function_calls *to)
{
	to->n_calls += from->n_calls;
	to->duration_ns = MIN(to->duration_ns + from->duration_ns, p->calls.duration_ns);
	to->self_ns += from->self_ns;
	to->total_ns += from->total_ns;
	to->frame = to->last_counted ? to->frame : from->frame;
	to->last_counted = MAX(to->last_counted, from->last_counted);
	to->is_also_inlined |= from->is_also_inlined;
	*from = (struct function_calls){0};
}

static void move_to_newest(const struct joiner *j)
{
	struct profile *p = j->profile;
	for (guint i = 0; i < p->frames->len; i++) {
		struct frame *f = profile_frame(p, i);
		uint32_t newest = j->versions[f->function];
		move_frame(f, profile_function(p, f->function), profile_function(p, newest));
		f->function = newest;
	}
	bool has_moved = false;
	for (guint i = 0; i < p->functions->len; i++) {
		struct function *from = profile_function(p, i),
				*to = profile_function(p, j->versions[i]);
		if (from != to)
			move_calls(p, &from->calls, &to->calls);
		has_moved |= from->first_line && from->first_line != to->first_line;
	}
	if (has_moved)
		g_ptr_array_add(p->notes, MOVED_NOTE);
	/* profile_add_up() copies the changed frames to the baseline again. */
	if (p->baseline)
		g_array_set_size(p->baseline->frames, 0);
}

void lineage_join(struct profile *p, const struct sightings *s)
{
	g_autoptr(GArray) namesakes = g_array_new(FALSE, FALSE, sizeof(struct namesake));
	g_array_set_clear_func(namesakes, namesake_clear);
	g_autofree uint32_t *entry_of = g_new0(uint32_t, p->functions->len);
	g_autofree uint32_t *versions = g_new0(uint32_t, p->functions->len);
	g_autoptr(GHashTable) sources =
		g_hash_table_new_full(hash_build_file, build_files_equal, g_free, NULL);
	struct joiner j = {p, s, namesakes, entry_of, sources, versions};
	list_namesakes(&j);
	if (!namesakes->len)
		return;
	add_builds(&j);
	add_sightings(&j, &s->in_processes, false);
	add_sightings(&j, &s->from_callers, true);
	if (pair_groups(&j)) {
		choose_newest(&j);
		move_to_newest(&j);
	}
}
