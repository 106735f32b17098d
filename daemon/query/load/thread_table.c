#include "query/load/thread_table.h"

#include <fnmatch.h>
#include <string.h>

#include "query/model/language_frames.h"
#include "query/scope/wanted.h"
#include "store/slot/labels.h"

/* Tools such as top show only so much of a name that a runtime has given in full. */
#define KERNEL_NAME_BYTES 15

struct thread_key {
	const char *host, *name, *process_name, *labels, *target;
	uint32_t pid, tid;
};

void thread_table_init(struct thread_table *table, const struct loader_plan *plan)
{
	*table = (struct thread_table){plan, INTERN_INIT(struct thread_key),
				       g_array_new(FALSE, FALSE, sizeof(struct thread_choice)),
				       INTERN_INIT(const char *[2])};
}

void thread_table_clear(struct thread_table *table)
{
	intern_clear(&table->keys);
	g_array_unref(table->choices);
	intern_clear(&table->groups);
}

static bool thread_passes(const struct filter *filter, const struct thread *t)
{
	g_autofree char *tid = g_strdup_printf("%u", t->tid);
	bool by_thread = !filter->threads, by_pid = !filter->pids;
	for (size_t i = 0; i < json_array_size(filter->threads); i++) {
		const char *wanted = json_string_value(json_array_get(filter->threads, i));
		by_thread |=
			g_str_equal(wanted, tid) || g_str_equal(wanted, t->name) ||
			fnmatch(wanted, t->name, 0) == 0 ||
			(strlen(wanted) == KERNEL_NAME_BYTES && g_str_has_prefix(t->name, wanted));
	}
	for (size_t i = 0; i < json_array_size(filter->pids); i++)
		by_pid |= json_integer_value(json_array_get(filter->pids, i)) == t->pid;
	return by_thread && by_pid && wanted_labels(filter, t->labels);
}

static uint32_t thread_root(struct thread_table *table, const struct thread *t)
{
	g_autofree char *label = NULL;
	switch (table->plan->filter->by) {
	case SPLIT_NONE:
		return PROFILE_NONE;
	case SPLIT_THREAD:
		label = g_strdup_printf("%s (%u)", t->name, t->tid);
		break;
	case SPLIT_PROCESS:
		label = g_strdup_printf("%s (%u)", t->process_name, t->pid);
		break;
	case SPLIT_HOST:
		label = g_strdup(t->host);
		break;
	case SPLIT_SERVICE:
		label = g_strdup(*t->service ? t->service : PROFILE_NO_SERVICE);
		break;
	case SPLIT_CONTAINER:
		label = g_strdup(*t->container ? t->container
				 : *t->service ? t->service
					       : PROFILE_NO_SERVICE);
		break;
	}
	return namer_marker(table->plan->namer, label);
}

static void read_labels(struct profile *p, struct thread *t)
{
	g_autofree char *service = labels_get(t->labels, LABEL_SERVICE);
	g_autofree char *container = labels_get_container(t->labels);
	t->service = profile_string(p, service ?: "");
	t->container = profile_string(p, container ?: "");
}

uint32_t thread_table_find(struct thread_table *table, const struct merged_thread *raw,
			   const char *labels, const char *target)
{
	struct profile *p = table->plan->profile;
	struct thread_key key = {profile_string(p, raw->host),
				 profile_string(p, raw->name),
				 profile_string(p, raw->process_name),
				 g_string_chunk_insert_const(p->strings, labels),
				 profile_string(p, target),
				 raw->pid,
				 raw->tid};
	uint32_t index = intern_add(&table->keys, &key);
	if (index == p->threads->len) {
		struct thread thread = {.host = key.host,
					.name = key.name,
					.process_name = key.process_name,
					.labels = key.labels,
					.target = key.target,
					.pid = key.pid,
					.tid = key.tid};
		read_labels(p, &thread);
		struct thread_choice choice = {
			thread_passes(table->plan->filter, &thread), thread_root(table, &thread),
			sightings_process(table->plan->sightings, key.host, key.pid),
			intern_add(&table->groups, (const char *[]){key.labels, key.target}),
			language_thread_role(key.name)};
		g_array_append_val(p->threads, thread);
		g_array_append_val(table->choices, choice);
	}
	return index;
}
