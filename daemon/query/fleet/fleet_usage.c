#include "query/fleet/fleet_usage.h"

#include "query/scope/wanted.h"
#include "store/slot/labels.h"
#include "store/slot/value_names.h"

/* A table of zeroed items, each found by up to four words. */
struct table {
	struct intern keys;
	GArray *items;
};

#define KEY(...) ((const uint64_t[4]){__VA_ARGS__})
#define ID(pointer) ((uint64_t)(uintptr_t)(pointer))

/* What a group has on one host. A target's own memory and that of the service's instances measure
 * the same thing, so the one that was reported last counts. */
struct host_memory {
	uint64_t own_bytes, instances_bytes, counted_bytes;
};

struct group_memory {
	uint64_t n_bytes, n_hosts;
	bool is_known;
};

struct collector {
	const struct filter *filter;
	struct fleet_grouping grouping;
	struct profile *profile;
	struct table rows;      /* struct fleet_usage, by step and group. */
	struct table groups;    /* struct group_memory, by service, container and host. */
	struct table hosts;     /* struct host_memory, by group and host. */
	struct table instances; /* A uint64_t of bytes, by group, host and labels. */
	struct intern seen;     /* The hosts and the containers that a row has counted. */
	GArray *row_groups;     /* A uint32_t for each row. */
};

static struct table table_new(size_t item_size)
{
	return (struct table){INTERN_INIT(uint64_t[4]), g_array_new(FALSE, TRUE, item_size)};
}

static uint32_t table_find(struct table *t, const uint64_t key[4])
{
	uint32_t index = intern_add(&t->keys, key);
	g_array_set_size(t->items, t->keys.n_items);
	return index;
}

static void table_clear(struct table *t)
{
	intern_clear(&t->keys);
	g_array_unref(t->items);
}

static bool is_new(struct collector *c, const uint64_t key[4])
{
	uint32_t n_before = c->seen.n_items;
	return intern_add(&c->seen, key) == n_before;
}

/* Moves a string, which may be NULL, into the profile. */
static const char *keep(struct collector *c, char *string)
{
	g_autofree char *owned = string;
	return owned ? profile_string(c->profile, owned) : NULL;
}

static struct service_row *row_at(const struct collector *c, uint32_t index)
{
	return &g_array_index(c->rows.items, struct fleet_usage, index).row;
}

static uint32_t find_row(struct collector *c, uint64_t step, const char *host, const char *labels)
{
	const struct fleet_grouping *g = &c->grouping;
	struct service_row row = {
		.host = g->by_host ? profile_string(c->profile, host) : NULL,
		.service = g->by_service ? keep(c, labels_get(labels, LABEL_SERVICE)) : NULL,
		.container = g->by_container ? keep(c, labels_get_container(labels)) : NULL};
	uint32_t group =
		table_find(&c->groups, KEY(ID(row.service), ID(row.container), ID(row.host)));
	uint32_t index = table_find(&c->rows, KEY(step, group));
	if (index == c->row_groups->len) {
		g_array_append_val(c->row_groups, group);
		g_array_index(c->rows.items, struct fleet_usage, index) =
			(struct fleet_usage){step, row};
	}
	return index;
}

/* Keeps a label that all of a row's instances agree on. */
static void agree(const char **own, const char *other, bool is_first)
{
	*own = is_first || *own == other ? other : NULL;
}

static void add_service(struct collector *c, const struct merged_service *s)
{
	uint32_t index = find_row(c, s->step, s->host, s->labels);
	struct service_row *row = row_at(c, index);
	bool is_first = !row->n_hosts;
	const char *container = keep(c, labels_get_container(s->labels));
	agree(&row->target, profile_string(c->profile, s->target), is_first);
	agree(&row->container, container, is_first);
	agree(&row->image, keep(c, labels_get(s->labels, LABEL_IMAGE)), is_first);
	agree(&row->pod, keep(c, labels_get(s->labels, LABEL_POD)), is_first);
	agree(&row->namespace, keep(c, labels_get(s->labels, LABEL_NAMESPACE)), is_first);
	row->n_containers += container && is_new(c, KEY(index, ID(s->host), ID(container)));
	if (is_new(c, KEY(index, ID(s->host)))) {
		row->n_hosts++;
		row->duration_ns += s->active_ns * s->host_weight;
	}
	row->usage.amounts[AMOUNT_CPU] += s->cpu_ns * s->host_weight;
	row->usage.amounts[AMOUNT_RUNNABLE] += s->runnable_ns * s->host_weight;
	row->usage.amounts[AMOUNT_BLOCKED] += s->blocked_ns * s->host_weight;
	row->usage.amounts[AMOUNT_SAMPLES] += s->n_samples;
	row->has_waits |= s->wait_period_ns > 0;
}

