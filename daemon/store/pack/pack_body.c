/* Encodes and decodes a slot's body: its samples, notes, filtered threads and call counts.
 *
 * Samples are stored a column at a time. For a steady program every column but the stacks is then
 * one long run, which compresses well. The samples of threads with the same labels form a part of
 * their own, so that a report on one service can skip the others. */
#include "store/pack/pack_parts.h"

#define N_SAMPLE_COLUMNS 4

/* A sample's flags. Without FLAG_WEIGHT its weight is the slot's period. */
#define FLAG_WEIGHT 1
#define KIND_SHIFT 1
#define KIND_MASK 7
#define FLAG_MORE 16
#define END_SHIFT 5
#define END_SHIFT_1 4 /* Version 1 has no FLAG_MORE. */

enum body_part {
	PART_SAMPLES = 1,
	PART_NOTES = 2,
	PART_STANDING = 3,
	PART_FILTERED = 4,
	PART_CALLS = 6,
};

/* A body of version 1 has no parts. It may end with a mask that says whether call counts follow. */
#define MASK_1_CALLS 1
#define N_CALL_FIELDS 3

static int compare_times(const void *a, const void *b)
{
	const struct slot_sample *x = a, *y = b;
	return (x->time_ns > y->time_ns) - (x->time_ns < y->time_ns);
}

/* Sorts only if necessary. The ring nearly always delivers samples in order, and sorting needs a
 * second copy of them. */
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
					   (s[i].n_more ? FLAG_MORE : 0) |
					   (s[i].weight_ns == period_ns ? 0 : FLAG_WEIGHT));
	for (guint i = 0; i < n; i++)
		if (s[i].weight_ns != period_ns)
			buffer_varint(out, s[i].weight_ns);
	for (guint i = 0; i < n; i++)
		if (s[i].n_more)
			buffer_varint(out, s[i].n_more);
}

static void put_indexes(GByteArray *out, const GArray *indexes)
{
	if (indexes->len)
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

/* The samples of threads with the same labels. */
struct group {
	uint32_t labels;
	GArray *samples;
};

/* Groups the samples by their threads' labels, and returns the groups in the order of their first
 * samples. Standing waits are left out. */
static GArray *make_groups(const struct slot_tables *t, const struct slot *s)
{
	GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct group));
	struct intern seen = INTERN_INIT(uint64_t);
	struct group last = {0};
	for (guint i = 0; i < s->samples->len; i++) {
		const struct slot_sample *sample =
			&g_array_index(s->samples, struct slot_sample, i);
		if (pack_is_standing(sample, &s->summary))
			continue;
		uint32_t labels = slot_thread(t, sample->thread)->labels;
		if (!last.samples || last.labels != labels) {
			uint32_t index = intern_add(&seen, &(uint64_t){labels});
			if (index == groups->len)
				g_array_append_vals(
					groups,
					&(struct group){labels,
							g_array_new(FALSE, FALSE, sizeof(*sample))},
					1);
			last = g_array_index(groups, struct group, index);
		}
		g_array_append_vals(last.samples, sample, 1);
	}
	intern_clear(&seen);
	return groups;
}

void pack_put_body(GByteArray *out, struct pack_block *block, struct slot *s)
{
	g_autoptr(GByteArray) part = g_byte_array_new();
	sort_by_time(s->samples);
	pack_put_standing(part, block, s);
	pack_put_part(out, PART_STANDING, part);

	g_autoptr(GArray) groups = make_groups(block->tables, s);
	for (guint i = 0; i < groups->len; i++) {
		g_autoptr(GArray) samples = g_array_index(groups, struct group, i).samples;
		buffer_varint(part, g_array_index(groups, struct group, i).labels);
		put_samples(part, (const struct slot_sample *)samples->data, samples->len,
			    s->summary.period_ns);
		pack_put_part(out, PART_SAMPLES, part);
	}

	put_indexes(part, s->notes);
	pack_put_part(out, PART_NOTES, part);
	put_indexes(part, s->filtered_threads);
	pack_put_part(out, PART_FILTERED, part);
	if (s->counts_calls)
		put_calls(part, s);
	pack_put_part(out, PART_CALLS, part);
}

