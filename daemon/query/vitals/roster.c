#include "query/vitals/roster.h"

#include "query/scope/wanted.h"
#include "store/slot/labels.h"
#include "store/slot/value_names.h"

/* A series has one of these roles, or else an enum amount. */
#define ROLE_NONE N_AMOUNTS
#define ROLE_RSS (N_AMOUNTS + 1)
#define ROLE_UNSEEN UINT8_MAX

struct roster *roster_new(const struct filter *filter)
{
	struct roster *r = g_new(struct roster, 1);
	*r = (struct roster){
		filter,
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		g_string_chunk_new(4096),
		.target = {""},
		.settled = g_ptr_array_new(),
		.in_run = g_ptr_array_new(),
		.by_string = g_ptr_array_new(),
		.roles = g_byte_array_new(),
	};
	return r;
}

void roster_free(struct roster *r)
{
	if (!r)
		return;
	g_hash_table_unref(r->instances);
	g_hash_table_unref(r->groups);
	g_string_chunk_free(r->strings);
	g_ptr_array_unref(r->settled);
	g_ptr_array_unref(r->in_run);
	g_ptr_array_unref(r->by_string);
	g_byte_array_unref(r->roles);
	g_free(r);
}

const char *roster_string(struct roster *r, const char *string)
{
	return string ? g_string_chunk_insert_const(r->strings, string) : NULL;
}

static const char *label_of(struct roster *r, const char *labels, const char *key)
{
	g_autofree char *value = labels_get(labels, key);
	return roster_string(r, value);
}

static struct group *find_group(struct roster *r, const char *service, const char *container)
{
	/* Labels are printable, so they have no newline. */
	g_autofree char *key = g_strconcat(service ?: "", "\n", container, NULL);
	struct group *group = g_hash_table_lookup(r->groups, key);
	if (!group) {
		group = g_new(struct group, 1);
		*group = (struct group){service, container};
		g_hash_table_insert(r->groups, g_steal_pointer(&key), group);
	}
	return group;
}

struct instance *roster_find(struct roster *r, const char *labels)
{
	struct instance *i = g_hash_table_lookup(r->instances, labels);
	if (i)
		return i;
	i = g_new(struct instance, 1);
	*i = (struct instance){roster_string(r, labels),
			       label_of(r, labels, LABEL_SERVICE),
			       label_of(r, labels, LABEL_CONTAINER),
			       label_of(r, labels, LABEL_IMAGE),
			       label_of(r, labels, LABEL_POD),
			       label_of(r, labels, LABEL_NAMESPACE),
			       wanted_labels(r->filter, labels)};
	if (i->pod && i->container) {
		g_autofree char *name = g_strconcat(i->pod, "/", i->container, NULL);
		i->container = roster_string(r, name);
	}
	i->of_service = find_group(r, i->service, NULL);
	i->group =
		find_group(r, i->service, r->filter->by == SPLIT_CONTAINER ? i->container : NULL);
	g_hash_table_insert(r->instances, (char *)i->labels, i);
	return i;
}

bool roster_has_several_services(const struct roster *r)
{
	const char *service = NULL;
	GHashTableIter all;
	g_hash_table_iter_init(&all, r->instances);
	for (const struct instance *i; g_hash_table_iter_next(&all, NULL, (void **)&i);) {
		if (!i->is_wanted || !i->service)
			continue;
		if (service && i->service != service)
			return true;
		service = i->service;
	}
	return false;
}

void roster_read_from(struct roster *r, const struct pack_sums *sums)
{
	r->sums = sums;
	g_ptr_array_set_size(r->by_string, 0);
	g_ptr_array_set_size(r->by_string, (int)sums->strings->len);
	g_byte_array_set_size(r->roles, sums->strings->len);
	memset(r->roles->data, ROLE_UNSEEN, r->roles->len);
}

