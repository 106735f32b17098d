#include "store/slot/slot.h"

struct slot_tables *slot_tables_new(void)
{
	struct slot_tables *t = g_new(struct slot_tables, 1);
	*t = (struct slot_tables){
		.strings = g_ptr_array_new_with_free_func(g_free),
		.string_indexes = g_hash_table_new(g_str_hash, g_str_equal),
		.objects = INTERN_INIT(struct slot_object),
		.frames = INTERN_INIT(struct slot_frame),
		.nodes = INTERN_INIT(struct slot_node),
		.threads = INTERN_INIT(struct slot_thread),
		.owners = g_array_new(FALSE, TRUE, sizeof(struct slot_owner)),
	};
	slot_add_string(t, "");
	/* The empty stack has a frame that no real node can have. */
	slot_add_node(t, 0, UINT32_MAX);
	return t;
}

void slot_tables_free(struct slot_tables *t)
{
	if (!t)
		return;
	g_hash_table_unref(t->string_indexes);
	g_ptr_array_unref(t->strings);
	intern_clear(&t->objects);
	intern_clear(&t->frames);
	intern_clear(&t->nodes);
	intern_clear(&t->threads);
	g_array_unref(t->owners);
	g_free(t);
}

size_t slot_tables_bytes(const struct slot_tables *t)
{
	return t->string_bytes + intern_bytes(&t->objects) + intern_bytes(&t->frames) +
	       intern_bytes(&t->nodes) + intern_bytes(&t->threads) +
	       t->owners->len * sizeof(struct slot_owner);
}

uint32_t slot_add_string(struct slot_tables *t, const char *string)
{
	gpointer index;
	if (g_hash_table_lookup_extended(t->string_indexes, string, NULL, &index))
		return GPOINTER_TO_UINT(index);

	char *copy = g_strdup(string);
	g_hash_table_insert(t->string_indexes, copy, GUINT_TO_POINTER(t->strings->len));
	g_ptr_array_add(t->strings, copy);
	t->string_bytes += strlen(copy) + 48; /* 48 is for malloc's and the tables' overhead. */
	return t->strings->len - 1;
}

uint32_t slot_add_object(struct slot_tables *t, const struct object_id *id, const char *path)
{
	return intern_add(&t->objects,
			  &(struct slot_object){.id = *id, .path = slot_add_string(t, path)});
}

uint32_t slot_add_frame(struct slot_tables *t, const struct slot_frame *frame)
{
	return intern_add(&t->frames, frame);
}

uint32_t slot_add_node(struct slot_tables *t, uint32_t parent, uint32_t frame)
{
	return intern_add(&t->nodes, &(struct slot_node){.parent = parent, .frame = frame});
}

uint32_t slot_add_thread(struct slot_tables *t, const struct slot_thread *thread)
{
	return intern_add(&t->threads, thread);
}

struct slot *slot_new(void)
{
	struct slot *s = g_new0(struct slot, 1);
	s->samples = g_array_new(FALSE, FALSE, sizeof(struct slot_sample));
	s->notes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	s->filtered_threads = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	s->calls = g_array_new(FALSE, FALSE, sizeof(struct slot_calls));
	return s;
}

void slot_free(struct slot *s)
{
	if (!s)
		return;
	g_array_unref(s->samples);
	g_array_unref(s->notes);
	g_array_unref(s->filtered_threads);
	g_array_unref(s->calls);
	slot_values_free(s->values);
	g_free(s);
}

void slot_add_sample(struct slot *s, const struct slot_sample *sample)
{
	g_array_append_vals(s->samples, sample, 1);
	if (sample->kind == SAMPLE_CPU) {
		uint64_t n_samples = 1 + (uint64_t)sample->n_more;
		s->summary.n_samples += n_samples;
		s->summary.n_truncated += stack_end_is_cut(sample->end) ? n_samples : 0;
	}
}

void slot_add_note(struct slot *s, struct slot_tables *t, const char *note)
{
	uint32_t index = slot_add_string(t, note);
	for (guint i = 0; i < s->notes->len; i++)
		if (g_array_index(s->notes, uint32_t, i) == index)
			return;
	g_array_append_val(s->notes, index);
}

uint64_t slot_summary_lost(const struct slot_summary *s)
{
	uint64_t n = s->n_lost_other;
	for (int i = 0; i < N_LOSSES; i++)
		n += s->n_lost[i];
	return n;
}

void slot_summary_add(struct slot_summary *sum, const struct slot_summary *s)
{
	sum->duration_ns += s->duration_ns;
	sum->active_ns += s->active_ns;
	sum->paused_ns += s->paused_ns;
	sum->cpu_ns += s->cpu_ns;
	sum->runnable_ns += s->runnable_ns;
	sum->blocked_ns += s->blocked_ns;
	sum->n_samples += s->n_samples;
	sum->n_truncated += s->n_truncated;
	for (int i = 0; i < N_LOSSES; i++)
		sum->n_lost[i] += s->n_lost[i];
	sum->n_lost_other += s->n_lost_other;
	sum->n_filtered += s->n_filtered;
	sum->n_tables_evicted += s->n_tables_evicted;
	sum->n_side_band_lost += s->n_side_band_lost;
	sum->self_cpu_ns += s->self_cpu_ns;
	sum->self_rss_bytes = MAX(sum->self_rss_bytes, s->self_rss_bytes);
	sum->n_threads_seen = MAX(sum->n_threads_seen, s->n_threads_seen);
}

guint object_id_hash(gconstpointer id)
{
	guint hash;
	memcpy(&hash, id, sizeof(hash));
	return hash;
}

gboolean object_id_equal(gconstpointer a, gconstpointer b)
{
	return memcmp(a, b, sizeof(struct object_id)) == 0;
}
