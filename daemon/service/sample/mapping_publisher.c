#include "service/sample/mapping_publisher.h"

#include <errno.h>

int mapping_publisher_init(struct mapping_publisher *p, struct program *program)
{
	*p = (struct mapping_publisher){
		.published = g_hash_table_new(NULL, NULL),
		.wanted = g_ptr_array_new_with_free_func((GDestroyNotify)process_unref),
	};
	return mapping_lists_open(program, &p->mapping_lists);
}

void mapping_publisher_clear(struct mapping_publisher *p)
{
	g_clear_pointer(&p->wanted, g_ptr_array_unref);
	g_clear_pointer(&p->published, g_hash_table_unref);
	g_clear_pointer(&p->mapping_lists, mapping_lists_free);
}

void mapping_publisher_want(struct mapping_publisher *p, struct process *process)
{
	if (process->wants_publishing || process->replaced_ns)
		return;
	process->wants_publishing = true;
	g_ptr_array_add(p->wanted, process_ref(process));
}

static enum mapping_kind kind_of(const struct mapping *m, const struct runtime_process *stepper)
{
	const struct object *object = mapping_object(m);
	if (stepper && stepper->is_awaited && runtime_steps_in(stepper, m))
		return MAPPING_UNKNOWN;
	if (mapping_is_jit(m))
		return MAPPING_JIT;
	if (!object)
		return m->file->state == FILE_GONE ? MAPPING_NO_TABLE : MAPPING_UNKNOWN;
	if (object->table_state == TABLE_LOADED)
		return MAPPING_TABLE;
	return object->table_state == TABLE_FAILED ? MAPPING_NO_TABLE : MAPPING_UNKNOWN;
}

static void publish(struct mapping_publisher *p, struct process *process, uint64_t mappings_ns)
{
	struct space *space = process_last_space(process);
	if (process->former)
		mappings_ns = process->former_until_ns;
	g_autofree struct mapping_entry *entries =
		g_new(struct mapping_entry, space->mappings->len);
	uint32_t n_entries = 0;
	const struct runtime_process *stepper = process_find_walker(process, WALKER_STEPS);
	/* In generated code, BPF tells a return address by its being in any mapping. */
	bool wants_all = space_has_generated_code(space);
	for (guint i = 0; i < space->mappings->len && n_entries < MAX_MAPPINGS_PER_LIST; i++) {
		const struct mapping *m = space_mapping(space, i);
		enum mapping_kind kind = kind_of(m, stepper);
		uint32_t table = kind == MAPPING_TABLE ? mapping_object(m)->table : 0;
		if (kind != MAPPING_UNKNOWN || wants_all)
			entries[n_entries++] =
				(struct mapping_entry){m->start, m->end, m->offset, table, kind};
	}

	int r = mapping_lists_publish(p->mapping_lists, process->exec_id, entries, n_entries,
				      mappings_ns);
	p->n_refused += r < 0 || n_entries == MAX_MAPPINGS_PER_LIST;
	if (r < 0) {
		p->is_full |= r != -ENOSPC || mapping_lists_are_crowded(p->mapping_lists);
		mapping_publisher_withdraw(p, process);
		return;
	}
	space_unref(process->published);
	process->published = space_ref(space);
	process->published_ns = mappings_ns;
	g_hash_table_add(p->published, process);
}

void mapping_publisher_flush(struct mapping_publisher *p, uint64_t mappings_ns)
{
	for (guint i = 0; i < p->wanted->len; i++) {
		struct process *process = p->wanted->pdata[i];
		process->wants_publishing = false;
		if (!process->replaced_ns)
			publish(p, process, mappings_ns);
	}
	g_ptr_array_set_size(p->wanted, 0);
}

static void unpublish(struct mapping_publisher *p, struct process *process)
{
	mapping_lists_withdraw(p->mapping_lists, process->exec_id);
	g_clear_pointer(&process->published, space_unref);
}

void mapping_publisher_withdraw(struct mapping_publisher *p, struct process *process)
{
	if (g_hash_table_remove(p->published, process))
		unpublish(p, process);
}

static bool maps_object(const struct space *space, const struct object *object)
{
	for (guint i = 0; i < space->mappings->len; i++)
		if (mapping_object(space_mapping(space, i)) == object)
			return true;
	return false;
}

void mapping_publisher_withdraw_object(struct mapping_publisher *p, const struct object *object)
{
	GHashTableIter i;
	g_hash_table_iter_init(&i, p->published);
	for (gpointer key; g_hash_table_iter_next(&i, &key, NULL);) {
		struct process *process = key;
		if (maps_object(process->published, object)) {
			unpublish(p, process);
			g_hash_table_iter_remove(&i);
		}
	}
}
