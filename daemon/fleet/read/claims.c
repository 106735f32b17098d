#include "fleet/read/claims.h"

#include <inttypes.h>

#include "base/intern.h"
#include "store/fleet/fleet_rows.h"

/* Slots that are this close count as adjacent: their dates follow a clock that may be slewed. */
#define SLACK_NS 5000000

static GArray *stretches_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct stretch));
}

static struct stretch *stretch_at(const GArray *stretches, guint index)
{
	return &g_array_index(stretches, struct stretch, index);
}

static void claim_clear(void *claim)
{
	g_array_unref(((struct claim *)claim)->instances);
	g_array_unref(((struct claim *)claim)->pids);
	g_array_unref(((struct claim *)claim)->kept);
}

void claims_free(struct claims *c)
{
	if (!c)
		return;
	g_array_unref(c->all);
	g_hash_table_unref(c->runs);
	g_string_chunk_free(c->strings);
	g_free(c);
}

/* Equal strings get the same address. */
static const char *read_name(struct claims *c, struct cursor *in)
{
	g_autofree char *name = row_string(in);
	return g_string_chunk_insert_const(c->strings, name);
}

static struct claim *add_claim(struct claims *c, struct claim claim)
{
	claim.instances = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	claim.pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	claim.kept = stretches_new();
	return claims_at(c, g_array_append_val(c->all, claim)->len - 1);
}

static void read_ids(struct cursor *in, GArray *ids)
{
	for (uint64_t n = cursor_varint(in); n && !cursor_failed(in); n--)
		g_array_append_vals(ids, &(uint32_t){cursor_u32(in)}, 1);
}

static int list_claims(struct selector *selector, const char *scope,
		       const struct fleet_selection *s, struct claims **ret, char **ret_error)
{
	auto_free(claims) c = g_new(struct claims, 1);
	*c = (struct claims){g_array_new(FALSE, FALSE, sizeof(struct claim)),
			     g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						   (GDestroyNotify)g_array_unref),
			     g_string_chunk_new(1 << 12)};
	g_array_set_clear_func(c->all, claim_clear);
	g_autoptr(GString) sql = g_string_new(NULL);
	g_string_printf(sql,
			"SELECT service, host, target, max(is_whole), max(wait_period_ns > 0), "
			"sum(cpu_ns), "
			"arraySort(groupUniqArray(toUInt32(cityHash64(instance)))), "
			"arraySort(groupUniqArrayArray(arrayFilter(p -> p != 0 AND is_whole = 0, "
			"thread_pids))) FROM shares WHERE %s AND ",
			scope);
	fleet_selection_put_condition(sql, NULL, s);
	g_string_append(sql, " GROUP BY service, host, target");
	g_autoptr(GByteArray) answer = g_byte_array_new();
	int r = selector->has_shares ? select_slots(selector, sql->str, answer, ret_error) : 0;
	for (struct cursor in = cursor_make(answer->data, answer->len); cursor_left(&in);) {
		struct claim *claim = add_claim(c, (struct claim){read_name(c, &in)});
		claim->host = read_name(c, &in);
		claim->target = read_name(c, &in);
		claim->is_whole = cursor_u8(&in);
		claim->has_waits = cursor_u8(&in);
		claim->cpu_ns = cursor_u64(&in);
		read_ids(&in, claim->instances);
		read_ids(&in, claim->pids);
	}
	if (r == 0)
		*ret = g_steal_pointer(&c);
	return r;
}

static char *run_key(const char *host, const char *target)
{
	return g_strdup_printf("%p %p", (const void *)host, (const void *)target);
}

static GArray *read_runs(struct cursor *in)
{
	GArray *runs = stretches_new();
	for (uint64_t n = cursor_varint(in); n && !cursor_failed(in); n--)
		g_array_append_vals(runs, &(struct stretch){(int64_t)cursor_u64(in)}, 1);
	if (cursor_varint(in) != runs->len)
		cursor_fail(in);
	for (guint i = 0; i < runs->len; i++)
		stretch_at(runs, i)->end_ns = (int64_t)cursor_u64(in);
	return runs;
}