/* Decodes a series of samples, and appends them to the slot's samples. */
static int take_samples(struct cursor *c, const struct pack_block *block, struct slot *slot)
{
	const struct slot_tables *t = block->tables;
	uint32_t n = pack_take_count(c, N_SAMPLE_COLUMNS);
	guint n_before = slot->samples->len;
	if (n > PACK_MAX_ITEMS - n_before)
		return -EBADMSG;
	if (!n)
		return 0;
	struct slot_sample *s = &g_array_index(g_array_set_size(slot->samples, n_before + n),
					       struct slot_sample, n_before);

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
		uint64_t kind = flags >> KIND_SHIFT & KIND_MASK,
			 end = flags >> (block->version == 1 ? END_SHIFT_1 : END_SHIFT);
		if (kind >= N_SAMPLE_KINDS || end >= N_STACK_ENDS)
			return -EPROTONOSUPPORT;
		s[i].kind = (uint8_t)kind;
		s[i].end = (uint8_t)end;
		/* These two fields hold the flags until the next two columns are read. */
		s[i].weight_ns = flags & FLAG_WEIGHT;
		s[i].n_more = block->version > 1 && (flags & FLAG_MORE);
	}
	for (uint32_t i = 0; i < n; i++)
		s[i].weight_ns = s[i].weight_ns ? cursor_varint(c) : slot->summary.period_ns;
	for (uint32_t i = 0; i < n; i++)
		if (s[i].n_more)
			s[i].n_more = pack_take_index(c, UINT32_MAX);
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
	s->counts_calls = true;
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

static int take_body_1(struct cursor *c, const struct pack_block *block, struct slot *s)
{
	int r = take_samples(c, block, s);
	if (r < 0)
		return r;
	take_indexes(c, block->tables->strings->len, s->notes);
	take_indexes(c, block->tables->threads.n_items, s->filtered_threads);
	if (cursor_left(c) && (cursor_varint(c) & MASK_1_CALLS))
		take_calls(c, block->tables, s);
	return cursor_failed(c) ? -EBADMSG : 0;
}

static bool is_wanted(const struct pack_block *block, uint32_t labels)
{
	return !block->wants || block->wants(block->context, slot_string(block->tables, labels));
}

static int take_part(struct cursor *c, uint64_t tag, const struct pack_block *block, struct slot *s)
{
	const struct slot_tables *t = block->tables;
	switch (tag) {
	case PART_STANDING:
		return 0; /* pack_skip_body() has already applied this part. */
	case PART_SAMPLES:
		return is_wanted(block, pack_take_index(c, t->strings->len))
			       ? take_samples(c, block, s)
			       : 0;
	case PART_NOTES:
		take_indexes(c, t->strings->len, s->notes);
		return 0;
	case PART_FILTERED:
		take_indexes(c, t->threads.n_items, s->filtered_threads);
		return 0;
	case PART_CALLS:
		take_calls(c, t, s);
		return 0;
	default:
		return pack_check_unknown_part(tag);
	}
}

int pack_skip_body(struct cursor *c, struct pack_block *block)
{
	struct cursor part;
	for (uint64_t tag; block->version > 1 && (tag = pack_take_part(c, &part));)
		if (tag == PART_STANDING)
			return pack_take_standing(&part, block);
	return cursor_failed(c) ? -EBADMSG : 0;
}

int pack_take_body(struct cursor *c, struct pack_block *block, struct slot *s)
{
	struct cursor again = *c, part;
	int r = pack_skip_body(&again, block);
	if (r < 0 || block->version == 1)
		return r ?: is_wanted(block, 0) ? take_body_1(c, block, s) : 0;

	for (guint i = 0; i < block->standing->len; i++) {
		struct slot_sample sample = g_array_index(block->standing, struct slot_sample, i);
		sample.weight_ns = s->summary.duration_ns;
		if (is_wanted(block, slot_thread(block->tables, sample.thread)->labels))
			g_array_append_val(s->samples, sample);
	}
	unsigned n_groups = 0;
	for (uint64_t tag; r == 0 && (tag = pack_take_part(c, &part));
	     n_groups += tag == PART_SAMPLES)
		r = take_part(&part, tag, block, s) ?: cursor_failed(&part) ? -EBADMSG : 0;
	if (n_groups > 1)
		sort_by_time(s->samples);
	return r ?: cursor_failed(c) ? -EBADMSG : 0;
}
