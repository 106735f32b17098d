/* Encodes and decodes the summaries of a pack's slots.
 *
 * Summaries are never compressed, yet they are nearly all that an idle target stores. So each is
 * written as its difference from a prediction, which is made from the previous summary. A bit mask
 * says which fields differ, and only those follow. The mask also lets a reader skip fields that it
 * does not know. */
#include "store/pack/pack_parts.h"

#define MAX_FIELDS 64

struct stored_summary {
	struct slot_summary summary;
	/* Only version 1 uses this field. Later versions store a named counter. */
	uint64_t n_unread;
};

#define FIELD(name) offsetof(struct stored_summary, summary.name)

/* This order is part of the format, so add fields at the end. The fields that change most often
 * come first, which keeps the mask short. */
static const size_t field_offsets[] = {
	FIELD(start_wall_ns),  FIELD(duration_ns),      FIELD(active_ns),
	FIELD(self_cpu_ns),    FIELD(self_rss_bytes),   FIELD(cpu_ns),
	FIELD(n_samples),      FIELD(n_truncated),      FIELD(n_threads_seen),
	FIELD(n_filtered),     FIELD(paused_ns),        FIELD(period_ns),
	FIELD(number),         FIELD(n_tables_evicted), FIELD(n_side_band_lost),
	FIELD(host_weight),    FIELD(n_lost_other),     offsetof(struct stored_summary, n_unread),
	FIELD(wait_period_ns), FIELD(runnable_ns),      FIELD(blocked_ns),
	FIELD(n_more_slots),   FIELD(selector),
};
#define N_FIELDS G_N_ELEMENTS(field_offsets)
_Static_assert(sizeof(struct stored_summary) == (N_FIELDS + N_LOSSES) * sizeof(uint64_t),
	       "every field of a summary is stored");

static uint64_t *field(struct stored_summary *s, size_t index)
{
	return (uint64_t *)((char *)s + field_offsets[index]);
}

/* Turns a slot's summary into what the next is likely to be. */
static void predict(struct slot_summary *s)
{
	s->number += 1 + s->n_more_slots;
	s->start_wall_ns = (int64_t)((uint64_t)s->start_wall_ns + s->duration_ns);
}

/* Writes a bit mask of the values that are not 0, and then those values. */
static void put_sparse(GByteArray *out, const uint64_t values[], size_t n)
{
	uint64_t mask = 0;
	for (size_t i = 0; i < n; i++)
		mask |= (uint64_t)(values[i] != 0) << i;
	buffer_varint(out, mask);
	for (size_t i = 0; i < n; i++)
		if (values[i])
			buffer_svarint(out, (int64_t)values[i]);
}

static void take_sparse(struct cursor *c, uint64_t values[MAX_FIELDS])
{
	memset(values, 0, MAX_FIELDS * sizeof(*values));
	for (uint64_t mask = cursor_varint(c); mask; mask &= mask - 1)
		values[__builtin_ctzll(mask)] = (uint64_t)cursor_svarint(c);
}

void pack_put_summaries(GByteArray *out, const struct slot_summary summaries[], size_t n)
{
	buffer_varint(out, n);
	struct stored_summary predicted = {0};
	for (size_t i = 0; i < n; i++) {
		struct stored_summary stored = {summaries[i]};
		uint64_t differences[N_FIELDS];
		for (size_t f = 0; f < N_FIELDS; f++)
			differences[f] = *field(&stored, f) - *field(&predicted, f);
		put_sparse(out, differences, N_FIELDS);
		put_sparse(out, stored.summary.n_lost, N_LOSSES);
		predicted = stored;
		predict(&predicted.summary);
	}
}

int pack_take_summaries(struct cursor *c, struct slot_summary **ret, size_t *ret_n,
			uint64_t **ret_unread)
{
	size_t n = pack_take_count(c, 2);
	if (n == 0 || n > PACK_MAX_SLOTS)
		return -EBADMSG;

	g_autofree struct slot_summary *summaries = g_new(struct slot_summary, n);
	g_autofree uint64_t *unread = NULL;
	struct stored_summary stored = {0};
	for (size_t i = 0; i < n; i++) {
		uint64_t values[MAX_FIELDS];
		take_sparse(c, values);
		for (size_t f = 0; f < N_FIELDS; f++)
			*field(&stored, f) += values[f];
		summaries[i] = stored.summary;
		if (stored.n_unread) {
			unread = unread ?: g_new0(uint64_t, n);
			unread[i] = stored.n_unread;
		}

		take_sparse(c, values);
		memcpy(summaries[i].n_lost, values, sizeof(summaries[i].n_lost));
		for (size_t kind = N_LOSSES; kind < MAX_FIELDS; kind++)
			summaries[i].n_lost_other += values[kind];
		if (cursor_failed(c) || (i && summaries[i].number <= summaries[i - 1].number))
			return -EBADMSG;
		predict(&stored.summary);
	}
	*ret = g_steal_pointer(&summaries);
	*ret_n = n;
	*ret_unread = g_steal_pointer(&unread);
	return 0;
}
