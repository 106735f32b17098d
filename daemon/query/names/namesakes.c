#include "query/names/namesakes.h"

/* How well a name identifies a function within its source file. */
enum naming {
	NAME_UNIQUE,  /* "Cart.total" */
	NAME_PLAIN,   /* "run", which two classes may have. */
	NAME_GENERIC, /* "<lambda>" or "__init__", of which there are usually several. */
};

/* How closely the callers of two functions agree, from worst to best. */
enum call_match {
	OTHER_CALLERS,
	SAME_CALLER,
	SAME_CALL, /* From the same line of that caller. */
};

/* A function's position among the namesakes that are known to be other functions: how many lie
 * before it and after it in its file. */
struct rank {
	unsigned n_before, n_after;
};

/* Two namesakes that may be versions of one function, and the evidence for that, with the most
 * important field first. */
struct pair {
	bool has_same_symbol;
	unsigned n_path_parts; /* The number of trailing parts that their paths have in common. */
	enum call_match calls;
	bool has_same_rank;
	uint64_t distance;
	uint32_t a, b;
};

struct group {
	const struct namesake_facts *facts;
	struct namesake *list;
	size_t n;
	bool *meet; /* An n * n matrix: the two share a process or a build. */
	/* An n * n matrix: the two are known to differ. The entry for two leaders covers all
	 * members of their sets. */
	bool *are_apart;
	struct rank *ranks;
};

static const struct function *function_at(const struct group *g, size_t index)
{
	return profile_function(g->facts->profile, g->list[index].function);
}

static uint64_t position_of(const struct function *f)
{
	return f->first_line ?: f->address;
}

static uint32_t item(const GArray *indexes, guint at)
{
	return g_array_index(indexes, uint32_t, at);
}

static bool share_a_place(const struct namesake *a, const struct namesake *b)
{
	for (guint i = 0, j = 0; i < a->places->len && j < b->places->len;) {
		if (item(a->places, i) == item(b->places, j))
			return true;
		*(item(a->places, i) < item(b->places, j) ? &i : &j) += 1;
	}
	return false;
}

static void find_meetings(struct group *g)
{
	for (size_t a = 0; a < g->n; a++)
		for (size_t b = 0; b < a; b++) {
			if (!share_a_place(&g->list[a], &g->list[b]))
				continue;
			g->meet[a * g->n + b] = g->meet[b * g->n + a] = true;
			const struct function *fa = function_at(g, a), *fb = function_at(g, b);
			if (fa->file != fb->file && fa->kind != FUNCTION_NATIVE)
				continue;
			bool is_first = position_of(fa) < position_of(fb);
			g->ranks[is_first ? a : b].n_after++;
			g->ranks[is_first ? b : a].n_before++;
		}
}

static bool is_alone(struct rank rank)
{
	return !rank.n_before && !rank.n_after;
}

static unsigned count_common_parts(const char *a, const char *b)
{
	if (a == b)
		return UINT_MAX;
	unsigned n = 0;
	for (size_t i = strlen(a), j = strlen(b);; i--, j--) {
		bool a_starts = !i || a[i - 1] == '/', b_starts = !j || b[j - 1] == '/';
		n += a_starts && b_starts;
		if (!i || !j || a[i - 1] != b[j - 1])
			return n;
	}
}

static bool builds_have(const struct group *g, size_t index, const char *file)
{
	const GArray *builds = g->list[index].places;
	for (guint i = 0; i < builds->len; i++)
		if (g->facts->has_file(g->facts->context, item(builds, i), file))
			return true;
	return false;
}

/* Builds are made in different folders, so only the last part of the source paths must agree. But
 * if one function's build also has the other's path, those are two different files. */
static bool natives_may_be_one(const struct group *g, const struct pair *pair)
{
	const char *a = function_at(g, pair->a)->file, *b = function_at(g, pair->b)->file;
	if (!*a != !*b)
		return is_alone(g->ranks[pair->a]) && is_alone(g->ranks[pair->b]);
	return a == b ||
	       (pair->n_path_parts && !builds_have(g, pair->a, b) && !builds_have(g, pair->b, a));
}

static int compare_lives(const void *left, const void *right)
{
	const struct process_life *a = left, *b = right;
	if (a->host != b->host)
		return (uintptr_t)a->host < (uintptr_t)b->host ? -1 : 1;
	return (a->first_ns > b->first_ns) - (a->first_ns < b->first_ns);
}

/* Returns for how many milliseconds at least one process of the lists was running, added up over
 * the hosts. `more` may be NULL. */
