/* Encodes the off-CPU samples of threads that stay blocked across slots.
 *
 * Such a thread has the same sample in slot after slot, and most threads of a host are like that. A
 * wait that fills its whole slot is called a standing wait. A slot stores only how its standing
 * waits differ from those of the previous slot in the block, so a wait that continues costs no
 * bytes.
 *
 * The standing waits are kept sorted by thread id. The difference is a series of edits to that
 * list. Each edit keeps some waits, drops some, and inserts some. Whatever follows the last edit is
 * kept. */
#include "store/pack/pack_parts.h"

#define N_WAIT_FIELDS 3

bool pack_is_standing(const struct slot_sample *sample, const struct slot_summary *slot)
{
	return sample->kind == SAMPLE_WAIT && sample->weight_ns == slot->duration_ns &&
	       sample->time_ns < SLOT_TIME_UNIT_NS && !sample->n_more;
}

/* Compares by thread id and not by table index, so that a slot's samples come out in the same order
 * from any pack. */
static int compare_threads(gconstpointer left, gconstpointer right, gpointer tables)
{
	uint32_t a = slot_thread(tables, ((const struct slot_sample *)left)->thread)->tid;
	uint32_t b = slot_thread(tables, ((const struct slot_sample *)right)->thread)->tid;
	return (a > b) - (a < b);
}

static const struct slot_sample *wait_at(const GArray *waits, guint index)
{
	return index < waits->len ? &g_array_index(waits, struct slot_sample, index) : NULL;
}

static bool is_same(const struct slot_sample *a, const struct slot_sample *b)
{
	return a && b && a->thread == b->thread && a->node == b->node && a->end == b->end;
}

void pack_put_standing(GByteArray *out, struct pack_block *block, const struct slot *s)
{
	g_autoptr(GArray) old = block->standing;
	GArray *new = block->standing = g_array_new(FALSE, FALSE, sizeof(struct slot_sample));
	for (guint i = 0; i < s->samples->len; i++)
		if (pack_is_standing(wait_at(s->samples, i), &s->summary))
			g_array_append_vals(new, wait_at(s->samples, i), 1);
	g_array_sort_with_data(new, compare_threads, (gpointer)block->tables);

	for (guint o = 0, n = 0;;) {
		guint n_kept = 0;
		for (; is_same(wait_at(old, o), wait_at(new, n)); o++, n++)
			n_kept++;
		guint first_dropped = o, first_inserted = n;
		while ((o < old->len || n < new->len) &&
		       !is_same(wait_at(old, o), wait_at(new, n))) {
			int order = n == new->len ? -1
				    : o == old->len
					    ? 1
					    : compare_threads(wait_at(old, o), wait_at(new, n),
							      (gpointer)block->tables);
			o += order <= 0;
			n += order >= 0;
		}
		if (o == first_dropped && n == first_inserted)
			return;

		buffer_varint(out, n_kept);
		buffer_varint(out, o - first_dropped);
		buffer_varint(out, n - first_inserted);
		for (guint i = first_inserted; i < n; i++) {
			buffer_varint(out, wait_at(new, i)->thread);
			buffer_varint(out, wait_at(new, i)->node);
			buffer_varint(out, wait_at(new, i)->end);
		}
	}
}

int pack_take_standing(struct cursor *c, struct pack_block *block)
{
	g_autoptr(GArray) old = block->standing;
	GArray *new = block->standing =
		g_array_sized_new(FALSE, FALSE, sizeof(struct slot_sample), old->len);
	guint next = 0;
	while (cursor_left(c)) {
		guint n_kept = pack_take_index(c, old->len - next + 1);
		g_array_append_vals(new, wait_at(old, next), n_kept);
		next += n_kept;
		next += pack_take_index(c, old->len - next + 1);
		for (uint32_t n = pack_take_count(c, N_WAIT_FIELDS); n > 0; n--) {
			struct slot_sample wait = {.kind = SAMPLE_WAIT};
			wait.thread = pack_take_index(c, block->tables->threads.n_items);
			wait.node = pack_take_index(c, block->tables->nodes.n_items);
			uint64_t end = cursor_varint(c);
			if (end >= N_STACK_ENDS)
				return -EPROTONOSUPPORT;
			wait.end = end;
			if (cursor_failed(c) || new->len + old->len - next >= PACK_MAX_ITEMS)
				return -EBADMSG;
			g_array_append_val(new, wait);
		}
	}
	g_array_append_vals(new, wait_at(old, next), old->len - next);
	return cursor_failed(c) ? -EBADMSG : 0;
}