/* Fetches when each of the claims' targets was recording on each host. With the slots' starts and
 * their ends each sorted, there is a gap wherever a start comes after the end before it. The target
 * `named`, if there is one, gets a claim on each host that has it. */
static int fetch_runs(struct selector *selector, struct claims *c, const char *named,
		      const struct fleet_selection *s, char **ret_error)
{
	g_autoptr(GString) sql = g_string_new(NULL);
	g_string_printf(
		sql,
		"SELECT host, service, "
		"arrayFilter((a, b) -> a > b + %d, starts, arrayPushFront(arrayPopBack(ends), "
		"toInt64(0))), "
		"arrayFilter((a, b) -> b > a + %d, ends, arrayPushBack(arrayPopFront(starts), "
		"toInt64(%" PRId64 "))) "
		"FROM (SELECT host, service, arraySort(groupArray(start_ns)) AS starts, "
		"arraySort(groupArray(start_ns + toInt64(duration_ns))) AS ends FROM slots "
		"WHERE active_ns > 0 AND ",
		SLACK_NS, SLACK_NS, INT64_MAX);
	g_autoptr(GHashTable) targets = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < c->all->len; i++)
		g_hash_table_add(targets, (char *)claims_at(c, i)->target);
	if (named)
		g_hash_table_add(targets, (char *)named);
	clickhouse_put_one_of(sql, "service", targets);
	fleet_selection_put_condition(g_string_append(sql, " AND "), NULL, s);
	g_string_append(sql, " GROUP BY host, service)");

	g_autoptr(GByteArray) answer = g_byte_array_new();
	int r = select_slots(selector, sql->str, answer, ret_error);
	for (struct cursor in = cursor_make(answer->data, answer->len); cursor_left(&in);) {
		const char *host = read_name(c, &in), *target = read_name(c, &in);
		g_hash_table_insert(c->runs, run_key(host, target), read_runs(&in));
		if (g_strcmp0(target, named) == 0)
			add_claim(c, (struct claim){target, host, target, .is_named = true});
	}
	return r;
}

static int compare_subjects(const struct claim *a, const struct claim *b)
{
	return strcmp(a->service, b->service) ?: strcmp(a->host, b->host);
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	int order = compare_subjects(a, b);
	order = order ?: b->is_named - a->is_named ?: b->is_whole - a->is_whole;
	order = order ?: b->has_waits - a->has_waits;
	order = order ?: (a->cpu_ns < b->cpu_ns) - (a->cpu_ns > b->cpu_ns);
	return order ?: strcmp(a->target, b->target);
}

static bool intersect(const GArray *ids, const GArray *others)
{
	const uint32_t *a = (const uint32_t *)ids->data, *b = (const uint32_t *)others->data;
	for (guint i = 0, k = 0; i < ids->len && k < others->len;) {
		if (a[i] == b[k])
			return true;
		++*(a[i] < b[k] ? &i : &k);
	}
	return false;
}

static bool overlap(const struct claim *higher, const struct claim *lower)
{
	return higher->is_named || !*higher->service ||
	       (intersect(higher->instances, lower->instances) &&
		(higher->is_whole || intersect(higher->pids, lower->pids)));
}

/* Takes the stretches `lost` out of the claim's. Both are in order of time. */
static void cut(struct claim *claim, const GArray *lost)
{
	g_autoptr(GArray) before = claim->kept;
	claim->kept = stretches_new();
	for (guint i = 0; i < before->len; i++) {
		struct stretch rest = *stretch_at(before, i);
		for (guint k = 0; k < lost->len; k++) {
			struct stretch other = *stretch_at(lost, k);
			if (other.end_ns - SLACK_NS <= rest.start_ns ||
			    other.start_ns >= rest.end_ns - SLACK_NS)
				continue;
			claim->is_cut = true;
			if (other.start_ns - SLACK_NS > rest.start_ns)
				g_array_append_vals(
					claim->kept,
					&(struct stretch){rest.start_ns, other.start_ns}, 1);
			rest.start_ns = other.end_ns;
		}
		if (rest.end_ns - SLACK_NS > rest.start_ns)
			g_array_append_val(claim->kept, rest);
	}
}

