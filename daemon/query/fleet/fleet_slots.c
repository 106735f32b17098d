/* Writes a range of slots as rows for ClickHouse, and stops early once they fill a batch. This is
 * the view FLEET_ROWS_VIEW, which profd-fleet asks for when it pushes.
 *
 * A slot is one row, with its samples in arrays. If it is sent again, it replaces the earlier row
 * whole, even if its frames have gained names and so new ids meanwhile. With a row for each stack,
 * those samples would count twice. */
#include "base/clock.h"
#include "query/fleet/fleet_ids.h"
#include "query/fleet/fleet_shares.h"
#include "query/report/view.h"
#include "store/slot/labels.h"

/* A new kind of sample needs its arrays in `extras`. */
G_STATIC_ASSERT(N_SAMPLE_KINDS == 2);

#define BATCH_BYTES (8 << 20)
/* A slot may be on disk before its symbol files are. One that lacks a symbol file is held back
 * until it is this old, and is then sent without those names. */
#define NAMES_WAIT_NS (20 * NSEC_PER_SEC)

/* The sum of a slot's samples that have the same thread, stack and waker. */
struct entry {
	uint64_t thread, stack, waker;
	uint64_t n_samples, time_ns;
};

struct thread_row {
	uint64_t id;
	struct slot_thread thread;
};

struct exporter {
	const struct source *source;
	struct reply *reply;
	struct fleet_ids *ids;
	GByteArray *out;
	uint64_t next_slot;
	bool awaits_names;

	const struct slot_tables *tables;
	const char *host;
	/* The threads of the current slot. */
	struct intern threads; /* struct slot_thread: those that ran or waited, and wakers. */
	GArray *thread_rows;   /* struct thread_row, for each of `threads`. */
};

static uint64_t thread_id(struct exporter *e, const struct slot_thread *thread)
{
	uint32_t index = intern_add(&e->threads, thread);
	if (index == e->thread_rows->len) {
		g_autoptr(GByteArray) facts = g_byte_array_new();
		row_put_string(facts, e->host);
		buffer_uint(facts, thread->pid, 4);
		buffer_uint(facts, thread->tid, 4);
		row_put_string(facts, slot_string(e->tables, thread->name));
		row_put_string(facts, slot_string(e->tables, thread->process_name));
		if (thread->labels)
			row_put_string(facts, slot_string(e->tables, thread->labels));
		struct thread_row row = {fleet_ids_hash(facts), *thread};
		g_array_append_val(e->thread_rows, row);
	}
	return g_array_index(e->thread_rows, struct thread_row, index).id;
}

