#include "store/pack/pack_builder.h"

#include "store/pack/pack_parts.h"
#include "store/slot/slot_copy.h"

struct pack_builder {
	struct slot_copy copy;
	struct slot_tables *tables;
	GPtrArray *slots;
	/* Has the values of all slots but the last. A host's slot has hundreds, which take 25 times
	 * less memory once they are encoded. */
	struct values_writer *values;
	size_t n_samples;
	size_t max_bytes;
};

struct pack_builder *pack_builder_new(void)
{
	struct pack_builder *b = g_new(struct pack_builder, 1);
	*b = (struct pack_builder){
		.tables = slot_tables_new(),
		.slots = g_ptr_array_new_with_free_func((GDestroyNotify)slot_free),
		.values = values_writer_new(),
		.max_bytes = PACK_BUILDER_MAX_BYTES,
	};
	return b;
}

void pack_builder_limit(struct pack_builder *b, size_t max_bytes)
{
	b->max_bytes = max_bytes;
}

void pack_builder_free(struct pack_builder *b)
{
	if (!b)
		return;
	slot_tables_free(b->tables);
	g_ptr_array_unref(b->slots);
	values_writer_free(b->values);
	slot_copy_clear(&b->copy);
	g_free(b);
}

void pack_builder_read_from(struct pack_builder *b, const struct slot_tables *from)
{
	slot_copy_start(&b->copy, from, b->tables);
}

static void copy_indexes(struct pack_builder *b, const GArray *from, GArray *to,
			 uint32_t copy(struct slot_copy *, uint32_t))
{
	for (guint i = 0; i < from->len; i++)
		g_array_append_vals(
			to, &(uint32_t){copy(&b->copy, g_array_index(from, uint32_t, i))}, 1);
}

static void copy_calls(struct pack_builder *b, const struct slot *from, struct slot *to)
{
	to->counts_calls = from->counts_calls;
	to->n_own_hits = from->n_own_hits;
	to->n_other_hits = from->n_other_hits;
	for (guint i = 0; i < from->calls->len; i++) {
		struct slot_calls calls = g_array_index(from->calls, struct slot_calls, i);
		calls.node = slot_copy_node(&b->copy, calls.node);
		g_array_append_val(to->calls, calls);
	}
}

static void encode_last_values(struct pack_builder *b)
{
	if (!b->slots->len)
		return;
	struct slot *last = b->slots->pdata[b->slots->len - 1];
	values_writer_add(b->values, last->values);
	g_clear_pointer(&last->values, slot_values_free);
}

struct slot *pack_builder_add(struct pack_builder *b, const struct slot *slot)
{
	encode_last_values(b);
	struct slot *copy = slot_new();
	copy->summary = slot->summary;
	g_array_append_vals(copy->samples, slot->samples->data, slot->samples->len);
	for (guint i = 0; i < copy->samples->len; i++) {
		struct slot_sample *sample = &g_array_index(copy->samples, struct slot_sample, i);
		sample->node = slot_copy_node(&b->copy, sample->node);
		sample->thread = slot_copy_thread(&b->copy, sample->thread);
	}
	copy_indexes(b, slot->notes, copy->notes, slot_copy_string);
	copy_indexes(b, slot->filtered_threads, copy->filtered_threads, slot_copy_thread);
	copy_calls(b, slot, copy);
	copy->values = slot_values_copy(slot->values);
	g_ptr_array_add(b->slots, copy);
	b->n_samples += copy->samples->len + copy->calls->len;
	return copy;
}

int pack_builder_add_from(struct pack_builder *b, struct pack *pack, struct slot_range range)
{
	const struct slot_tables *tables;
	int r = pack_tables(pack, &tables);
	if (r < 0)
		return r;
	pack_builder_read_from(b, tables);
	for (size_t i = 0; i < pack_n_slots(pack); i++) {
		uint64_t number = pack_summary(pack, i)->number;
		if (number < range.first || number > range.last)
			continue;
		if (pack_builder_bytes(b) > b->max_bytes)
			return -EFBIG;
		auto_free(slot) slot = NULL;
		r = pack_slot(pack, i, &slot);
		if (r < 0)
			return r;
		pack_builder_add(b, slot);
	}
	return 0;
}

struct slot_tables *pack_builder_tables(struct pack_builder *b)
{
	return b->tables;
}

size_t pack_builder_n_slots(const struct pack_builder *b)
{
	return b->slots->len;
}

size_t pack_builder_bytes(const struct pack_builder *b)
{
	return slot_tables_bytes(b->tables) + b->slots->len * sizeof(struct slot) +
	       b->n_samples * sizeof(struct slot_sample) + values_writer_bytes(b->values);
}

GBytes *pack_builder_finish(struct pack_builder *b, const struct pack_label *label)
{
	encode_last_values(b);
	GBytes *pack = pack_encode_with(label, b->tables, (struct slot **)b->slots->pdata,
					b->slots->len, b->values);
	values_writer_free(b->values);
	b->values = values_writer_new();
	slot_tables_free(b->tables);
	b->tables = slot_tables_new();
	g_ptr_array_set_size(b->slots, 0);
	b->n_samples = 0;
	slot_copy_redirect(&b->copy, b->tables);
	return pack;
}