static void rank_and_cut(struct claims *c, GHashTable *runs)
{
	g_array_sort(c->all, compare_claims);
	for (guint i = 0, first = 0; i < c->all->len; i++) {
		struct claim *claim = claims_at(c, i);
		if (claims_at(c, first)->service != claim->service ||
		    claims_at(c, first)->host != claim->host)
			first = i;
		g_autofree char *key = run_key(claim->host, claim->target);
		const GArray *own = g_hash_table_lookup(runs, key);
		/* A share is sent before its slot, and counts only once that has arrived. */
		claim->is_cut = !own;
		if (own)
			g_array_append_vals(claim->kept, own->data, own->len);
		for (guint k = first; k < i; k++)
			if (overlap(claims_at(c, k), claim))
				cut(claim, claims_at(c, k)->kept);
	}
}

static int find(struct selector *selector, const char *scope, const char *named,
		const struct fleet_selection *s, struct claims **ret, char **ret_error)
{
	auto_free(claims) c = NULL;
	int r = list_claims(selector, scope, s, &c, ret_error);
	if (r < 0 || (c->all->len && (r = fetch_runs(selector, c, named, s, ret_error)) < 0))
		return r;
	rank_and_cut(c, c->runs);
	*ret = g_steal_pointer(&c);
	return 0;
}

int claims_on_service(struct selector *selector, const char *name, const struct fleet_selection *s,
		      struct claims **ret, char **ret_error)
{
	g_autoptr(GString) scope = g_string_new("target != service AND service = ");
	clickhouse_put_literal(scope, name);
	return find(selector, scope->str, name, s, ret, ret_error);
}

void claims_put_scope(GString *sql, const char *name)
{
	g_string_append(sql, "service != ''");
	if (!name)
		return;
	clickhouse_put_literal(g_string_append(sql, " AND (service = "), name);
	clickhouse_put_literal(g_string_append(sql, " OR target = "), name);
	g_string_append_c(sql, ')');
}

int claims_on_all(struct selector *selector, const char *name, const struct fleet_selection *s,
		  struct claims **ret, char **ret_error)
{
	g_autoptr(GString) scope = g_string_new(NULL);
	claims_put_scope(scope, name);
	return find(selector, scope->str, NULL, s, ret, ret_error);
}

static int compare_starts(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;
	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

uint64_t claims_time_ns(const struct claims *c, const char *service, const char *host)
{
	const struct claim wanted = {service, host};
	guint i = 0;
	for (guint end = c->all->len; i < end;) {
		guint middle = i + (end - i) / 2;
		if (compare_subjects(claims_at(c, middle), &wanted) < 0)
			i = middle + 1;
		else
			end = middle;
	}
	g_autoptr(GArray) all = stretches_new();
	for (; i < c->all->len && compare_subjects(claims_at(c, i), &wanted) == 0; i++)
		g_array_append_vals(all, claims_at(c, i)->kept->data, claims_at(c, i)->kept->len);
	g_array_sort(all, compare_starts);
	uint64_t time_ns = 0;
	int64_t end_ns = INT64_MIN;
	for (i = 0; i < all->len; i++) {
		int64_t start_ns = MAX(end_ns, stretch_at(all, i)->start_ns);
		end_ns = MAX(start_ns, stretch_at(all, i)->end_ns);
		time_ns += (uint64_t)end_ns - (uint64_t)start_ns;
	}
	return time_ns;
}

/* Appends a condition that a slot lies within the time that the claim has kept. */
static void put_kept(GString *sql, const struct claim *claim)
{
	g_string_append(sql, "(0");
	for (guint i = 0; i < claim->kept->len; i++)
		g_string_append_printf(sql,
				       " OR (start_ns >= %" PRId64 " AND "
				       "start_ns + toInt64(duration_ns) <= %" PRId64 " + %d)",
				       stretch_at(claim->kept, i)->start_ns - SLACK_NS,
				       stretch_at(claim->kept, i)->end_ns, SLACK_NS);
	g_string_append_c(sql, ')');
}

/* Terms map a condition to the set of hosts that it is for. Most hosts of a fleet have the same
 * targets, so the SQL then has few terms. */
static GHashTable *terms_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
				     (GDestroyNotify)g_hash_table_unref);
}