static double time_alive(const struct sightings *s, const GArray *some, const GArray *more)
{
	g_autoptr(GArray) lives = g_array_new(FALSE, FALSE, sizeof(struct process_life));
	for (guint i = 0; i < some->len + (more ? more->len : 0); i++) {
		uint32_t process = i < some->len ? item(some, i) : item(more, i - some->len);
		g_array_append_val(lives, g_array_index(s->lives, struct process_life, process));
	}
	g_array_sort(lives, compare_lives);
	double sum_ms = 0, end_ms = 0;
	for (guint i = 0; i < lives->len; i++) {
		const struct process_life *life = &g_array_index(lives, struct process_life, i);
		/* Add 1 ms, so that a process seen in only one slot still has a length. */
		int64_t first_ms = life->first_ns / 1000000, last_ms = life->last_ns / 1000000 + 1;
		if (!i || life[-1].host != life->host || end_ms < (double)first_ms)
			end_ms = (double)first_ms;
		sum_ms += MAX((double)last_ms - end_ms, 0);
		end_ms = MAX(end_ms, (double)last_ms);
	}
	return sum_ms;
}

/* Whether the two ran at the same time for more than half of the shorter one's life. A new version
 * replaces the old one, even in a rolling restart. A function that keeps running beside its
 * namesake is another part of the program, such as a worker of another class. */
static bool run_side_by_side(const struct group *g, const struct pair *pair)
{
	const struct sightings *s = g->facts->sightings;
	const GArray *a = g->list[pair->a].places, *b = g->list[pair->b].places;
	double a_ms = time_alive(s, a, NULL), b_ms = time_alive(s, b, NULL);
	return a_ms + b_ms - time_alive(s, a, b) > MIN(a_ms, b_ms) / 2;
}

static bool is_module(const struct function *f)
{
	return f->language && g_strcmp0(f->name, f->language->top_level_name) == 0;
}

/* Compares two calling frames, one for each function of the pair. They are the same call if they
 * lie equally far below the first lines of their functions. */
static enum call_match match_call(const struct group *g, const struct pair *pair, uint32_t a,
				  uint32_t b)
{
	const struct profile *p = g->facts->profile;
	if (a == PROFILE_NONE || b == PROFILE_NONE)
		return a == b ? SAME_CALLER : OTHER_CALLERS;
	const struct function *fa = profile_frame_function(p, a),
			      *fb = profile_frame_function(p, b);
	if (fa->key != fb->key)
		return OTHER_CALLERS;
	/* A JIT compiler gives only the line on which a function begins. */
	if (fa->kind == FUNCTION_JIT)
		return SAME_CALLER;
	uint32_t moved = profile_frame(p, b)->line - profile_frame(p, a)->line;
	if (moved == fb->first_line - fa->first_line)
		return SAME_CALL;
	/* A module starts at line 1 however far its code moves. */
	uint32_t callee_moved =
		function_at(g, pair->b)->first_line - function_at(g, pair->a)->first_line;
	return is_module(fa) && moved == callee_moved ? SAME_CALL : SAME_CALLER;
}

static enum call_match match_calls(const struct group *g, const struct pair *pair)
{
	const GArray *a = g->list[pair->a].callers, *b = g->list[pair->b].callers;
	enum call_match best = OTHER_CALLERS;
	for (guint i = 0; i < a->len; i++)
		for (guint j = 0; j < b->len && best != SAME_CALL; j++) {
			enum call_match match = match_call(g, pair, item(a, i), item(b, j));
			best = MAX(best, match);
		}
	return best;
}

static enum naming naming_of(const struct group *g, size_t index)
{
	const struct function *f = function_at(g, index);
	if (g->list[index].is_numbered)
		return NAME_GENERIC;
	if (is_module(f) || (f->language && f->language->has_signatures))
		return NAME_UNIQUE;
	if (f->unnamed || g_str_has_suffix(f->name, ">") || strstr(f->name, "anonymous") ||
	    (g_str_has_prefix(f->name, "__") && g_str_has_suffix(f->name, "__")))
		return NAME_GENERIC;
	return f->language && f->language->may_qualify_names && g->facts->has_qualified_names
		       ? NAME_UNIQUE
		       : NAME_PLAIN;
}

