#include "service/slot/incident_rules.h"

#include "base/text/parse.h"
#include "store/slot/labels.h"
#include "store/slot/value_names.h"

/* The other causes are the kinds of their events. */
#define CAUSE_CPU "cpu"

/* The events of one cause in one instance. Only the first has its time and description kept. */
struct pending {
	struct instance *instance;
	const char *cause;
	uint64_t n_events, time_ns, last_time_ns;
	char *detail;
};

/* What incidents_end_slot() was given. */
struct ending {
	const struct incident_settings *rules;
	const struct slot_summary *slot;
	uint64_t margin; /* The number of slots to pin on each side. */
	incidents_fn *on_incident;
	void *context;
};

static void pending_clear(void *pending)
{
	struct pending *p = pending;
	instance_unref(p->instance);
	g_free(p->detail);
}

void incidents_clear(struct incidents *i)
{
	g_clear_pointer(&i->pending, g_array_unref);
	g_clear_pointer(&i->service_spells, g_hash_table_unref);
	*i = (struct incidents){0};
}

static struct pending *find_pending(GArray *all, const struct instance *instance, const char *cause)
{
	for (guint n = 0; n < all->len; n++) {
		struct pending *p = &g_array_index(all, struct pending, n);
		if (p->instance == instance && g_str_equal(p->cause, cause))
			return p;
	}
	return NULL;
}

void incidents_note(struct incidents *i, struct instance *instance, const char *cause,
		    uint64_t time_ns, const char *detail)
{
	if (!i->pending) {
		i->pending = g_array_new(FALSE, FALSE, sizeof(struct pending));
		g_array_set_clear_func(i->pending, pending_clear);
	}
	if (i->pending->len >= INCIDENTS_MAX_PENDING && !find_pending(i->pending, instance, cause))
		instance = NULL;
	struct pending *known = find_pending(i->pending, instance, cause);
	if (known) {
		known->n_events++;
		known->last_time_ns = MAX(known->last_time_ns, time_ns);
		return;
	}
	struct pending added = {instance ? instance_ref(instance) : NULL,
				cause,
				1,
				time_ns,
				time_ns,
				g_strdup(detail)};
	g_array_append_val(i->pending, added);
}

static struct slot_range around(const struct ending *e, uint64_t first)
{
	return (struct slot_range){first - MIN(first, e->margin),
				   MIN(e->slot->number + e->margin, INT64_MAX)};
}

static bool is_hot(const struct ending *e, uint64_t cpu_ns)
{
	return 100 * (double)cpu_ns > e->rules->cpu_above_percent * (double)e->slot->duration_ns;
}

/* Adds a hot slot to the spell. Returns whether that makes it long enough to be an incident. A
 * spell counts only once, however long it lasts. */
static bool extend(const struct ending *e, struct cpu_spell *spell)
{
	if (!spell->length_ns) {
		spell->first_slot = e->slot->number;
		spell->start_wall_ns = e->slot->start_wall_ns;
	}
	spell->length_ns += e->slot->duration_ns;
	return !spell->is_pinned && spell->length_ns >= e->rules->cpu_for_ns;
}

static void pin_spell(const struct ending *e, struct cpu_spell *spell, const char *service)
{
	spell->is_pinned = true;
	g_autofree char *length = format_duration(e->rules->cpu_for_ns);
	g_autofree char *detail =
		g_strdup_printf("CPU above %g%% for %s", e->rules->cpu_above_percent, length);
	g_autofree char *labels =
		service ? labels_encode(&(struct label){LABEL_SERVICE, service}, 1) : NULL;
	e->on_incident(e->context,
		       &(struct pin){around(e, spell->first_slot), CAUSE_CPU, spell->start_wall_ns,
				     spell->first_slot, 1, detail, labels});
}

