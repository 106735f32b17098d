#include "query/costs/service_costs.h"

static bool has_several(const struct profile *p, bool by_container)
{
	const struct thread *first = NULL;
	for (guint i = 0; i < p->threads->len; i++) {
		const struct thread *t = profile_thread(p, i);
		if (!t->n_samples)
			continue;
		first = first ?: t;
		if (t->service != first->service ||
		    (by_container && t->container != first->container))
			return true;
	}
	return false;
}

bool service_costs_has_services(const struct profile *p)
{
	return has_several(p, false);
}

bool service_costs_has_containers(const struct profile *p)
{
	return has_several(p, true);
}

char *service_costs_describe(const struct thread *t)
{
	if (!*t->container || t->container == t->service)
		return g_strdup(t->service);
	return g_strdup_printf("%s (%s)", t->service, t->container);
}

/* A profile's equal strings have one address. */
struct key {
	const char *service, *target;
	uint64_t function;
};

static uint32_t index_of(GArray *costs, struct intern *keys, struct key key)
{
	uint32_t index = intern_add(keys, &key);
	if (index == costs->len)
		g_array_append_vals(
			costs, &(struct service_cost){key.service, key.target, key.function}, 1);
	return index;
}

static struct service_cost *cost_at(GArray *costs, uint32_t index)
{
	return &g_array_index(costs, struct service_cost, index);
}

static int compare_costs(const void *left, const void *right, void *profile)
{
	const struct service_cost *a = left, *b = right;
	int order = cost_compare(&a->cost, &b->cost);
	if (!order && a->function != b->function)
		order = strcmp(profile_function(profile, a->function)->label,
			       profile_function(profile, b->function)->label);
	return order ?: strcmp(a->service, b->service);
}

static GArray *finish(const struct profile *p, GArray *costs, struct intern *keys)
{
	intern_clear(keys);
	g_array_sort_with_data(costs, compare_costs, (void *)p);
	return costs;
}

GArray *service_costs_in_all(const struct profile *p)
{
	GArray *costs = g_array_new(FALSE, FALSE, sizeof(struct service_cost));
	struct intern keys = INTERN_INIT(struct key);
	for (guint i = 0; i < p->threads->len; i++) {
		const struct thread *t = profile_thread(p, i);
		if (!t->n_samples)
			continue;
		uint32_t index =
			index_of(costs, &keys, (struct key){t->service, NULL, PROFILE_NONE});
		cost_add(&cost_at(costs, index)->cost,
			 &(struct cost){t->time_ns, t->time_ns, t->n_samples, t->n_samples});
	}
	return finish(p, costs, &keys);
}

GArray *service_costs_by_function(const struct profile *p)
{
	GArray *costs = g_array_new(FALSE, FALSE, sizeof(struct service_cost));
	struct intern keys = INTERN_INIT(struct key);
	/* For each function, the last share that counted for it, so that recursion counts once. */
	g_autofree guint *counted_for = g_new0(guint, p->functions->len);
	for (guint i = 0; i < p->shares->len; i++) {
		const struct stack_share *share = profile_share(p, i);
		const struct thread *t = profile_thread(p, share->thread);
		for (uint32_t s = share->stack; s; s = profile_stack(p, s)->parent) {
			uint32_t function = profile_frame(p, profile_stack(p, s)->frame)->function;
			if (counted_for[function] == i + 1)
				continue;
			counted_for[function] = i + 1;
			bool is_leaf = s == share->stack;
			uint32_t index = index_of(costs, &keys,
						  (struct key){t->service, t->target, function});
			cost_add(&cost_at(costs, index)->cost,
				 &(struct cost){is_leaf ? share->time_ns : 0, share->time_ns,
						is_leaf ? share->n_samples : 0, share->n_samples});
		}
	}
	return finish(p, costs, &keys);
}

static bool has_function(const struct profile *p, uint32_t stack, uint32_t function)
{
	while (stack && profile_frame(p, profile_stack(p, stack)->frame)->function != function)
		stack = profile_stack(p, stack)->parent;
	return stack;
}

/* Adds the slots' average time in the function, times `sign`, to each service's entry. */
static void add_average(const struct profile *p, uint32_t function, GArray *slots, double sign,
			GHashTable *changes)
{
	for (guint i = 0; i < slots->len; i++) {
		guint slot = g_array_index(slots, guint, i);
		size_t end = slot + 1 < p->slots->len ? profile_slot(p, slot + 1)->first_hit
						      : p->hits->len;
		for (size_t h = profile_slot(p, slot)->first_hit; h < end; h++) {
			const struct hit *hit = profile_hit(p, h);
			if (function != PROFILE_NONE && !has_function(p, hit->stack, function))
				continue;
			void *service = (void *)profile_thread(p, hit->thread)->service;
			double *change = g_hash_table_lookup(changes, service);
			if (!change)
				g_hash_table_insert(changes, service, change = g_new0(double, 1));
			*change += sign * hit->weight_ns / slots->len;
		}
	}
}

const char *service_costs_find_change(const struct profile *p, uint32_t function, GArray *before,
				      GArray *after, bool of_growth)
{
	g_autoptr(GHashTable) changes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	add_average(p, function, before, of_growth ? -1 : 1, changes);
	add_average(p, function, after, of_growth ? 1 : -1, changes);
	const char *best = NULL;
	double most = 0;
	GHashTableIter iter;
	g_hash_table_iter_init(&iter, changes);
	for (void *service, *value; g_hash_table_iter_next(&iter, &service, &value);) {
		double change = *(double *)value;
		if (!best || change > most || (change == most && strcmp(service, best) < 0)) {
			best = service;
			most = change;
		}
	}
	return best && *best ? best : NULL;
}