static void set_memory(struct collector *c, uint32_t group, const struct merged_value *v)
{
	uint32_t at = table_find(&c->hosts, KEY(group, ID(v->host)));
	struct host_memory *h = &g_array_index(c->hosts.items, struct host_memory, at);
	if (*v->labels) {
		at = table_find(&c->instances, KEY(group, ID(v->host), ID(v->labels)));
		uint64_t *n_bytes = &g_array_index(c->instances.items, uint64_t, at);
		h->instances_bytes += v->last - *n_bytes;
		*n_bytes = v->last;
	} else {
		h->own_bytes = v->last;
	}
	struct group_memory *g = &g_array_index(c->groups.items, struct group_memory, group);
	uint64_t n_bytes = *v->labels ? h->instances_bytes : h->own_bytes;
	g->n_bytes += n_bytes - h->counted_bytes;
	g->n_hosts += (uint64_t)(n_bytes > 0) - (h->counted_bytes > 0);
	g->is_known = true;
	h->counted_bytes = n_bytes;
}

static void add_value(struct collector *c, const struct merged_value *v)
{
	uint32_t index = find_row(c, v->step, v->host, v->labels);
	struct usage *u = &row_at(c, index)->usage;
	enum amount amount = usage_find_amount(v->name);
	if (g_str_has_prefix(v->name, FLEET_EVENT_PREFIX)) {
		u->n_events[usage_find_kind(v->name + strlen(FLEET_EVENT_PREFIX))] += v->sum;
	} else if (g_str_equal(v->name, VALUE_RSS)) {
		set_memory(c, g_array_index(c->row_groups, uint32_t, index), v);
		u->peak_rss_bytes = MAX(u->peak_rss_bytes, v->largest);
		u->has_peak_rss |= v->largest > 0;
	} else if (amount >= FIRST_VITAL && amount < N_AMOUNTS) {
		u->amounts[amount] += v->sum * v->host_weight;
		u->measured |= 1 << amount;
	}
}

/* Gives the rows from `first` on, which are those of one step, the memory at that step's end. */
static void end_step(struct collector *c, guint first)
{
	for (guint i = first; i < c->row_groups->len; i++) {
		const struct group_memory *g =
			&g_array_index(c->groups.items, struct group_memory,
				       g_array_index(c->row_groups, uint32_t, i));
		struct usage *u = &row_at(c, i)->usage;
		u->rss_state = g->is_known ? LEVEL_KNOWN : LEVEL_UNKNOWN;
		u->rss_bytes = g->n_bytes / MAX(g->n_hosts, 1);
		u->peak_rss_bytes = MAX(u->peak_rss_bytes, u->rss_bytes);
	}
}

static void add_steps(struct collector *c, const struct merged_part *part)
{
	const struct merged_service *services = (const void *)part->services->data;
	const struct merged_value *values = (const void *)part->values->data;
	guint n_services = part->services->len, n_values = part->values->len;
	for (guint i = 0, k = 0; i < n_services || k < n_values;) {
		uint64_t step = MIN(i < n_services ? services[i].step : UINT64_MAX,
				    k < n_values ? values[k].step : UINT64_MAX);
		guint first = c->row_groups->len;
		for (; i < n_services && services[i].step == step; i++)
			if (wanted_labels(c->filter, services[i].labels))
				add_service(c, &services[i]);
		for (; k < n_values && values[k].step == step; k++)
			if (wanted_labels(c->filter, values[k].labels))
				add_value(c, &values[k]);
		end_step(c, first);
	}
}

GArray *fleet_usage_collect(const struct merged_part *part, const struct filter *filter,
			    struct fleet_grouping grouping, struct profile *p)
{
	g_autoptr(GArray) row_groups = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	struct collector c = {filter,
			      grouping,
			      p,
			      table_new(sizeof(struct fleet_usage)),
			      table_new(sizeof(struct group_memory)),
			      table_new(sizeof(struct host_memory)),
			      table_new(sizeof(uint64_t)),
			      INTERN_INIT(uint64_t[4]),
			      row_groups};
	add_steps(&c, part);
	GArray *rows = g_array_ref(c.rows.items);
	table_clear(&c.rows);
	table_clear(&c.groups);
	table_clear(&c.hosts);
	table_clear(&c.instances);
	intern_clear(&c.seen);
	return rows;
}