/* Returns a table of each service's number of samples, and their sum in *ret_total. */
static GHashTable *count_by_service(const struct slot_values *values, uint64_t *ret_total)
{
	GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	*ret_total = 0;
	for (size_t n = 0; n < slot_n_values(values); n++) {
		const struct slot_value *v = slot_value(values, n);
		char *service = g_str_equal(v->name, VALUE_SAMPLES)
					? labels_get(v->labels, LABEL_SERVICE)
					: NULL;
		if (!service)
			continue;
		size_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, service)) + v->value;
		g_hash_table_insert(counts, service, GSIZE_TO_POINTER(sum));
		*ret_total += v->value;
	}
	return counts;
}

/* A host may be above the threshold all day, so each service has spells of its own, by its share of
 * the samples. Returns the service that has more than half of those, or NULL. The caller g_free()s
 * it. */
static char *follow_services(struct incidents *i, const struct ending *e,
			     const struct slot_values *values)
{
	uint64_t n_samples;
	g_autoptr(GHashTable) counts = count_by_service(values, &n_samples);
	if (!n_samples)
		return NULL;
	g_autoptr(GHashTable) before = i->service_spells;
	i->service_spells = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	const char *busiest = NULL;
	GHashTableIter iter;
	g_hash_table_iter_init(&iter, counts);
	for (gpointer service, count; g_hash_table_iter_next(&iter, &service, &count);) {
		double share = (double)GPOINTER_TO_SIZE(count) / (double)n_samples;
		busiest = share > 0.5 ? service : busiest;
		if (!is_hot(e, (uint64_t)(share * (double)e->slot->cpu_ns)))
			continue;
		const struct cpu_spell *old = before ? g_hash_table_lookup(before, service) : NULL;
		struct cpu_spell *spell =
			g_memdup2(old ?: &(struct cpu_spell){0}, sizeof(struct cpu_spell));
		g_hash_table_insert(i->service_spells, g_strdup(service), spell);
		if (extend(e, spell)) {
			pin_spell(e, spell, service);
			i->target_spell.is_pinned = true;
		}
	}
	return g_strdup(busiest);
}

static void follow_cpu(struct incidents *i, const struct ending *e,
		       const struct slot_values *values)
{
	if (e->rules->cpu_above_percent <= 0 || !is_hot(e, e->slot->cpu_ns)) {
		i->target_spell = (struct cpu_spell){0};
		g_clear_pointer(&i->service_spells, g_hash_table_unref);
		return;
	}
	g_autofree char *busiest = follow_services(i, e, values);
	if (!extend(e, &i->target_spell))
		return;
	pin_spell(e, &i->target_spell, busiest);
	struct cpu_spell *same = busiest ? g_hash_table_lookup(i->service_spells, busiest) : NULL;
	if (same)
		same->is_pinned = true;
}

static bool is_wanted(const struct incident_settings *rules, const char *cause)
{
	if (g_str_equal(cause, EVENT_OOM_KILL))
		return rules->oom_kill;
	return g_str_equal(cause, EVENT_SIGNAL) ? rules->signal : rules->unit_failed;
}

void incidents_end_slot(struct incidents *i, const struct incident_settings *rules,
			uint64_t slot_duration_ns, const struct slot *slot, uint64_t start_ns,
			incidents_fn *on_incident, void *context)
{
	const struct slot_summary *summary = &slot->summary;
	struct ending e = {rules, summary,
			   (rules->window_ns / 2 + slot_duration_ns - 1) / slot_duration_ns,
			   on_incident, context};
	follow_cpu(i, &e, slot->values);

	for (guint n = 0; i->pending && n < i->pending->len;) {
		const struct pending *p = &g_array_index(i->pending, struct pending, n);
		if (p->time_ns > start_ns + summary->duration_ns) {
			n++;
			continue;
		}
		struct pin incident = {
			.slots = around(&e, summary->number),
			.cause = (char *)p->cause,
			.time_ns = summary->start_wall_ns + (int64_t)(p->time_ns - start_ns),
			.slot = summary->number,
			.n_events = p->n_events,
			.detail = p->detail,
			.labels = p->instance ? p->instance->labels : NULL,
			.last_time_ns =
				summary->start_wall_ns + (int64_t)(p->last_time_ns - start_ns),
		};
		if (is_wanted(rules, p->cause))
			on_incident(context, &incident);
		g_array_remove_index(i->pending, n);
	}
}