static uint64_t waker_id(struct exporter *e, uint32_t node)
{
	const struct slot_frame *f =
		node ? slot_frame(e->tables, slot_node(e->tables, node)->frame) : NULL;
	if (!f || f->kind != FRAME_WAIT || !(f->line || f->file))
		return 0;
	return thread_id(e, &(struct slot_thread){.tid = f->line, .name = f->file});
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	if (a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	if (a->stack != b->stack)
		return a->stack < b->stack ? -1 : 1;
	return (a->waker > b->waker) - (a->waker < b->waker);
}

/* Returns the slot's samples of one kind as struct entry. The entries are sorted, which makes them
 * compress well. With `labels`, only the threads that have those count. */
static GArray *list_entries(struct exporter *e, const struct slot *slot, enum sample_kind kind,
			    const char *labels, bool *lacks_names)
{
	GArray *list = g_array_sized_new(FALSE, FALSE, sizeof(struct entry), slot->samples->len);
	for (guint i = 0; i < slot->samples->len; i++) {
		const struct slot_sample *s = &g_array_index(slot->samples, struct slot_sample, i);
		const struct slot_thread *thread = slot_thread(e->tables, s->thread);
		if (s->kind != kind ||
		    (labels && !g_str_equal(slot_string(e->tables, thread->labels), labels)))
			continue;
		struct entry entry = {thread_id(e, thread),
				      fleet_ids_stack(e->ids, s->node, s->end, lacks_names),
				      waker_id(e, s->node), slot_sample_count(s), s->weight_ns};
		g_array_append_val(list, entry);
	}
	g_array_sort(list, compare_entries);

	struct entry *entries = (struct entry *)list->data;
	guint n_kept = 0;
	for (guint i = 0; i < list->len; i++) {
		if (n_kept && compare_entries(&entries[n_kept - 1], &entries[i]) == 0) {
			entries[n_kept - 1].n_samples += entries[i].n_samples;
			entries[n_kept - 1].time_ns += entries[i].time_ns;
		} else {
			entries[n_kept++] = entries[i];
		}
	}
	return g_array_set_size(list, n_kept);
}

#define PUT_ARRAY(row, array, type, item, put)                    \
	buffer_varint(row, (array)->len);                         \
	for (guint i_ = 0; i_ < (array)->len; i_++) {             \
		const type item = g_array_index(array, type, i_); \
		put;                                              \
	}

static void put_entries(GByteArray *row, const GArray *entries)
{
	PUT_ARRAY(row, entries, struct entry, x, buffer_uint(row, x.stack, 8));
	PUT_ARRAY(row, entries, struct entry, x, buffer_uint(row, x.thread, 8));
	PUT_ARRAY(row, entries, struct entry, x, buffer_uint(row, x.n_samples, 4));
	PUT_ARRAY(row, entries, struct entry, x, buffer_uint(row, x.time_ns, 8));
}

static void put_threads(GByteArray *row, const GArray *threads, const struct slot_tables *t)
{
	PUT_ARRAY(row, threads, struct thread_row, x, buffer_uint(row, x.id, 8));
	PUT_ARRAY(row, threads, struct thread_row, x, buffer_uint(row, x.thread.pid, 4));
	PUT_ARRAY(row, threads, struct thread_row, x, buffer_uint(row, x.thread.tid, 4));
	PUT_ARRAY(row, threads, struct thread_row, x,
		  row_put_string(row, slot_string(t, x.thread.name)));
	PUT_ARRAY(row, threads, struct thread_row, x,
		  row_put_string(row, slot_string(t, x.thread.process_name)));
}

static uint32_t end_s(const struct slot_summary *s)
{
	return (uint32_t)((uint64_t)slot_summary_end_ns(s) / NSEC_PER_SEC);
}

/* Appends the key of a slot's row. It has the stored date, even if that is known to be wrong. A
 * correction can change, and a slot that was sent again would then not replace its earlier row. */
static void put_key(const struct exporter *e, GByteArray *row, const char *service,
		    const struct slot_summary *s)
{
	row_put_string(row, service);
	buffer_uint(row, end_s(s) - end_s(s) % FLEET_BLOCK_S, 4);
	row_put_string(row, e->host);
	buffer_uint(row, (uint64_t)s->start_wall_ns, 8);
	buffer_uint(row, s->number, 8);
}

static void put_summary(const struct exporter *e, GByteArray *row, const struct slot *slot)
{
	struct slot_summary s = slot->summary;
	s.host_weight = slot_summary_weight(&s);
	put_key(e, row, source_target(e->source), &s);
	buffer_uint(row, end_s(&s), 4);
	for (const struct fleet_summary_column *c = fleet_summary_columns; c->name; c++)
		buffer_uint(row,
			    c->is_counter ? slot_values_counter(slot->values, c->name)
					  : *(const uint64_t *)((const char *)&s + c->offset),
			    8);
}

static bool has_column(const struct slot_value *value)
{
	for (const struct fleet_summary_column *c = fleet_summary_columns; c->name; c++)
		if (c->is_counter && !*value->labels && !value->is_level &&
		    g_str_equal(c->name, value->name))
			return true;
	return false;
}

/* Writes a row of `extras` with the values, events and thread labels for which `slots` has no
 * column. A slot without any gets no such row. */
static void write_extras(struct exporter *e, const struct slot *slot)
{
	g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(struct slot_value));
	g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct slot_event));
	g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(struct thread_row));
	for (size_t i = 0; i < slot_n_values(slot->values); i++)
		if (!has_column(slot_value(slot->values, i)))
			g_array_append_vals(values, slot_value(slot->values, i), 1);
	for (size_t i = 0; i < slot_n_events(slot->values); i++)
		g_array_append_vals(events, slot_event(slot->values, i), 1);
	for (guint i = 0; i < e->thread_rows->len; i++)
		if (g_array_index(e->thread_rows, struct thread_row, i).thread.labels)
			g_array_append_val(threads,
					   g_array_index(e->thread_rows, struct thread_row, i));
	if (!values->len && !events->len && !threads->len)
		return;

	g_autoptr(GByteArray) row = g_byte_array_new();
	put_key(e, row, source_target(e->source), &slot->summary);
	PUT_ARRAY(row, values, struct slot_value, x, row_put_string(row, x.labels));
	PUT_ARRAY(row, values, struct slot_value, x, row_put_string(row, x.name));
	PUT_ARRAY(row, values, struct slot_value, x, row_put_string(row, x.unit));
	PUT_ARRAY(row, values, struct slot_value, x, buffer_uint(row, x.is_level, 1));
	PUT_ARRAY(row, values, struct slot_value, x, buffer_uint(row, x.value, 8));
	PUT_ARRAY(row, events, struct slot_event, x, row_put_string(row, x.labels));
	PUT_ARRAY(row, events, struct slot_event, x, row_put_string(row, x.kind));
	PUT_ARRAY(row, events, struct slot_event, x, row_put_string(row, x.details));
	PUT_ARRAY(row, events, struct slot_event, x, buffer_uint(row, x.time_ns, 8));
	PUT_ARRAY(row, events, struct slot_event, x, buffer_uint(row, x.pid, 4));
	PUT_ARRAY(row, threads, struct thread_row, x, buffer_uint(row, x.id, 8));
	PUT_ARRAY(row, threads, struct thread_row, x,
		  row_put_string(row, slot_string(e->tables, x.thread.labels)));
	fleet_ids_put_record(e->out, FLEET_EXTRAS, slot->summary.number,
			     (uint64_t)slot->summary.start_wall_ns, row);
}

