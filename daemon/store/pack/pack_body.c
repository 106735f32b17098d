/* A slot's samples, notes, filtered threads and calls. Samples are stored a column at a time: for a
 * steady program every column but the stacks is one long run. */
#include "store/pack/pack_parts.h"

#define N_SAMPLE_COLUMNS 4

/* A sample's flags. Without FLAG_WEIGHT its weight is the slot's period. */
#define FLAG_WEIGHT 1
#define KIND_SHIFT 1
#define KIND_MASK 7
#define END_SHIFT 4

/* Optional parts follow a mask that says which there are. A body may end before the mask. */
#define PART_CALLS 1
#define N_CALL_FIELDS 3

static int compare_times(const void *a, const void *b)
{
	const struct slot_sample *x = a, *y = b;
	return (x->time_ns > y->time_ns) - (x->time_ns < y->time_ns);
}

/* The ring nearly always delivers in order, and sorting needs a second copy of the samples. */
static void sort_by_time(GArray *samples)
{
	const struct slot_sample *s = (const struct slot_sample *)samples->data;
	for (guint i = 1; i < samples->len; i++)
		if (s[i].time_ns < s[i - 1].time_ns) {
			g_array_sort(samples, compare_times);
			return;
		}
}

static void put_samples(GByteArray *out, const struct slot_sample *s, guint n, uint64_t period_ns)
{
	buffer_varint(out, n);
	for (guint i = 0; i < n; i++)
		buffer_varint(out, s[i].time_ns / SLOT_TIME_UNIT_NS -
					   (i ? s[i - 1].time_ns / SLOT_TIME_UNIT_NS : 0));
	for (guint i = 0; i < n; i++)
		buffer_varint(out, s[i].thread);
	uint64_t fresh = 0;
	for (guint i = 0; i < n; i++)
		pack_put_reference(out, s[i].node, &fresh);
	for (guint i = 0; i < n; i++)
		buffer_varint(out, s[i].end << END_SHIFT | s[i].kind << KIND_SHIFT |
					   (s[i].weight_ns == period_ns ? 0 : FLAG_WEIGHT));
	for (guint i = 0; i < n; i++)
		if (s[i].weight_ns != period_ns)
			buffer_varint(out, s[i].weight_ns);
}

static void put_indexes(GByteArray *out, const GArray *indexes)
{
	buffer_varint(out, indexes->len);
	for (guint i = 0; i < indexes->len; i++)
		buffer_varint(out, g_array_index(indexes, uint32_t, i));
}

static void put_calls(GByteArray *out, const struct slot *s)
{
	buffer_varint(out, s->n_own_hits);
	buffer_varint(out, s->n_other_hits);
	buffer_varint(out, s->calls->len);
	for (guint i = 0; i < s->calls->len; i++) {
		const struct slot_calls *calls = &g_array_index(s->calls, struct slot_calls, i);
		buffer_varint(out, calls->node);
		buffer_varint(out, calls->flags);
		buffer_varint(out, calls->n_calls);
	}
}

void pack_put_body(GByteArray *out, struct slot *s)
{
	sort_by_time(s->samples);
	put_samples(out, (const struct slot_sample *)s->samples->data, s->samples->len,
		    s->summary.period_ns);
	put_indexes(out, s->notes);
	put_indexes(out, s->filtered_threads);
	if (s->counts_calls) {
		buffer_varint(out, PART_CALLS);
		put_calls(out, s);
	}
}

static int take_samples(struct cursor *c, const struct slot_tables *t, struct slot *slot)
{
	uint32_t n = pack_take_count(c, N_SAMPLE_COLUMNS);
	struct slot_sample *s = (struct slot_sample *)g_array_set_size(slot->samples, n)->data;

	uint64_t time_ns = 0, step_ns, fresh = 0;
	for (uint32_t i = 0; i < n; i++) {
		if (__builtin_mul_overflow(cursor_varint(c), SLOT_TIME_UNIT_NS, &step_ns) ||
		    __builtin_add_overflow(time_ns, step_ns, &time_ns))
			return -EBADMSG;
		s[i] = (struct slot_sample){.time_ns = time_ns};
	}
	for (uint32_t i = 0; i < n; i++)
		s[i].thread = pack_take_index(c, t->threads.n_items);
	for (uint32_t i = 0; i < n; i++)
		s[i].node = pack_take_reference(c, t->nodes.n_items, &fresh);
	for (uint32_t i = 0; i < n; i++) {
		uint64_t flags = cursor_varint(c);
		uint64_t kind = flags >> KIND_SHIFT & KIND_MASK, end = flags >> END_SHIFT;
		if (kind >= N_SAMPLE_KINDS || end >= N_STACK_ENDS)
			return -EPROTONOSUPPORT;
		s[i].kind = (uint8_t)kind;
		s[i].end = (uint8_t)end;
		s[i].weight_ns = flags & FLAG_WEIGHT; /* Until the next column is read. */
	}
	for (uint32_t i = 0; i < n; i++)
		s[i].weight_ns = s[i].weight_ns ? cursor_varint(c) : slot->summary.period_ns;
	return 0;
}

static void take_indexes(struct cursor *c, uint32_t n_items, GArray *indexes)
{
	g_array_set_size(indexes, pack_take_count(c, 1));
	for (guint i = 0; i < indexes->len; i++)
		g_array_index(indexes, uint32_t, i) = pack_take_index(c, n_items);
}

static void take_calls(struct cursor *c, const struct slot_tables *t, struct slot *s)
{
	s->n_own_hits = cursor_varint(c);
	s->n_other_hits = cursor_varint(c);
	g_array_set_size(s->calls, pack_take_count(c, N_CALL_FIELDS));
	for (guint i = 0; i < s->calls->len; i++) {
		struct slot_calls *calls = &g_array_index(s->calls, struct slot_calls, i);
		calls->node = pack_take_index(c, t->nodes.n_items);
		calls->flags = (uint32_t)cursor_varint(c);
		calls->n_calls = cursor_varint(c);
		if (!calls->node)
			cursor_fail(c);
	}
}

int pack_take_body(struct cursor *c, const struct slot_tables *t, struct slot *s)
{
	int r = take_samples(c, t, s);
	if (r < 0)
		return r;
	take_indexes(c, t->strings->len, s->notes);
	take_indexes(c, t->threads.n_items, s->filtered_threads);
	s->counts_calls = cursor_left(c) && (cursor_varint(c) & PART_CALLS);
	if (s->counts_calls)
		take_calls(c, t, s);
	return cursor_failed(c) ? -EBADMSG : 0;
}