struct instance *roster_instance_at(struct roster *r, uint32_t labels)
{
	void **known = &r->by_string->pdata[labels];
	if (!*known) {
		const char *text = sums_string(r->sums, labels);
		*known = *text ? roster_find(r, text) : &r->target;
	}
	return *known;
}

static unsigned role_of(struct roster *r, const struct sums_series *series)
{
	uint8_t *role = &r->roles->data[series->name];
	if (*role == ROLE_UNSEEN) {
		const char *name = sums_string(r->sums, series->name);
		*role = g_str_equal(name, VALUE_RSS) ? ROLE_RSS : usage_find_amount(name);
	}
	return series->is_level == (*role == ROLE_RSS) ? *role : ROLE_NONE;
}

struct part *roster_part(struct roster *r, struct instance *instance)
{
	if (instance->stamp != r->stamp) {
		instance->stamp = r->stamp;
		instance->part = (struct part){0};
		if (instance != &r->target)
			g_ptr_array_add(r->in_run, instance);
	}
	return &instance->part;
}

static void gather_values(struct roster *r, const struct sums_run *run)
{
	const struct pack_sums *sums = r->sums;
	for (uint32_t i = run->values.first; i < run->values.end; i++) {
		const struct sums_value *value = &g_array_index(sums->values, struct sums_value, i);
		const struct sums_series *series = sums_series(sums, value->series);
		unsigned role = role_of(r, series);
		if (role == ROLE_NONE)
			continue;
		struct part *part = roster_part(r, roster_instance_at(r, series->labels));
		if (role == ROLE_RSS) {
			part->usage.rss_bytes = value->value;
			part->usage.peak_rss_bytes = value->largest;
			part->usage.has_peak_rss = true;
			part->rss_slot = run->summary.number + value->last_slot;
		} else {
			part->usage.amounts[role] = value->value;
			part->usage.measured |= 1 << role;
		}
	}
	for (uint32_t i = run->cpu.first; i < run->cpu.end; i++) {
		const struct sums_cpu *cpu = &g_array_index(sums->cpu, struct sums_cpu, i);
		struct part *part = roster_part(r, roster_instance_at(r, cpu->labels));
		part->usage.amounts[AMOUNT_CPU] = cpu->cpu_ns;
		part->service_peak = cpu->service_peak;
	}
}

/* A slot's events may be in any order, so the starts are looked at after all the exits. */
static void gather_events(struct roster *r, const struct sums_run *run, bool of_starts)
{
	for (uint32_t i = run->events.first; i < run->events.end; i++) {
		const struct sums_event *e = &g_array_index(r->sums->events, struct sums_event, i);
		enum event_kind kind = usage_find_kind(sums_string(r->sums, e->kind));
		if ((kind == KIND_START) != of_starts)
			continue;
		struct part *part = roster_part(r, roster_instance_at(r, e->labels));
		uint64_t slot = run->summary.number + e->slot;
		bool is_in_exit_slot = part->has_exit && slot == part->exit_slot;
		part->usage.n_events[kind]++;
		if (kind == KIND_START && is_in_exit_slot && e->time_ns >= part->exit_time_ns)
			part->is_restarted = true;
		if (kind == KIND_EXIT) {
			part->exit_time_ns =
				MAX(is_in_exit_slot ? part->exit_time_ns : 0, e->time_ns);
			part->exit_slot = slot;
			part->has_exit = true;
		}
	}
}