static void put_samples(const struct exporter *e, GByteArray *row, const GArray *cpu,
			const GArray *waits)
{
	put_threads(row, e->thread_rows, e->tables);
	put_entries(row, cpu);
	put_entries(row, waits);
	PUT_ARRAY(row, waits, struct entry, x, buffer_uint(row, x.waker, 8));
}

static void forget_threads(struct exporter *e)
{
	intern_clear(&e->threads);
	g_array_set_size(e->thread_rows, 0);
}

static void write_share(struct exporter *e, const struct slot *slot, const struct share *share)
{
	const struct slot_summary *s = &slot->summary;
	const char *target = source_target(e->source);
	g_autofree char *service = labels_get(share->labels, LABEL_SERVICE);
	if (*share->labels && !service)
		return;
	g_autoptr(GByteArray) row = g_byte_array_sized_new(1024);
	put_key(e, row, service ?: "", s);
	row_put_string(row, target);
	row_put_string(row, share->labels);
	const uint64_t facts[] = {s->duration_ns, slot_summary_weight(s), s->period_ns,
				  s->wait_period_ns};
	for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
		buffer_uint(row, facts[i], 8);
	for (const struct fleet_summary_column *c = fleet_summary_columns; c->name; c++)
		if (c->is_shared)
			buffer_uint(row,
				    *(const uint64_t *)((const char *)&share->sums + c->offset), 8);
	buffer_uint(row, share->is_whole, 1);
	PUT_ARRAY(row, share->values, struct share_value, x, row_put_string(row, x.name));
	PUT_ARRAY(row, share->values, struct share_value, x, buffer_uint(row, x.amount, 8));

	forget_threads(e);
	bool lacks_names = false;
	g_autoptr(GArray) cpu = list_entries(e, slot, SAMPLE_CPU, share->labels, &lacks_names);
	g_autoptr(GArray) waits = list_entries(e, slot, SAMPLE_WAIT, share->labels, &lacks_names);
	/* A query for the target's own name takes the samples from `slots`. */
	if (!service || g_str_equal(service, target)) {
		g_array_set_size(cpu, 0);
		g_array_set_size(waits, 0);
	}
	put_samples(e, row, cpu, waits);
	fleet_ids_put_record(e->out, FLEET_SHARES, s->number, (uint64_t)s->start_wall_ns, row);
}