static void terms_add(GHashTable *terms, const char *condition, const char *host)
{
	if (!g_hash_table_contains(terms, condition))
		g_hash_table_insert(terms, g_strdup(condition), g_hash_table_new(NULL, NULL));
	g_hash_table_add(g_hash_table_lookup(terms, condition), (char *)host);
}

static void put_terms(GString *sql, GHashTable *terms)
{
	g_string_append(sql, "(host != host");
	GHashTableIter iter;
	g_hash_table_iter_init(&iter, terms);
	for (void *condition, *hosts; g_hash_table_iter_next(&iter, &condition, &hosts);) {
		g_string_append_printf(sql, " OR (%s AND ", (const char *)condition);
		clickhouse_put_one_of(sql, "host", hosts);
		g_string_append_c(sql, ')');
	}
	g_string_append_c(sql, ')');
}

void claims_put_shares(GString *sql, const struct claims *c)
{
	g_autoptr(GHashTable) terms = terms_new();
	for (guint i = 0; i < c->all->len; i++) {
		const struct claim *claim = claims_at(c, i);
		if (!claim->is_cut)
			continue;
		g_autoptr(GString) term = g_string_new("service = ");
		clickhouse_put_literal(term, claim->service);
		clickhouse_put_literal(g_string_append(term, " AND target = "), claim->target);
		if (claim->kept->len)
			put_kept(g_string_append(term, " AND NOT "), claim);
		terms_add(terms, term->str, claim->host);
	}
	put_terms(g_string_append(sql, "NOT "), terms);
}

void claims_put_slots(GString *sql, const struct claims *c)
{
	g_autoptr(GHashTable) terms = terms_new();
	for (guint i = 0; i < c->all->len; i++) {
		const struct claim *claim = claims_at(c, i);
		if (claim->is_named || !claim->kept->len)
			continue;
		g_autoptr(GString) term = g_string_new("service = ");
		clickhouse_put_literal(term, claim->target);
		if (claim->is_cut)
			put_kept(g_string_append(term, " AND "), claim);
		terms_add(terms, term->str, claim->host);
	}
	put_terms(sql, terms);
}

/* Each target is given a claim on its whole host. Those with the most CPU time rank first. */
void claims_put_recorders(GString *sql, const struct claims *c)
{
	struct claims hosts = {g_array_new(FALSE, FALSE, sizeof(struct claim))};
	g_array_set_clear_func(hosts.all, claim_clear);
	struct intern pairs = INTERN_INIT(const char *[2]);
	for (guint i = 0; i < c->all->len; i++) {
		const struct claim *claim = claims_at(c, i);
		uint32_t at = intern_add(&pairs, (const char *[]){claim->host, claim->target});
		if (at == hosts.all->len)
			add_claim(&hosts, (struct claim){"", claim->host, claim->target});
		claims_at(&hosts, at)->cpu_ns += claim->cpu_ns;
	}
	intern_clear(&pairs);
	rank_and_cut(&hosts, c->runs);
	claims_put_slots(sql, &hosts);
	g_array_unref(hosts.all);
}