/* Earlier versions stored no labels. Their samples are those that no labels account for. */
static void gather_unlabelled(struct roster *r, const struct slot_summary *s)
{
	struct usage labelled = {0};
	for (guint i = 0; i < r->in_run->len; i++)
		for (int a = AMOUNT_SAMPLES; a < FIRST_VITAL; a++)
			labelled.amounts[a] +=
				((struct instance *)r->in_run->pdata[i])->part.usage.amounts[a];
	const uint64_t *in = labelled.amounts;
	bool has_only_waits =
		(s->runnable_ns || s->blocked_ns) && !in[AMOUNT_RUNNABLE] && !in[AMOUNT_BLOCKED];
	if (s->n_samples <= in[AMOUNT_SAMPLES] && !has_only_waits)
		return;
	const uint64_t all[FIRST_VITAL] = {0, s->n_samples, s->n_truncated, s->runnable_ns,
					   s->blocked_ns};
	uint64_t *rest = roster_part(r, roster_find(r, ""))->usage.amounts;
	for (int a = AMOUNT_SAMPLES; a < FIRST_VITAL; a++)
		rest[a] = all[a] - MIN(all[a], in[a]);
	rest[AMOUNT_CPU] = rest[AMOUNT_SAMPLES] * s->period_ns;
}

void roster_gather(struct roster *r, const struct sums_run *run)
{
	r->stamp++;
	g_ptr_array_set_size(r->in_run, 0);
	roster_part(r, &r->target);
	gather_values(r, run);
	gather_events(r, run, false);
	gather_events(r, run, true);
	gather_unlabelled(r, &run->summary);
}

static void replace_level(struct level *sum, const struct level *old, const struct level *new)
{
	sum->rss_bytes += new->rss_bytes - old->rss_bytes;
	sum->n_known += new->n_known - old->n_known;
	sum->has_ended |= new->has_ended;
}

static void carry_level(struct roster *r, struct instance *i, uint64_t oldest_slot)
{
	const struct part *p = &i->part;
	bool has_rss = p->usage.has_peak_rss && p->rss_slot >= oldest_slot;
	bool has_exit = p->has_exit && p->exit_slot >= oldest_slot;
	if (!has_rss && !has_exit)
		return;
	/* Memory is measured at a slot's end, but an instance may have exited just then. */
	bool is_known = has_rss && (!has_exit || p->rss_slot + p->is_restarted > p->exit_slot);
	struct level level = {is_known ? p->usage.rss_bytes : 0, is_known, !is_known};
	if (i->is_wanted) {
		replace_level(&i->group->level, &i->level, &level);
		replace_level(&r->wanted_level, &i->level, &level);
	}
	i->level = level;
	if (!i->is_settled && i != &r->target)
		g_ptr_array_add(r->settled, i);
	i->is_settled = true;
}

void roster_carry_levels(struct roster *r)
{
	carry_level(r, &r->target, 0);
	for (guint n = 0; n < r->in_run->len; n++) {
		struct instance *i = r->in_run->pdata[n];
		carry_level(r, i, 0);
		if (i->part.usage.has_peak_rss) {
			i->has_last_rss = true;
			i->last_rss_bytes = i->part.usage.rss_bytes;
			i->last_rss_slot = i->part.rss_slot;
		}
	}
}

void roster_carry_earlier_levels(struct roster *r, uint64_t oldest_slot)
{
	if (!r->target.is_settled)
		carry_level(r, &r->target, oldest_slot);
	for (guint n = 0; n < r->in_run->len; n++)
		if (!((struct instance *)r->in_run->pdata[n])->is_settled)
			carry_level(r, r->in_run->pdata[n], oldest_slot);
}

void roster_forget_levels(struct roster *r)
{
	for (guint n = 0; n < r->settled->len; n++) {
		struct instance *i = r->settled->pdata[n];
		i->level = i->group->level = (struct level){0};
		i->is_settled = false;
	}
	g_ptr_array_set_size(r->settled, 0);
	r->target.level = r->wanted_level = (struct level){0};
	r->target.is_settled = false;
}

void level_put(const struct level *level, struct usage *u)
{
	u->rss_bytes = level->rss_bytes;
	u->rss_state = level->n_known     ? LEVEL_KNOWN
		       : level->has_ended ? LEVEL_ENDED
					  : LEVEL_UNKNOWN;
	u->peak_rss_bytes = MAX(u->peak_rss_bytes, u->rss_bytes);
	u->has_peak_rss |= level->n_known > 0;
}