static void write_slot(struct exporter *e, const struct slot *slot)
{
	const struct slot_summary *s = &slot->summary;
	forget_threads(e);
	bool lacks_names = false;
	g_autoptr(GArray) cpu = list_entries(e, slot, SAMPLE_CPU, NULL, &lacks_names);
	g_autoptr(GArray) waits = list_entries(e, slot, SAMPLE_WAIT, NULL, &lacks_names);
	uint64_t age_ns = clock_ns(CLOCK_REALTIME) - (uint64_t)slot_summary_end_ns(s);
	e->awaits_names = lacks_names && MIN(age_ns, -age_ns) < NAMES_WAIT_NS;
	if (e->awaits_names)
		return;

	g_autoptr(GByteArray) row = g_byte_array_sized_new(4096);
	write_extras(e, slot);
	put_summary(e, row, slot);
	PUT_ARRAY(row, slot->notes, uint32_t, x, row_put_string(row, slot_string(e->tables, x)));
	put_samples(e, row, cpu, waits);
	fleet_ids_put_record(e->out, FLEET_SLOTS, s->number, (uint64_t)s->start_wall_ns, row);
	g_autoptr(GArray) shares = fleet_shares_divide(e->tables, slot);
	for (guint i = 0; i < shares->len; i++)
		write_share(e, slot, &g_array_index(shares, struct share, i));
	e->next_slot = s->number + 1;
}

static bool stops(const struct exporter *e)
{
	return e->awaits_names || e->out->len >= BATCH_BYTES;
}

static int write_entry(struct exporter *e, size_t index, uint64_t last_slot)
{
	auto_free(pack) pack = NULL;
	int r = source_read(e->source, index, &pack);
	if (r < 0 || (r = pack_tables(pack, &e->tables)) < 0)
		return r;
	e->host = pack_label(pack)->host;
	int64_t day = -1;
	for (size_t i = 0; i < pack_n_slots(pack) && !stops(e); i++) {
		const struct slot_summary *s = pack_summary(pack, i);
		if (s->number < e->next_slot || s->number > last_slot)
			continue;
		if (day != end_s(s) / FLEET_DAY_S) {
			day = end_s(s) / FLEET_DAY_S;
			fleet_ids_read_from(e->ids, e->tables, e->host, day * FLEET_DAY_S);
		}
		auto_free(slot) slot = NULL;
		if ((r = pack_slot(pack, i, &slot)) < 0)
			return r;
		write_slot(e, slot);
	}
	return 0;
}

/* Unlike a report, this fails on a file that may be readable next time, because the pusher would
 * never come back to it. Only damaged and deleted files are skipped. */
static int write_range(struct exporter *e, uint64_t last_slot)
{
	for (size_t i = 0; i < source_n_entries(e->source) && !stops(e); i++) {
		const struct catalog_entry *entry = source_entry(e->source, i);
		if (entry->last_slot < e->next_slot || entry->first_slot > last_slot)
			continue;
		int r = write_entry(e, i, last_slot);
		if (r == 0 || r == -ENOENT)
			continue;
		g_autofree char *name = source_entry_name(e->source, i);
		if (r != -EBADMSG)
			return reply_fail(e->reply, "Failed", "%s %s.", name, source_strerror(r));
		reply_warning(e->reply, "%s %s.", name, source_strerror(r));
	}
	if (!stops(e))
		e->next_slot = last_slot + 1;
	return 0;
}

void export_fleet_slots(const struct query *q)
{
	const struct source *source = q->sources->pdata[0];
	g_autoptr(GByteArray) out = g_byte_array_new();
	g_autoptr(GArray) thread_rows = g_array_new(FALSE, FALSE, sizeof(struct thread_row));
	auto_free(fleet_ids) ids = fleet_ids_new(source, q->reply, out);
	struct exporter e = {source,
			     q->reply,
			     ids,
			     out,
			     q->request->range.first_slot,
			     .threads = INTERN_INIT(struct slot_thread),
			     .thread_rows = thread_rows};
	int r = write_range(&e, q->request->range.last_slot);
	intern_clear(&e.threads);
	if (r < 0)
		return;
	reply_bytes(q->reply, out->data, out->len);
	reply_finish(q->reply, json_pack("{sI sb}", "next_slot", (json_int_t)e.next_slot,
					 "awaits_names", e.awaits_names));
}