static bool scripts_may_be_one(const struct group *g, struct pair *pair)
{
	const struct function *a = function_at(g, pair->a), *b = function_at(g, pair->b);
	enum naming naming = naming_of(g, pair->a);
	if (!g->list[pair->a].places->len || !g->list[pair->b].places->len)
		return false;
	pair->calls = match_calls(g, pair);
	/* The same rank among other namesakes is as good as a matching line of a call. */
	bool is_in_step = pair->has_same_rank && !is_alone(g->ranks[pair->a]);
	enum call_match needed = naming == NAME_GENERIC && !is_in_step ? SAME_CALL : SAME_CALLER;
	bool has_stayed =
		naming == NAME_UNIQUE || (a->first_line == b->first_line && a->detail == b->detail);
	return (has_stayed || pair->calls >= needed) && !run_side_by_side(g, pair);
}

static GArray *list_pairs(struct group *g)
{
	GArray *pairs = g_array_new(FALSE, FALSE, sizeof(struct pair));
	for (uint32_t a = 0; a < g->n; a++)
		for (uint32_t b = a + 1; b < g->n; b++) {
			const struct function *fa = function_at(g, a), *fb = function_at(g, b);
			/* One new lambda changes the numbers of all that follow it. */
			bool may_be_renumbered =
				g->list[a].is_numbered && fa->first_line != fb->first_line;
			struct pair pair = {
				.has_same_symbol = fa->mangled == fb->mangled && !may_be_renumbered,
				.n_path_parts = count_common_parts(fa->file, fb->file),
				.has_same_rank = g->ranks[a].n_before == g->ranks[b].n_before &&
						 g->ranks[a].n_after == g->ranks[b].n_after,
				.distance = MAX(position_of(fa), position_of(fb)) -
					    MIN(position_of(fa), position_of(fb)),
				.a = a,
				.b = b};
			bool is_native = fa->kind == FUNCTION_NATIVE;
			bool are_apart = g->meet[a * g->n + b] ||
					 (is_native && !natives_may_be_one(g, &pair));
			g->are_apart[a * g->n + b] = g->are_apart[b * g->n + a] = are_apart;
			if (!are_apart && (is_native || scripts_may_be_one(g, &pair)))
				g_array_append_val(pairs, pair);
		}
	return pairs;
}

static int compare_pairs(const void *left, const void *right)
{
	const struct pair *x = left, *y = right;
	if (x->has_same_symbol != y->has_same_symbol)
		return x->has_same_symbol ? -1 : 1;
	if (x->n_path_parts != y->n_path_parts)
		return x->n_path_parts > y->n_path_parts ? -1 : 1;
	if (x->calls != y->calls)
		return x->calls > y->calls ? -1 : 1;
	if (x->has_same_rank != y->has_same_rank)
		return x->has_same_rank ? -1 : 1;
	return (x->distance > y->distance) - (x->distance < y->distance);
}

/* Whether a third namesake, which is present in both versions, lies between the two. Joining the
 * two would mean that the function had moved past it. */
static bool would_cross(const struct group *g, const struct pair *pair)
{
	uint64_t a = position_of(function_at(g, pair->a)), b = position_of(function_at(g, pair->b));
	for (size_t c = 0; c < g->n; c++) {
		const struct function *f = function_at(g, c);
		if (g->meet[pair->a * g->n + c] && g->meet[pair->b * g->n + c] &&
		    f->file == function_at(g, pair->a)->file && position_of(f) > MIN(a, b) &&
		    position_of(f) < MAX(a, b))
			return true;
	}
	return false;
}

/* Unites the sets of the pair's two functions, unless something rules that out. */
static void join(struct group *g, const struct pair *pair)
{
	size_t a = g->list[pair->a].leader, b = g->list[pair->b].leader;
	if (a == b || g->are_apart[a * g->n + b] || would_cross(g, pair))
		return;
	for (size_t c = 0; c < g->n; c++) {
		g->are_apart[c * g->n + a] = g->are_apart[a * g->n + c] |=
			g->are_apart[b * g->n + c];
		if (g->list[c].leader == b)
			g->list[c].leader = a;
	}
}

void namesakes_pair(const struct namesake_facts *facts, struct namesake list[], size_t n)
{
	g_autofree bool *meet = g_new0(bool, (n * n));
	g_autofree bool *are_apart = g_new0(bool, (n * n));
	g_autofree struct rank *ranks = g_new0(struct rank, n);
	struct group g = {facts, list, n, meet, are_apart, ranks};
	for (size_t i = 0; i < n; i++)
		list[i].leader = i;
	find_meetings(&g);
	g_autoptr(GArray) pairs = list_pairs(&g);
	g_array_sort(pairs, compare_pairs);
	for (guint i = 0; i < pairs->len; i++)
		join(&g, &g_array_index(pairs, struct pair, i));
}
